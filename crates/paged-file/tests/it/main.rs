//! `paged-file` through its public API.

mod reading;
mod roundtrip;

use std::fs::File;
use std::io::Write;

use paged_file::Access;

const ACCESSES: [Access; 2] = [Access::Map, Access::Read];

fn file_of(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}
