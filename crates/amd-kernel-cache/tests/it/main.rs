//! The crate as its users see it.
#![allow(unreachable_pub)]

mod entries;
mod roundtrip;
mod samples;
mod store;
#[cfg(unix)]
mod unix;
