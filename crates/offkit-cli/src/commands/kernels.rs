//! `offkit kernels`

use std::cmp::Reverse;
use std::io::{self, Write};

use anyhow::Result;
use offkit::Report;
use offkit::kernels::Kernel;
use regex_lite::Regex;
use serde::Serialize;

use crate::Status;
use crate::global::Global;
use crate::output::report::{self, OriginJson, RemarksJson};
use crate::output::{self, Table, csv_field};
use crate::selection::Selection;

#[derive(Debug, clap::Args)]
pub(crate) struct Kernels {
    #[command(flatten)]
    selection: Selection,
    /// Only the kernels whose mangled or demangled name matches
    #[arg(long, value_name = "REGEX")]
    name: Option<Regex>,
    /// Sort by this; numbers sort largest first [default: file order]
    #[arg(long, value_name = "KEY", ignore_case = true)]
    sort: Option<Key>,
    /// Only the first N kernels; without --sort, those with the most code
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print CSV in place of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Key {
    Name,
    Arch,
    #[value(aliases = ["code_size", "code", "size"])]
    CodeSize,
    #[value(aliases = ["regs", "vgprs"])]
    Registers,
    #[value(aliases = ["scalar_registers", "sgprs"])]
    ScalarRegisters,
    Shared,
    Stack,
    Spills,
}

/// The numeric columns: their table headings and CSV names.
const COLUMNS: [(&str, &str); 7] = [
    (">CODE", "code_size"),
    (">REGS", "registers"),
    (">SGPRS", "scalar_registers"),
    (">SHARED", "shared"),
    (">STACK", "stack"),
    (">SPILLS", "spills"),
    (">THREADS", "max_threads"),
];

fn cells(kernel: &Kernel) -> [String; 7] {
    let Kernel {
        code_size, registers, scalar_registers, shared, stack, spills, max_threads, ..
    } = *kernel;
    let wide = |value: Option<u32>| value.map(u64::from);
    [
        code_size,
        wide(registers),
        wide(scalar_registers),
        shared,
        wide(stack),
        wide(spills),
        wide(max_threads),
    ]
    .map(|value| value.map(|value| value.to_string()).unwrap_or_default())
}

impl Kernels {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.selection.paths.inputs()?, self.selection.options(global)?);
        let mut report = output::with_progress(&options, || offkit::kernels(&inputs, &options));
        let kernels = &mut report.items;
        if let Some(pattern) = &self.name {
            kernels.retain(|kernel| {
                pattern.is_match(&kernel.demangled) || pattern.is_match(&kernel.name)
            });
        }
        if let Some(key) = self.sort.or(self.top.map(|_| Key::CodeSize)) {
            sort(kernels, key);
        }
        kernels.truncate(self.top.unwrap_or(usize::MAX));

        if global.json {
            output::json(&KernelsJson::of(&report))?;
        } else if self.csv {
            write_csv(&report.items)?;
        } else if !report.items.is_empty() {
            write_table(&report.items)?;
        } else if report.problems.is_empty() && report.notes.is_empty() {
            output::note("no kernels; `--kind ptx` lists those that exist only as PTX");
        }
        let status = report::tell(&report);
        // Freeing every kernel one by one would take a tenth of the run.
        std::mem::forget(report);
        Ok(status)
    }
}

fn sort(kernels: &mut [Kernel], key: Key) {
    match key {
        Key::Name => kernels.sort_by(|a, b| a.demangled.cmp(&b.demangled)),
        Key::Arch => kernels.sort_by_key(|kernel| kernel.image.target),
        Key::CodeSize => kernels.sort_by_key(|kernel| Reverse(kernel.code_size)),
        Key::Registers => kernels.sort_by_key(|kernel| Reverse(kernel.registers)),
        Key::ScalarRegisters => kernels.sort_by_key(|kernel| Reverse(kernel.scalar_registers)),
        Key::Shared => kernels.sort_by_key(|kernel| Reverse(kernel.shared)),
        Key::Stack => kernels.sort_by_key(|kernel| Reverse(kernel.stack)),
        Key::Spills => kernels.sort_by_key(|kernel| Reverse(kernel.spills)),
    }
}

