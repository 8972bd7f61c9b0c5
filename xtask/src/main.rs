//! Development tasks, run as `cargo xtask TASK`.

use anyhow::Result;
use clap::Parser;

#[derive(Debug, Parser)]
#[command(name = "cargo xtask", about = "Development tasks of offkit")]
enum Task {}

fn main() -> Result<()> {
    match Task::parse() {}
}
