//! The commands, a module each.

use anyhow::Result;

use crate::Status;
use crate::global::Global;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, _global: &Global) -> Result<Status> {
        match self {}
    }
}
