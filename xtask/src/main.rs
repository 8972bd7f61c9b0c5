//! Development tasks, run as `cargo xtask TASK`.

mod cache_stress;
mod interop;
mod paged_check;

use anyhow::Result;
use clap::Parser;

#[derive(Debug, Parser)]
#[command(name = "cargo xtask", about = "Development tasks of offkit")]
enum Task {
    /// Use one kernel cache from eight processes while killing them at random
    CacheStress(cache_stress::CacheStress),
    /// Have the vendors' own code read what offkit writes
    Interop,
    /// Read a sparse 64 GiB file at random within a 256 MiB budget
    PagedCheck(paged_check::PagedCheck),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::CacheStress(task) => task.run(),
        Task::Interop => interop::run(),
        Task::PagedCheck(task) => task.run(),
    }
}
