//! `offkit check`

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use offkit::check::{Baseline, Coverage, Machines, Verdict};
use offkit::{Driver, Gpu, Report};
use serde::Serialize;

use crate::global::Global;
use crate::output::report::{self, OriginJson, RemarksJson};
use crate::output::{self, Table, counted, printable};
use crate::selection::{List, Paths, parse_gpus};
use crate::{Status, files};

/// How many reasons and kernels the table's footnotes name for each result. JSON has them all.
const MOST_SHOWN: usize = 3;

#[derive(Debug, clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    paths: Paths,
    /// Architectures or products, such as `sm_90,gfx942` or `H100, RTX 4090`
    #[arg(long, required = true, value_name = "LIST", value_parser = parse_gpus)]
    gpu: Vec<List<Gpu>>,
    /// The NVIDIA driver, as its version (550.54) or its CUDA version (12.4)
    #[arg(long, value_name = "VERSION")]
    driver: Option<Driver>,
    /// Fail only if cover that this baseline has is lost
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,
    /// Accept the results, and store them as a baseline
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Replace an existing baseline
    #[arg(long)]
    force: bool,
}

impl Check {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.paths.inputs()?, self.paths.options(global)?);
        let machines = self
            .driver
            .into_iter()
            .fold(Machines::new(List::join(&self.gpu)), Machines::with_driver);
        let read = |path: &PathBuf| {
            Baseline::parse(&files::open(path)?).with_context(|| path.display().to_string())
        };
        let baseline = self.baseline.as_ref().map(read).transpose()?;

        let report =
            output::with_progress(&options, || offkit::check(&inputs, &machines, &options));
        let losses = baseline.map(|baseline| baseline.losses(&machines, &report.items));
        let losses: Option<Vec<_>> =
            losses.map(|losses| losses.iter().map(ToString::to_string).collect());
        if global.json {
            output::json(&CheckJson::of(&report, losses.as_deref()))?;
        } else {
            write_matrix(&report.items, machines.gpus(), losses.as_deref())?;
        }

        let mut is_covered = report.items.iter().all(|result| result.verdict == Verdict::Full);
        for gpu in machines
            .gpus()
            .iter()
            .filter(|&&gpu| report.items.iter().all(|result| result.gpu != gpu))
        {
            output::note(format_args!("no result for {gpu}: no file has kernels for its vendor"));
            is_covered = false;
        }
        let status = report::tell(&report);
        if let Some(path) = &self.write_baseline {
            if status != Status::Done {
                bail!("{} was not written, because some input could not be read", path.display());
            }
            files::write(path, self.force, |file| {
                let mut out = BufWriter::new(file);
                Baseline::new(&machines, &report.items).write_to(&mut out)?;
                Ok(out.flush()?)
            })?;
            return Ok(Status::Done);
        }
        let passes = losses.map_or(is_covered, |losses| losses.is_empty());
        Ok(status.max(if passes { Status::Done } else { Status::No }))
    }
}

fn write_matrix(results: &[Coverage], gpus: &[Gpu], losses: Option<&[String]>) -> io::Result<()> {
    let name = report::short_names(results.iter().map(|result| &result.origin));
    let mut table =
        Table::new(std::iter::once("FILE".to_owned()).chain(gpus.iter().map(ToString::to_string)));
    for row in results.chunk_by(|a, b| a.origin == b.origin && a.gpu != b.gpu) {
        let cells = gpus
            .iter()
            .map(|&gpu| row.iter().find(|result| result.gpu == gpu).map_or("-".to_owned(), cell));
        table.row(std::iter::once(name(&row[0].origin)).chain(cells));
    }

    let mut out = output::stdout();
    if !results.is_empty() {
        table.write(&mut out)?;
    }
    for result in
        results.iter().filter(|result| result.verdict != Verdict::Full || result.loose > 0)
    {
        writeln!(out, "\n{} on {}:", printable(&name(&result.origin)), result.gpu)?;
        details(result).iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    for &gpu in gpus {
        let drivers = || {
            results.iter().filter(|result| result.gpu == gpu).filter_map(|result| result.min_driver)
        };
        if let Some(driver) = drivers().max() {
            writeln!(out, "\nOldest driver for {gpu}, by compression and PTX version: {driver}")?;
        }
    }
    match losses {
        Some([]) => writeln!(out, "\nNo cover lost since the baseline.")?,
        Some(losses) => {
            writeln!(out, "\nCover lost since the baseline:")?;
            losses.iter().try_for_each(|loss| writeln!(out, "  {}", printable(loss)))?;
        }
        None => {}
    }
    out.flush()
}

fn cell(result: &Coverage) -> String {
    let served = result.native + result.jit;
    let jit = if result.jit == 0 { String::new() } else { format!(" ({} JIT)", result.jit) };
    match result.verdict {
        Verdict::Partial => {
            format!("partial {served}/{}{jit}", served + result.missing + result.unknown)
        }
        verdict => format!("{verdict}{jit}"),
    }
}

fn details(result: &Coverage) -> Vec<String> {
    const LONGEST_NAME: usize = 100;
    let mut lines: Vec<_> = result.reasons.iter().take(MOST_SHOWN).cloned().collect();
    if result.reasons.len() > MOST_SHOWN {
        lines.push(format!("and {}", counted(result.reasons.len() - MOST_SHOWN, "other reason")));
    }
    if !result.missing_kernels.is_empty() {
        let such_as = if result.missing_kernels.len() > MOST_SHOWN { ", such as" } else { "" };
        lines.push(format!(
            "{} affected{such_as}:",
            counted(result.missing_kernels.len(), "kernel")
        ));
        for name in
            result.missing_kernels.iter().take(MOST_SHOWN).map(|name| offkit::demangle(name))
        {
            let cut = name
                .char_indices()
                .nth(LONGEST_NAME)
                .map(|(end, _)| format!("{}...", &name[..end]));
            lines.push(format!("  {}", cut.as_deref().unwrap_or(&name)));
        }
    }
    if result.loose > 0 {
        lines.push(format!(
            "not judged: {}, of which {} fit",
            counted(result.loose, "loose image"),
            result.loose_fitting
        ));
    }
    lines
}

#[derive(Serialize)]
struct CheckJson<'a> {
    results: Vec<ResultJson<'a>>,
    lost: Option<&'a [String]>,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

#[derive(Serialize)]
struct ResultJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    gpu: String,
    verdict: &'static str,
    native: usize,
    jit: usize,
    missing: usize,
    unknown: usize,
    loose: usize,
    loose_fitting: usize,
    reasons: &'a [String],
    missing_kernels: Vec<&'a str>,
    min_driver: Option<u16>,
    min_cuda: Option<String>,
}

impl<'a> CheckJson<'a> {
    fn of(report: &'a Report<Coverage>, lost: Option<&'a [String]>) -> Self {
        let row = |result: &'a Coverage| ResultJson {
            origin: (&result.origin).into(),
            gpu: result.gpu.to_string(),
            verdict: result.verdict.name(),
            native: result.native,
            jit: result.jit,
            missing: result.missing,
            unknown: result.unknown,
            loose: result.loose,
            loose_fitting: result.loose_fitting,
            reasons: &result.reasons,
            missing_kernels: result.missing_kernels.iter().map(|name| &**name).collect(),
            min_driver: result.min_driver.and_then(Driver::branch),
            min_cuda: result.min_driver.map(|driver| driver.cuda().to_string()),
        };
        Self { results: report.items.iter().map(row).collect(), lost, remarks: report.into() }
    }
}
