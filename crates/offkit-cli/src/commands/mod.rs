//! The commands, a module each.

mod art;
mod bundle;
mod cache;
mod trace;

use anyhow::Result;

use crate::Status;
use crate::global::Global;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make, compress and open clang offload bundles
    #[command(subcommand)]
    Bundle(bundle::Bundle),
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
            Self::Bundle(command) => command.run(global),
            Self::Cache(command) => command.run(global),
            Self::Art(command) => command.run(global),
            Self::Trace(command) => command.run(global),
        }
    }
}
