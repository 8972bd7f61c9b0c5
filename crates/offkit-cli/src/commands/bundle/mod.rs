//! `offkit bundle`: clang offload bundles, plain and compressed.

mod compression;
mod convert;
mod create;
mod get;
mod input;
mod ls;
mod stream;

use std::path::PathBuf;

use anyhow::Result;

use self::stream::Sink;
use crate::global::Global;
use crate::{Status, files, output};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Bundle {
    /// Join files into a bundle
    Create(create::Create),
    /// Compress a bundle, or change how it is compressed
    Compress(convert::Compress),
    /// Turn a compressed bundle into a plain one
    Decompress(convert::Decompress),
    /// List the entries of bundles, the host's included
    Ls(ls::Ls),
    /// Copy entries out of a bundle by their IDs
    Get(get::Get),
}

impl Bundle {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        match self {
            Self::Create(command) => command.run(global),
            Self::Compress(command) => command.run(global),
            Self::Decompress(command) => command.run(global),
            Self::Ls(command) => command.run(global),
            Self::Get(command) => command.run(global),
        }
    }
}

/// The options of the commands that write bundles.
#[derive(Debug, clap::Args)]
struct Destination {
    /// The file to write
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// Report the version, method, sizes, speed and hashes of each compressed bundle
    #[arg(long, short)]
    verbose: bool,
}

impl Destination {
    /// Has `fill` write the file, and reports on it and on the streams that `fill` worked through.
    fn write(
        &self,
        global: &Global,
        fill: impl FnOnce(&mut Sink<'_>) -> Result<Vec<compression::Report>>,
    ) -> Result<Status> {
        let name = self.output.display().to_string();
        let (reports, size) = files::write(&self.output, self.force, |file| {
            let reports = fill(&mut Sink::new(file.as_file(), &name))?;
            Ok((reports, file.as_file().metadata()?.len()))
        })?;
        if self.verbose {
            reports.iter().for_each(output::note);
        }
        if global.json {
            output::json(&serde_json::json!({ "file": name, "size": size, "streams": reports }))?;
        }
        Ok(Status::Done)
    }
}
