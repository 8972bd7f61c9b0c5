//! `offkit bundle get`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::slice;

use anyhow::{Context, Result, bail, ensure};
use offkit::fs::InputFile;
use offload_bundle::{Decoder, EntryId, Stored};
use serde_json::json;

use super::compression::{self, Report};
use super::input::{self, Module, Row};
use super::stream::{Releasing, Sink};
use crate::global::Global;
use crate::{Status, files, output};

#[derive(Debug, clap::Args)]
pub(crate) struct Get {
    /// A bundle, or an object file or library that holds some
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// The entry's ID, as any LLVM version spells it. Repeat --id and -o to get several in one pass
    #[arg(long = "id", required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Look only in this bundle of the file, counted from 0 as `bundle ls` does
    #[arg(long, value_name = "N")]
    module: Option<usize>,
    /// The file to write [default: standard output]
    #[arg(long = "output", short, value_name = "OUT")]
    outputs: Vec<PathBuf>,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// Report the version, method, sizes, speed and hashes of a compressed bundle
    #[arg(long, short)]
    verbose: bool,
}

/// An entry, and the index of its module.
type Pick<'a> = (usize, &'a Row);

impl Get {
    pub(super) fn run(self, global: &Global) -> Result<Status> {
        self.check_outputs(global)?;
        let (file, name) = (files::open(&self.input)?, || self.input.display().to_string());
        let mut decoder = Decoder::new(global.limits());
        let modules = input::modules(&file).into_iter().collect::<Result<Vec<_>>>();
        let modules = modules.with_context(name)?;
        let rows = self.rows(&modules, &mut decoder).with_context(name)?;

        let mut picks = Vec::new();
        for id in &self.ids {
            let Some(pick) = pick(&rows, id.trim()).with_context(name)? else {
                let held: BTreeSet<_> = rows.iter().map(|(_, row)| row.id().to_string()).collect();
                let held = Vec::from_iter(held).join(", ");
                output::error(format_args!("{}: no entry for {id} among [{held}]", name()));
                return Ok(Status::No);
            };
            picks.push(pick);
        }

        let reports = self
            .write(|sinks| copy(&file, &modules, &picks, sinks, &mut decoder).with_context(name))?;
        if self.verbose {
            reports.iter().for_each(output::note);
        }
        if global.json {
            let entries = picks.iter().zip(&self.outputs).map(|((module, row), path)| {
                let (id, path) = (row.id().to_string(), path.display().to_string());
                json!({ "module": module, "id": id, "size": row.size(), "path": path })
            });
            output::json(&json!({ "entries": Vec::from_iter(entries), "streams": reports }))?;
        }
        Ok(Status::Done)
    }

    fn check_outputs(&self, global: &Global) -> Result<()> {
        if self.outputs.is_empty() && self.ids.len() == 1 {
            ensure!(!global.json, "--json needs -o, or the entry would be mixed with it");
            ensure!(!io::stdout().is_terminal(), "pass -o OUT, or redirect standard output");
        } else {
            ensure!(self.outputs.len() == self.ids.len(), "pass one -o for each --id");
            let distinct = self.outputs.iter().map(std::path::absolute);
            let distinct = distinct.collect::<io::Result<BTreeSet<_>>>()?;
            ensure!(distinct.len() == self.outputs.len(), "two entries cannot go to one file");
        }
        Ok(())
    }

