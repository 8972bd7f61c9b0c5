//! Find, extract, check and slim the GPU code in libraries, archives and wheels.

pub mod fs;
