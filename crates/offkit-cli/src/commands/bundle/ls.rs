//! `offkit bundle ls`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use offkit::fs::InputFile;
use offload_bundle::{Compression, Decoder, Stored};

use super::compression::{self, Report};
use super::input::{self, Module};
use crate::Status;
use crate::global::Global;
use crate::output::{self, Table};

#[derive(Debug, clap::Args)]
pub(crate) struct Ls {
    /// Bundles, or object files and libraries that hold some
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Decode each compressed bundle, and report its version, method, sizes, speed and hashes
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Debug, Default, serde::Serialize)]
struct Listing {
    entries: Vec<Entry>,
    streams: Vec<Report>,
    problems: Vec<Problem>,
}

#[derive(Debug, serde::Serialize)]
struct Entry {
    file: String,
    section: Option<String>,
    module: usize,
    id: String,
    arch: Option<String>,
    compression: &'static str,
    offset: Option<u64>,
    size: u64,
}

#[derive(Debug, serde::Serialize)]
struct Problem {
    file: String,
    message: String,
}

impl Ls {
    pub(super) fn run(self, global: &Global) -> Result<Status> {
        let (mut listing, mut decoder) = (Listing::default(), Decoder::new(global.limits()));
        for path in &self.paths {
            match InputFile::open(path) {
                Ok(file) => self.list_file(path, &file, &mut decoder, &mut listing),
                Err(error) => listing.add_problem(path, &error.into()),
            }
        }
        if global.json {
            output::json(&listing)?;
        } else if !listing.entries.is_empty() {
            self.print(&listing.entries)?;
        }
        Ok(if listing.problems.is_empty() { Status::Done } else { Status::Failed })
    }

    fn list_file(&self, path: &Path, file: &InputFile, decoder: &mut Decoder, to: &mut Listing) {
        let mut indexes = 0..;
        for module in input::modules(file) {
            let listed = module.and_then(|module| {
                to.add_entries(path, indexes.next().unwrap_or_default(), &module, decoder)?;
                if let (true, Stored::Compressed(bundle)) = (self.verbose, &module.value) {
                    let place = (file, module.offset);
                    let report = compression::decode(bundle, place, decoder, io::sink())?;
                    output::note(format_args!("{}: {report}", path.display()));
                    to.streams.push(report);
                }
                Ok(())
            });
            listed.unwrap_or_else(|error| to.add_problem(path, &error));
        }
    }

    fn print(&self, entries: &[Entry]) -> io::Result<()> {
        let has_modules = entries.iter().any(|entry| entry.module > 0);
        let mut table = Table::new(["FILE", ">MODULE", "ID", "COMPRESSION", ">OFFSET", ">SIZE"]);
        for entry in entries {
            table.row([
                if self.paths.len() > 1 { entry.file.clone() } else { String::new() },
                if has_modules { entry.module.to_string() } else { String::new() },
                entry.id.clone(),
                entry.compression.to_owned(),
                entry.offset.map(|offset| offset.to_string()).unwrap_or_default(),
                entry.size.to_string(),
            ]);
        }
        let mut out = output::stdout();
        table.write(&mut out)?;
        out.flush()
    }
}

impl Listing {
    fn add_entries(
        &mut self,
        path: &Path,
        index: usize,
        module: &Module<'_>,
        decoder: &mut Decoder,
    ) -> Result<()> {
        let compression = match &module.value {
            Stored::Compressed(bundle) => bundle.compression(),
            _ => Compression::None,
        };
        self.entries.extend(input::rows(module, decoder)?.iter().map(|row| Entry {
            file: path.display().to_string(),
            section: module.section.map(|name| String::from_utf8_lossy(name).into_owned()),
            module: index,
            id: row.id().to_string(),
            arch: row.id().target_id().map(str::to_owned),
            compression: compression.name(),
            offset: (compression == Compression::None).then_some(row.range.start),
            size: row.size(),
        }));
        Ok(())
    }

    fn add_problem(&mut self, path: &Path, error: &anyhow::Error) {
        let (file, message) = (path.display().to_string(), format!("{error:#}"));
        output::error(format_args!("{file}: {message}"));
        self.problems.push(Problem { file, message });
    }
}
