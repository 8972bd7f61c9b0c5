//! Development tasks, run as `cargo xtask TASK`.

mod cache_stress;
mod fuzz;
mod interop;
mod paged_check;
mod roundtrip;
mod workspace;

use anyhow::Result;
use clap::Parser;

#[derive(Debug, Parser)]
#[command(name = "cargo xtask", about = "Development tasks of offkit")]
enum Task {
    /// Use one kernel cache from eight processes while killing them at random
    CacheStress(cache_stress::CacheStress),
    /// Run the fuzz targets, seeded with the samples
    Fuzz(fuzz::Fuzz),
    /// Have the vendors' own code read what offkit writes
    Interop,
    /// Read a sparse 64 GiB file at random within a 256 MiB budget
    PagedCheck(paged_check::PagedCheck),
    /// Run the property tests of every format, with more or other cases
    Roundtrip(roundtrip::Roundtrip),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::CacheStress(task) => task.run(),
        Task::Fuzz(task) => task.run(),
        Task::Interop => interop::run(),
        Task::PagedCheck(task) => task.run(),
        Task::Roundtrip(task) => task.run(),
    }
}
