//! The commands, a module each.

mod art;
mod cache;
mod trace;

use anyhow::Result;

use crate::Status;
use crate::global::Global;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Read and write AMD's OpenCL kernel cache
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Read, write, check and compare Android Runtime profiles
    #[command(subcommand)]
    Art(art::Art),
    /// List, dump and merge HPCToolkit traces
    #[command(subcommand)]
    Trace(trace::Trace),
}

impl Command {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        match self {
            Self::Cache(command) => command.run(global),
            Self::Art(command) => command.run(global),
            Self::Trace(command) => command.run(global),
        }
    }
}
