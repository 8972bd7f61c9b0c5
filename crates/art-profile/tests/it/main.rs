//! Tests of `art-profile`.
#![allow(unreachable_pub)]

mod boot;
mod compare;
mod compilation;
mod convert;
mod dex;
mod expected;
mod external;
mod roundtrip;
mod support;
mod text;
