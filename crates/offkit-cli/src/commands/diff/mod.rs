//! `offkit diff`

mod json;
mod summary;
mod tables;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use offkit::ProblemKind;
use offkit::diff::{Comparison, Gate, Pair};
use offkit::kernels::Kernel;

use crate::Status;
use crate::global::Global;
use crate::output::{self, counted, printable, report};
use crate::selection::{self, Filters, Members};

/// How many failures of one gate are told outside JSON.
const TOLD_FAILURES: usize = 5;

#[derive(Debug, clap::Args)]
pub(crate) struct Diff {
    /// The earlier build: a library, object, archive, wheel, container, image or folder
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Exit with 1 on any of: lost-arch, lost-kernel, spills, stack, registers, size:PERCENT%
    #[arg(long, value_name = "LIST", value_parser = parse_gates)]
    fail_on: Vec<Gates>,
    /// The most rows in each table below the summary; 0 shows them all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    filters: Filters,
}

/// Gates, each with the name that it is reported under.
#[derive(Debug, Clone)]
struct Gates(Vec<(String, Gate)>);

fn parse_gates(text: &str) -> Result<Gates> {
    const EXPECTED: &str = "lost-arch, lost-kernel, spills, stack, registers or size:PERCENT%";
    let gate = |word: &str| {
        let gate = match word {
            "lost-arch" => Some(Gate::LostArch),
            "lost-kernel" => Some(Gate::LostKernel),
            "spills" => Some(Gate::Spills),
            "stack" => Some(Gate::Stack),
            "registers" => Some(Gate::Registers),
            _ => (word.strip_prefix("size:").and_then(|rest| rest.strip_suffix('%')?.parse().ok()))
                .filter(|percent| (0.0..f64::INFINITY).contains(percent))
                .map(Gate::Size),
        };
        Ok((word.to_owned(), gate.with_context(|| format!("`{word}` is not {EXPECTED}"))?))
    };
    let words: Vec<_> = selection::words(text).collect();
    let text = words.join(" ").replace(" :", ":").replace(": ", ":").replace(" %", "%");
    if text.is_empty() {
        bail!("expected {EXPECTED}");
    }
    text.split(' ').map(gate).collect::<Result<_>>().map(Gates)
}

impl Diff {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (old, new) = (selection::input(&self.old)?, selection::input(&self.new)?);
        let options = self.filters.narrow(self.members.options(global)?);
        let report = output::with_progress(&options, || offkit::diff(&old, &new, &options));
        // Against an input that could not be opened, everything would seem lost or gained.
        let is_comparable = !report.problems.iter().any(|problem| {
            matches!(problem.kind, ProblemKind::Unreadable | ProblemKind::Foreign)
                && problem.origin.member().is_none()
                && [old.name(), new.name()].contains(&problem.origin.file())
        });
        let files = if is_comparable { &*report.items } else { &[] };
        let kernels = by_importance(files);
        let gates = self.fail_on.iter().flat_map(|gates| &gates.0);
        let failures: Vec<_> = gates
            .map(|(name, gate)| (name.as_str(), gate.failures(files)))
            .filter(|(_, failures)| !failures.is_empty())
            .collect();

        let written = if global.json {
            output::json(&json::DiffJson::new(files, &kernels, &failures, (&report).into()))
        } else if is_comparable {
            self.write_text(files, &kernels)
        } else {
            Ok(())
        };
        for (name, failures) in &failures {
            output::error(format_args!("--fail-on {name}: {}", counted(failures.len(), "failure")));
            failures.iter().take(TOLD_FAILURES).for_each(output::note);
        }
        let status = if failures.is_empty() { Status::Done } else { Status::No };
        let status = status.max(report::tell(&report));
        match written {
            // A reader that stops early must not turn a failed gate into a passed one.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(status),
        }
    }

    fn write_text(&self, files: &[Comparison], kernels: &[&Pair<Kernel>]) -> io::Result<()> {
        let mut out = output::stdout();
        for (side, path) in [("old", &self.old), ("new", &self.new)] {
            writeln!(out, "{side}: {}", printable(&path.to_string_lossy()))?;
        }
        summary::write(&mut out, files, kernels)?;
        tables::write(&mut out, files, kernels, if self.top == 0 { usize::MAX } else { self.top })?;
        out.flush()
    }
}

