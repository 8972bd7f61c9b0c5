//! Counts the lines of a file of any size in 16 MiB of memory.
//!
//! `cargo run --example count_lines -- FILE`

use paged_file::Options;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: count_lines FILE")?;
    let file = Options::new().budget(16 << 20).open(path)?;
    let mut lines = 0;
    for chunk in file.chunks(0..file.len()) {
        lines += chunk?.iter().filter(|&&byte| byte == b'\n').count() as u64;
    }
    println!("{lines} lines in {} bytes, {} of them still mapped", file.len(), file.resident());
    Ok(())
}
