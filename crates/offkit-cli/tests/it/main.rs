//! The `offkit` binary, run as a user would run it.
#![allow(unreachable_pub)]

mod art;
mod bundle;
mod cache;
mod check;
mod damage;
mod extract;
mod kernels;
mod ls;
mod manual;
mod run;
mod slim;
mod trace;
