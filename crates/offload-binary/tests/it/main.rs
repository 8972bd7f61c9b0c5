//! Tests of LLVM's OffloadBinary.

mod layouts;
mod roundtrip;
mod samples;

use offload_binary::{Entry, OffloadBinary, Result};

fn first_entry(data: &[u8]) -> Result<Entry<'_>> {
    OffloadBinary::parse(data)?.entries().next().unwrap()
}
