//! `offkit extract`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use offkit::extract::{Destination, Extracted};
use offkit::{Kind, Report};
use serde::Serialize;

use crate::Status;
use crate::global::Global;
use crate::output::report::{self, ImageJson, ImagesJson};
use crate::output::{self, counted, printable};
use crate::selection::Selection;

#[derive(Debug, clap::Args)]
#[command(after_help = "A PATH may also be a code object URI. Quote it, because of its `&`:\n  \
                        offkit extract 'file://lib.so#offset=8192&size=4888' -o out")]
pub(crate) struct Extract {
    #[command(flatten)]
    selection: Selection,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Give the functions of each cubin distinct addresses, for symbol and line readers
    #[arg(long)]
    relocate: bool,
}

#[derive(Serialize)]
struct ExtractedJson<'a> {
    #[serde(flatten)]
    image: ImageJson<'a>,
    path: Option<&'a Path>,
}

impl Extract {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.selection.paths.inputs()?, self.selection.options(global)?);
        let destination =
            Destination::new(&self.output).with_replace(self.force).with_relocate(self.relocate);
        let report =
            output::with_progress(&options, || offkit::extract(&inputs, &destination, &options));
        let report = report.map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => anyhow!("{error}; pass --force to replace it"),
            _ => error.into(),
        })?;

        let written = report.items.iter().filter(|item| item.path.is_some()).count();
        if global.json {
            output::json(&ImagesJson::new(&report, |item| ExtractedJson {
                image: (&item.image).into(),
                path: item.path.as_deref(),
            }))?;
        } else if written > 0 {
            let folder = self.output.to_string_lossy();
            writeln!(
                io::stdout(),
                "wrote {} to {}",
                counted(written, "image"),
                printable(&folder)
            )?;
        }
        self.explain(&report, written);
        Ok(report::tell(&report).max(if report.items.is_empty() {
            Status::No
        } else {
            Status::Done
        }))
    }

    fn explain(&self, report: &Report<Extracted>, written: usize) {
        if report.items.len() > written {
            let opaque = counted(report.items.len() - written, "opaque image");
            output::note(format_args!("left out {opaque}, which only NVIDIA's tools can decode"));
        } else if report.items.is_empty() && report.problems.is_empty() && report.notes.is_empty() {
            output::note("no image matches the filters");
        }
        for uri in self
            .selection
            .paths
            .typed()
            .iter()
            .filter_map(|path| path.to_str())
            .filter(|path| path.contains("://"))
        {
            if uri.contains("offset=") && !uri.contains("size=") {
                output::warning(format_args!(
                    "{uri} has no size, so it runs to the end of the file; was its `&` quoted?"
                ));
            } else if report.items.iter().any(|item| item.image.kind == Kind::Other) {
                output::warning(format_args!(
                    "{uri} may not name an image: one in a compressed bundle has no valid URI"
                ));
            }
        }
    }
}