fn write_table(kernels: &[Kernel]) -> io::Result<()> {
    let is_one_file = kernels.iter().all(|kernel| kernel.image.origin == kernels[0].image.origin);
    let mut table = Table::new(
        ["FILE", "ARCH"].into_iter().chain(COLUMNS.map(|(heading, _)| heading)).chain(["KERNEL"]),
    );
    for kernel in kernels {
        let origin = &kernel.image.origin;
        let file = if is_one_file {
            "".into()
        } else {
            origin.member().map_or(origin.file().to_string_lossy(), Into::into)
        };
        let cells = cells(kernel);
        let place = [&*file, kernel.image.arch.as_deref().unwrap_or("-")];
        table.row(
            place.into_iter().chain(cells.iter().map(String::as_str)).chain([&*kernel.demangled]),
        );
    }
    let mut out = output::stdout();
    table.write(&mut out)?;
    out.flush()
}

fn write_csv(kernels: &[Kernel]) -> io::Result<()> {
    let mut out = output::stdout();
    writeln!(
        out,
        "file,member,module,arch,name,demangled,{},params",
        COLUMNS.map(|(_, name)| name).join(",")
    )?;
    for kernel in kernels {
        let image = &kernel.image;
        let params: Vec<_> = kernel
            .params
            .iter()
            .flatten()
            .map(|param| format!("{}:{}", param.offset, param.size))
            .collect();
        writeln!(
            out,
            "{},{},{},{},{},{},{},{}",
            csv_field(&image.origin.file().to_string_lossy()),
            csv_field(image.origin.member().unwrap_or_default()),
            image.module,
            csv_field(image.arch.as_deref().unwrap_or_default()),
            csv_field(&kernel.name),
            csv_field(&kernel.demangled),
            cells(kernel).join(","),
            params.join(" "),
        )?;
    }
    out.flush()
}

#[derive(Serialize)]
struct KernelsJson<'a> {
    kernels: Vec<KernelJson<'a>>,
    #[serde(flatten)]
    remarks: RemarksJson<'a>,
}

#[derive(Serialize)]
struct KernelJson<'a> {
    #[serde(flatten)]
    origin: OriginJson<'a>,
    section: Option<&'a str>,
    module: usize,
    arch: Option<&'a str>,
    name: &'a str,
    demangled: &'a str,
    code_size: Option<u64>,
    registers: Option<u32>,
    scalar_registers: Option<u32>,
    shared: Option<u64>,
    stack: Option<u32>,
    spills: Option<u32>,
    max_threads: Option<u32>,
    params: Option<Vec<ParamJson>>,
}

#[derive(Serialize)]
struct ParamJson {
    offset: u32,
    size: u32,
}

impl<'a> KernelsJson<'a> {
    fn of(report: &'a Report<Kernel>) -> Self {
        let row = |kernel: &'a Kernel| KernelJson {
            origin: (&kernel.image.origin).into(),
            section: kernel.image.section.as_deref(),
            module: kernel.image.module,
            arch: kernel.image.arch.as_deref(),
            name: &kernel.name,
            demangled: &kernel.demangled,
            code_size: kernel.code_size,
            registers: kernel.registers,
            scalar_registers: kernel.scalar_registers,
            shared: kernel.shared,
            stack: kernel.stack,
            spills: kernel.spills,
            max_threads: kernel.max_threads,
            params: kernel.params.as_ref().map(|params| {
                params
                    .iter()
                    .map(|param| ParamJson { offset: param.offset, size: param.size })
                    .collect()
            }),
        };
        Self { kernels: report.items.iter().map(row).collect(), remarks: report.into() }
    }
}
