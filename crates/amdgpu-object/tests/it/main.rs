//! Tests of code objects.

mod damage;
mod samples;
