//! `offkit ls`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use offkit::{Image, NoteKind, ProblemKind, Report};

use crate::Status;
use crate::global::Global;
use crate::output::report::{self, ImageJson, ImagesJson};
use crate::output::{self, Table, counted, human_size, printable};
use crate::selection::Selection;

#[derive(Debug, clap::Args)]
pub(crate) struct Ls {
    #[command(flatten)]
    selection: Selection,
    /// Print a row for each image, with its URI where it has one
    #[arg(short, long)]
    long: bool,
}

impl Ls {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.selection.paths.inputs()?, self.selection.options(global)?);
        let report = output::with_progress(&options, || offkit::list(&inputs, &options));
        if global.json {
            output::json(&ImagesJson::new(&report, ImageJson::from))?;
        } else {
            let mut out = output::stdout();
            for (position, images) in report.items.chunk_by(|a, b| a.origin == b.origin).enumerate()
            {
                write_file(&mut out, images, position == 0, self.long)?;
            }
            out.flush()?;
        }
        if report.items.is_empty() && report.problems.is_empty() && report.notes.is_empty() {
            output::note("no image matches the filters");
        }
        suggest_other_commands(&report);
        Ok(report::tell(&report))
    }
}

fn write_file(
    out: &mut impl Write,
    images: &[Image],
    is_first: bool,
    long: bool,
) -> io::Result<()> {
    let total =
        |size: fn(&Image) -> u64| human_size(images.iter().map(size).fold(0, u64::saturating_add));
    writeln!(
        out,
        "{}{}: {} in {}, {} stored, {} decoded",
        if is_first { "" } else { "\n" },
        printable(&images[0].origin.to_string()),
        counted(images.len(), "image"),
        counted(images.chunk_by(|a, b| a.module == b.module).count(), "module"),
        total(|image| image.stored_size),
        total(|image| image.size),
    )?;
    if long { image_table(images) } else { summary_table(images) }.write(out)
}

fn summary_table(images: &[Image]) -> Table {
    let mut groups = BTreeMap::<_, (usize, u64, u64)>::new();
    for image in images {
        let (count, stored_size, size) =
            groups.entry((image.target, image.arch.as_deref(), image.kind)).or_default();
        *count += 1;
        *stored_size += image.stored_size;
        *size = size.saturating_add(image.size);
    }
    let mut table = Table::new(["ARCH", "KIND", ">IMAGES", ">STORED", ">SIZE"]);
    for ((_, arch, kind), (count, stored_size, size)) in groups {
        table.row([
            arch.unwrap_or("-"),
            kind.name(),
            &count.to_string(),
            &human_size(stored_size),
            &human_size(size),
        ]);
    }
    table
}

fn image_table(images: &[Image]) -> Table {
    let mut table = Table::new([
        ">MODULE",
        "SECTION",
        "CONTAINER",
        "KIND",
        "ARCH",
        "CODEC",
        ">OFFSET",
        ">STORED",
        ">SIZE",
        "ID",
        "URI",
    ]);
    for image in images {
        table.row([
            image.module.to_string().as_str(),
            image.section.as_deref().unwrap_or_default(),
            image.container.name(),
            image.kind.name(),
            image.arch.as_deref().unwrap_or("-"),
            if image.is_opaque { "opaque" } else { image.compression.name() },
            &image.offset.to_string(),
            &image.stored_size.to_string(),
            &image.size.to_string(),
            image.id.as_deref().unwrap_or_default(),
            &image.uri().unwrap_or_default(),
        ]);
    }
    table
}

/// Points at the right command for inputs that hold no GPU code but are something else of ours.
fn suggest_other_commands(report: &Report<Image>) {
    let foreign = report
        .problems
        .iter()
        .filter(|problem| problem.kind == ProblemKind::Foreign)
        .map(|problem| &problem.origin);
    let barren = report
        .notes
        .iter()
        .filter(|note| note.kind == NoteKind::NoDeviceCode)
        .map(|note| &note.origin);
    for origin in foreign.chain(barren) {
        if let Some((what, command)) = other_format(origin.file()) {
            output::note(format_args!("{origin} is {what}; `offkit {command}` reads it"));
        }
    }
}

fn other_format(path: &Path) -> Option<(&'static str, &'static str)> {
    if path.is_dir() {
        let is_chip_folder =
            |entry: walkdir::DirEntry| amd_kernel_cache::ChipFolder::sniff(entry.path());
        let folders = walkdir::WalkDir::new(path)
            .max_depth(4)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_dir());
        return folders
            .into_iter()
            .any(is_chip_folder)
            .then_some(("an AMD kernel cache", "cache ls"));
    }
    // Anything but a regular file may block, or yield other bytes, on a second reading.
    let data = path.is_file().then(|| offkit::fs::InputFile::open(path).ok()).flatten()?;
    if amd_kernel_cache::Entry::sniff(&data) {
        Some(("an entry of an AMD kernel cache", "cache ls"))
    } else if hpctoolkit_trace::Trace::sniff(&data) {
        Some(("an HPCToolkit trace", "trace ls"))
    } else {
        (art_profile::Profile::sniff(&data) || art_profile::BootProfile::sniff(&data))
            .then_some(("an ART profile", "art info"))
    }
}
