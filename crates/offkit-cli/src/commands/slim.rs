//! `offkit slim`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use offkit::slim::{Contents, Saving, Settings};
use offkit::{Driver, Gpu, Input, Report};
use serde::Serialize;

use crate::Status;
use crate::global::Global;
use crate::output::report::{self, OriginJson, RemarksJson};
use crate::output::{self, Table, human_size};
use crate::selection::{List, parse_gpus};

#[derive(Debug, clap::Args)]
#[command(after_help = "Slimmed files have been run on an NVIDIA H100, but not on an AMD GPU. \
                        Test the output before you ship it.")]
pub(crate) struct Slim {
    /// A library, object, archive, wheel, container or folder; `-` is standard input
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// The GPUs to keep code for, such as `sm_90,gfx942` or `H100, RTX 4090`
    #[arg(long, required = true, value_name = "LIST", value_parser = parse_gpus)]
    keep: Vec<List<Gpu>>,
    /// The file or folder to write
    #[arg(short, long, value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Also keep the newest PTX or SPIR-V of each module, for later GPUs
    #[arg(long)]
    keep_ptx: bool,
    /// Also shorten linked ELF files, where by default dropped code becomes zeros
    #[arg(long)]
    compact: bool,
    /// Compress plain images with zstd, which needs a newer driver
    #[arg(long)]
    compress: bool,
    /// Also rewrite containers outside the usual sections; the host code may not expect that
    #[arg(long)]
    all_sections: bool,
    /// Also zero loose images that none of the GPUs runs; the host code may not expect that
    #[arg(long)]
    loose: bool,
    /// Tell the saving, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace OUT if it is an existing file
    #[arg(long)]
    force: bool,
}

impl Slim {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let settings = Settings::new(List::join(&self.keep))
            .with_keep_ptx(self.keep_ptx)
            .with_compact(self.compact)
            .with_compress(self.compress)
            .with_all_sections(self.all_sections)
            .with_loose(self.loose)
            .with_replace(self.force);
        let (input, options) = (Input::path(self.path), global.options());
        let written = self.output.as_deref().filter(|_| !self.dry_run);
        ensure!(
            written != Some(Path::new("-")),
            "the output is read back before it is handed over, so it cannot be standard output"
        );
        let report = output::with_progress(&options, || match written {
            Some(path) => offkit::slim(&input, path, &settings, &options),
            None => offkit::slim::estimate(&input, &settings, &options),
        });
        let report = report.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => anyhow!("{error}; pass --force to replace it"),
            _ => error.into(),
        })?;

        if global.json {
            output::json(&SlimJson::of(&report, written))?;
        } else {
            write_table(&report.items, written)?;
        }
        for Saving { origin, warnings, notes, .. } in &report.items {
            notes.iter().for_each(|note| output::note(format_args!("{origin}: {note}")));
            warnings
                .iter()
                .for_each(|warning| output::warning(format_args!("{origin}: {warning}")));
        }
        Ok(report::tell(&report))
    }
}

fn write_table(savings: &[Saving], written: Option<&Path>) -> io::Result<()> {
    let mut table =
        Table::new(["FILE", ">IMAGES", ">KEPT", ">DEVICE CODE", ">KEPT", ">SIZE", ">NEW SIZE"]);
    let name = report::short_names(savings.iter().map(|saving| &saving.origin));
    for Saving { origin, before, after, .. } in savings {
        let counts = [before.images, after.images].map(|count| count.to_string());
        let sizes =
            [before.device_size, after.device_size, before.size, after.size].map(human_size);
        table.row([name(origin)].into_iter().chain(counts).chain(sizes));
    }
    let mut out = output::stdout();
    if !savings.is_empty() {
        table.write(&mut out)?;
        writeln!(out)?;
    }

    let files = savings.iter().filter(|saving| saving.origin.member().is_none());
    let saved = |size: fn(&Contents) -> u64| {
        human_size(
            files.clone().map(|file| size(&file.before).saturating_sub(size(&file.after))).sum(),
        )
    };
    let saving = format!(
        "{} less device code, {} shorter",
        saved(|file| file.device_size),
        saved(|file| file.size)
    );
    match written {
        Some(path) => {
            writeln!(out, "wrote {}: {saving}", output::printable(&path.to_string_lossy()))?
        }
        None => writeln!(out, "dry run: {saving}")?,
    }
    out.flush()
}

#[derive(Serialize)]
struct SlimJson<'a> {
    output: Option<String>,
    files: Vec<FileJson<'a>>,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

#[derive(Serialize)]
struct FileJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    before: ContentsJson,
    after: ContentsJson,
    min_driver: Option<u16>,
    warnings: &'a [String],
    notes: &'a [String],
}

#[derive(Serialize)]
struct ContentsJson {
    size: u64,
    device_size: u64,
    images: usize,
}

impl<'a> SlimJson<'a> {
    fn of(report: &'a Report<Saving>, written: Option<&Path>) -> Self {
        let contents =
            |Contents { size, device_size, images, .. }| ContentsJson { size, device_size, images };
        let row = |saving: &'a Saving| FileJson {
            origin: (&saving.origin).into(),
            before: contents(saving.before),
            after: contents(saving.after),
            min_driver: saving.min_driver.and_then(Driver::branch),
            warnings: &saving.warnings,
            notes: &saving.notes,
        };
        let output = written.map(|path| path.display().to_string());
        Self { output, files: report.items.iter().map(row).collect(), remarks: report.into() }
    }
}