/// A figure of a kernel.
struct Figure {
    heading: &'static str,
    name: &'static str,
    of: fn(&Kernel) -> Option<u64>,
}

/// The figures, those that matter most to speed first.
const FIGURES: [Figure; 7] = [
    Figure { heading: ">SPILLS", name: "spills", of: |kernel| kernel.spills.map(u64::from) },
    Figure { heading: ">STACK", name: "stack", of: |kernel| kernel.stack.map(u64::from) },
    Figure { heading: ">REGS", name: "registers", of: |kernel| kernel.registers.map(u64::from) },
    Figure {
        heading: ">SGPRS",
        name: "scalar_registers",
        of: |kernel| kernel.scalar_registers.map(u64::from),
    },
    Figure { heading: ">SHARED", name: "shared", of: |kernel| kernel.shared },
    Figure {
        heading: ">THREADS",
        name: "max_threads",
        of: |kernel| kernel.max_threads.map(u64::from),
    },
    Figure { heading: ">CODE", name: "code_size", of: |kernel| kernel.code_size },
];

impl Figure {
    fn sides(&self, pair: &Pair<Kernel>) -> [Option<u64>; 2] {
        pair.sides().map(|kernel| kernel.and_then(self.of))
    }

    /// Zero unless both builds tell the figure.
    fn growth(&self, pair: &Pair<Kernel>) -> i128 {
        let [old, new] = self.sides(pair);
        old.zip(new).map_or(0, |(old, new)| i128::from(new) - i128::from(old))
    }
}

/// Changed kernels by their first figure that differs, the worst first; then lost and gained ones.
fn by_importance(files: &[Comparison]) -> Vec<&Pair<Kernel>> {
    let mut kernels: Vec<_> = files.iter().flat_map(|file| &file.kernels).collect();
    kernels.sort_by_cached_key(|pair| {
        let mut growths = FIGURES.iter().map(|figure| figure.growth(pair)).enumerate();
        let (rank, growth) = growths.find(|&(_, growth)| growth != 0).unwrap_or((FIGURES.len(), 0));
        let [is_gained, is_lost] = pair.sides().map(|side| side.is_none());
        let largest = if growth == 0 { pair.latest().code_size } else { None };
        (is_gained, is_lost, rank, growth < 0, Reverse(growth.abs()), Reverse(largest))
    });
    kernels
}

fn status<T>(pair: &Pair<T>, is_changed: bool) -> &'static str {
    match pair {
        Pair::Lost(_) => "lost",
        Pair::Gained(_) => "gained",
        Pair::Both(..) if is_changed => "changed",
        Pair::Both(..) => "same",
    }
}

/// How an architecture fared. Its zipped bytes are an estimate, and so tell nothing.
fn arch_status(pair: &Pair<offkit::diff::Arch>) -> &'static str {
    let [old, new] = pair
        .sides()
        .map(|arch| arch.map(|arch| (arch.kernels, arch.sizes.stored, arch.sizes.decoded)));
    status(pair, old != new)
}

/// How a file fared. Zipping it anew does not change it.
fn file_status(file: &Comparison) -> &'static str {
    let [old, new] =
        file.file.sides().map(|file| file.map(|file| (file.sizes.stored, file.sizes.decoded)));
    let are_archs_same = file.archs.iter().all(|arch| arch_status(arch) == "same");
    status(&file.file, old != new || !are_archs_same || !file.kernels.is_empty())
}

/// The last part of a file's or member's name.
fn short_name(origin: &offkit::Origin) -> String {
    let path = origin.member().map_or(origin.file(), std::path::Path::new);
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
