//! `hpctoolkit-trace` through its public API.

mod build;
mod damage;
mod expected;
mod external;
mod merge;
mod roundtrip;
mod search;
