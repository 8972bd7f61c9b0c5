//! Tests of cubins, PTX and the search for them.

mod damage;
mod frames;
mod kernels;
mod ptx;
mod relocation;
mod samples;