    /// The entries to choose from, each with the index of its module.
    fn rows(&self, modules: &[Module<'_>], decoder: &mut Decoder) -> Result<Vec<(usize, Row)>> {
        if let Some(index) = self.module.filter(|&index| index >= modules.len()) {
            bail!("there is no module {index}, but {}", output::counted(modules.len(), "bundle"));
        }
        let mut rows = Vec::new();
        for (index, module) in modules.iter().enumerate() {
            if self.module.is_none_or(|wanted| wanted == index) {
                rows.extend(input::rows(module, decoder)?.into_iter().map(|row| (index, row)));
            }
        }
        Ok(rows)
    }

    /// Has `fill` write every output, none of which shows unless it succeeds.
    fn write<T>(&self, fill: impl FnOnce(&mut [Sink<'_>]) -> Result<T>) -> Result<T> {
        if self.outputs.is_empty() {
            let mut spool = tempfile::tempfile().context("cannot make a temporary file")?;
            let value = fill(&mut [Sink::new(&spool, "a temporary file")])?;
            spool.rewind()?;
            let mut out = output::stdout();
            io::copy(&mut spool, &mut out)?;
            out.flush()?;
            return Ok(value);
        }
        self.write_files(Vec::new(), fill)
    }

    /// Opens the outputs that follow the `opened` ones, and then calls `fill`.
    fn write_files<T>(
        &self,
        mut opened: Vec<(File, String)>,
        fill: impl FnOnce(&mut [Sink<'_>]) -> Result<T>,
    ) -> Result<T> {
        let Some(path) = self.outputs.get(opened.len()) else {
            return fill(&mut Vec::from_iter(
                opened.iter().map(|(file, name)| Sink::new(file, name)),
            ));
        };
        files::write(path, self.force, |file| {
            opened.push((file.as_file().try_clone()?, path.display().to_string()));
            self.write_files(opened, fill)
        })
    }
}

/// The one entry that matches `id`, if any does.
fn pick<'a>(rows: &'a [(usize, Row)], id: &str) -> Result<Option<Pick<'a>>> {
    let lower_case = id.to_ascii_lowercase();
    let spellings = [id, &lower_case].map(|id| EntryId::new(id.as_bytes()));
    let rows = rows.iter().map(|(module, row)| (*module, row));
    let mut found: Vec<_> =
        rows.filter(|(_, row)| spellings.iter().any(|id| id.matches(row.id()))).collect();
    let modules: BTreeSet<_> = found.iter().map(|(module, _)| module).collect();
    ensure!(
        modules.len() <= 1,
        "{} bundles have an entry for {id}; pick one with --module, or use `offkit extract`",
        modules.len()
    );
    let count = found.len();
    if count > 1 {
        found.retain(|(_, row)| spellings.contains(&row.id()));
        ensure!(found.len() == 1, "{count} entries match {id}; use `offkit extract`");
    }
    Ok(found.pop())
}

/// Copies each pick to its sink, decoding each compressed bundle once.
fn copy(
    file: &InputFile,
    modules: &[Module<'_>],
    picks: &[Pick<'_>],
    sinks: &mut [Sink<'_>],
    decoder: &mut Decoder,
) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for index in picks.iter().map(|&(index, _)| index).collect::<BTreeSet<_>>() {
        let wanted = picks.iter().zip(&mut *sinks).filter(|((module, _), _)| *module == index);
        let parts = wanted.map(|((_, row), sink)| (row.range.clone(), sink));
        let module = &modules[index];
        if let Stored::Compressed(bundle) = &module.value {
            let out = Splitter { position: 0, parts: parts.collect() };
            reports.push(compression::decode(bundle, (file, module.offset), decoder, out)?);
        } else {
            for (range, out) in parts {
                Releasing { inputs: slice::from_ref(file), out }
                    .write_all(part(file, 0, &range))?;
            }
        }
    }
    Ok(reports)
}

/// What lies within `range` of `bytes`, which start at `position`.
fn part<'a>(bytes: &'a [u8], position: u64, range: &Range<u64>) -> &'a [u8] {
    let index = |offset: u64| offset.saturating_sub(position).min(bytes.len() as u64) as usize;
    &bytes[index(range.start)..index(range.end)]
}

/// Hands ranges of a stream to a writer each.
struct Splitter<W> {
    position: u64,
    parts: Vec<(Range<u64>, W)>,
}

impl<W: Write> Write for Splitter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (range, out) in &mut self.parts {
            out.write_all(part(bytes, self.position, range))?;
        }
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.parts.iter_mut().try_for_each(|(_, out)| out.flush())
    }
}
