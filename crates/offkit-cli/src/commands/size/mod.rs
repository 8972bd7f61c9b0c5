//! `offkit size`

mod treemap;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use offkit::size::{self, By, Detail, Label, Part, Row, Sizes};
use serde::Serialize;

use crate::global::Global;
use crate::output::report::{self, OriginJson, RemarksJson, SizesJson};
use crate::output::{self, Table, human_size};
use crate::selection::Selection;
use crate::{Status, files};

/// How many rows a table has, unless `--top` says otherwise.
const TABLE_ROWS: usize = 30;
const BAR_WIDTH: usize = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Size {
    #[command(flatten)]
    selection: Selection,
    /// What each row stands for
    #[arg(long, value_name = "WHAT", default_value = "arch", ignore_case = true)]
    by: Grouping,
    /// The bytes that order the rows and draw the bars
    #[arg(long, value_name = "BYTES", default_value = "stored", ignore_case = true)]
    sort: Measure,
    /// Sum up all but the N largest rows in one; 0 keeps them all [default: 30; all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also write a zoomable treemap of files, architectures, templates and kernels
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace the treemap if it exists
    #[arg(long, requires = "html")]
    force: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Arch,
    File,
    Kernel,
    Template,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Measure {
    Stored,
    Decoded,
    Zipped,
}

impl Measure {
    fn of(self, sizes: Sizes) -> u64 {
        match self {
            Self::Stored => sizes.stored,
            Self::Decoded => sizes.decoded,
            Self::Zipped => sizes.zipped.unwrap_or(sizes.stored),
        }
    }
}

impl Size {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.selection.paths.inputs()?, self.selection.options(global)?);
        let (by, detail) = match self.by {
            Grouping::Arch => (By::Arch, Detail::Images),
            Grouping::File => (By::File, Detail::Images),
            Grouping::Kernel => (By::Kernel, Detail::Kernels),
            Grouping::Template => (By::Template, Detail::Kernels),
        };
        let measure =
            |detail| output::with_progress(&options, || offkit::size(&inputs, detail, &options));
        let report = match &self.html {
            None => measure(detail),
            Some(path) => {
                let report = measure(Detail::Kernels);
                if !report.items.is_empty() {
                    let paths = self.selection.paths.typed();
                    files::write(path, self.force, |out| {
                        treemap::write(out, paths, &report.items)
                    })?;
                }
                report
            }
        };

        let mut rows = size::group(&report.items, by);
        rows.sort_by_key(|row| Reverse(self.sort.of(row.sizes)));
        let (top, rest) = match self.top.or((!global.json).then_some(TABLE_ROWS)) {
            None | Some(0) => (&*rows, &[][..]),
            Some(top) => rows.split_at(top.min(rows.len())),
        };
        if global.json {
            output::json(&SizeJson {
                rows: top.iter().map(RowJson::from).chain(RowJson::of_rest(rest)).collect(),
                total: sum(&rows).into(),
                remarks: (&report).into(),
            })?;
        } else if !rows.is_empty() {
            self.write_table(top, rest, is_one_file(&report.items))?;
        } else if report.problems.is_empty() && report.notes.is_empty() {
            output::note("no image matches the filters");
        }
        Ok(report::tell(&report))
    }

    fn write_table(&self, top: &[Row], rest: &[Row], is_one_file: bool) -> io::Result<()> {
        let (total, largest) = (sum(top) + sum(rest), self.sort.of(top[0].sizes));
        let mut table = Table::new([">STORED", ">DECODED", ">ZIPPED", ">SHARE", "", "NAME"]);
        let mut add = |name: String, sizes: Sizes, has_bar: bool| {
            let fraction = |whole: u64| self.sort.of(sizes) as f64 / whole.max(1) as f64;
            table.row([
                human_size(sizes.stored),
                human_size(sizes.decoded),
                sizes.zipped.map(human_size).unwrap_or_default(),
                format!("{:.1}%", 100.0 * fraction(self.sort.of(total))),
                if has_bar { bar(fraction(largest)) } else { String::new() },
                name,
            ]);
        };
        for row in top {
            add(short_name(&row.label, is_one_file), row.sizes, true);
        }
        if !rest.is_empty() {
            add(name_of_rest(rest), sum(rest), false);
        }
        add("total".to_owned(), total, false);
        let mut out = output::stdout();
        table.write(&mut out)?;
        out.flush()
    }
}

fn is_one_file(parts: &[Part]) -> bool {
    parts.iter().all(|part| part.origin.file() == parts[0].origin.file())
}

/// The name of the only file would add nothing to those of its members.
fn short_name(label: &Label, is_one_file: bool) -> String {
    let member = match label {
        Label::File(origin) if is_one_file => origin.member(),
        _ => None,
    };
    member.map_or_else(|| label.to_string(), str::to_owned)
}

fn sum(rows: &[Row]) -> Sizes {
    rows.iter().map(|row| row.sizes).sum()
}

fn name_of_rest(rest: &[Row]) -> String {
    format!("[{} more]", rest.len())
}

fn bar(fraction: f64) -> String {
    let eighths = (fraction * (8 * BAR_WIDTH) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[derive(Serialize)]
struct SizeJson<'a> {
    rows: Vec<RowJson<'a>>,
    total: SizesJson,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    name: String,
    what: &'static str,
    #[serde(flatten)]
    origin: Option<OriginJson<'a>>,
    arch: Option<&'a str>,
    kind: Option<&'static str>,
    #[serde(flatten)]
    sizes: SizesJson,
}

impl RowJson<'_> {
    fn new(name: String, what: &'static str, sizes: Sizes) -> Self {
        Self { name, what, origin: None, arch: None, kind: None, sizes: sizes.into() }
    }

    fn of_rest(rest: &[Row]) -> Option<Self> {
        (!rest.is_empty()).then(|| Self::new(name_of_rest(rest), "more", sum(rest)))
    }
}

impl<'a> From<&'a Row> for RowJson<'a> {
    fn from(row: &'a Row) -> Self {
        let plain = |what| Self::new(row.label.to_string(), what, row.sizes);
        match &row.label {
            Label::Arch(arch, kind) => {
                Self { arch: arch.as_deref(), kind: Some(kind.name()), ..plain("arch") }
            }
            Label::File(origin) => Self { origin: Some(origin.into()), ..plain("file") },
            Label::Kernel(_) => plain("kernel"),
            Label::Template(_) => plain("template"),
            Label::Rest(kind) => Self { kind: Some(kind.name()), ..plain("rest") },
            Label::Host => plain("host"),
            Label::Padding => plain("padding"),
            _ => plain("other"),
        }
    }
}
