//! The `offkit` binary, run as a user would run it.
#![allow(unreachable_pub)]

mod art;
mod bundle;
mod cache;
mod run;
mod trace;
