//! `offkit kernels` agrees with the vendors' tools on every kernel of two real libraries.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Check, Library};
use crate::measure::{self, mebibytes};
use crate::{peers, workspace};

const MAX_RESIDENT: u64 = 256 << 20;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Kernel {
    name: String,
    arch: String,
    registers: Option<u64>,
    scalar_registers: Option<u64>,
    shared: Option<u64>,
    stack: Option<u64>,
    spills: Option<u64>,
}

#[derive(Debug, Deserialize)]
struct Listing {
    kernels: Vec<Kernel>,
}

pub(super) fn check_for(library: &Library) -> Option<Check> {
    match library.name.as_str() {
        "cublas" => Some(against_cuobjdump),
        "rocrand" => Some(against_readelf),
        _ => None,
    }
}

fn against_cuobjdump(offkit: &Path, library: &Library) -> Result<String> {
    let (mut ours, peak) = list(offkit, library)?;
    // cuobjdump does not tell spills.
    ours.iter_mut().for_each(|kernel| kernel.spills = None);
    let text = workspace::output(peers::cuda("cuobjdump")?.arg("-res-usage").arg(library.path()?))?;
    let count = compare(ours, parse_resource_usage(&text))?;
    Ok(format!("kernels: all {count} as in cuobjdump, in {peak}"))
}

fn against_readelf(offkit: &Path, library: &Library) -> Result<String> {
    let (ours, peak) = list(offkit, library)?;
    let folder = peers::scratch()?;
    peers::link(&library.path()?, &folder.path().join("input"))?;
    let mut objdump = peers::llvm("llvm-objdump", 22)?;
    workspace::output(objdump.args(["--offloading", "input"]).current_dir(&folder))?;

    let mut theirs = Vec::new();
    for path in peers::files_in(folder.path())? {
        if let Some((_, arch)) = path.to_string_lossy().split_once("amdhsa--") {
            let notes = workspace::output(peers::llvm("llvm-readelf", 22)?.arg("-n").arg(&path))?;
            theirs.extend(parse_notes(&notes, arch)?);
        }
    }
    Ok(format!("kernels: all {} as in llvm-readelf, in {peak}", compare(ours, theirs)?))
}

/// Our kernels, and the memory that listing them took.
fn list(offkit: &Path, library: &Library) -> Result<(Vec<Kernel>, String)> {
    let run = measure::run(Command::new(offkit).args(["kernels", "--json"]).arg(library.path()?))?;
    let Listing { kernels } = serde_json::from_str(&run.stdout)?;
    if let Some(expected) = library.kernels {
        ensure!(kernels.len() == expected, "found {} kernels, not {expected}", kernels.len());
    }
    let peak = mebibytes(run.usage.peak);
    ensure!(run.usage.peak < MAX_RESIDENT, "`kernels` took {peak}");
    Ok((kernels, peak))
}

fn compare(mut ours: Vec<Kernel>, mut theirs: Vec<Kernel>) -> Result<usize> {
    ensure!(!theirs.is_empty(), "the peer lists no kernels");
    ours.sort();
    theirs.sort();
    for (ours, theirs) in ours.iter().zip(&theirs) {
        ensure!(ours == theirs, "offkit has {ours:?}, where the peer has {theirs:?}");
    }
    let (count, expected) = (ours.len(), theirs.len());
    ensure!(count == expected, "offkit has {count} kernels, and the peer {expected}");
    Ok(count)
}

/// Reads `Function NAME:` and the line of `KEY:VALUE` below it, for each `arch = ARCH`.
fn parse_resource_usage(text: &str) -> Vec<Kernel> {
    let (mut kernels, mut arch) = (Vec::new(), "");
    let mut lines = text.lines().map(str::trim);
    while let Some(line) = lines.next() {
        arch = line.strip_prefix("arch = ").unwrap_or(arch);
        let Some(name) = line.strip_prefix("Function ") else { continue };
        let fields = lines.next().unwrap_or_default().split(' ');
        let fields: BTreeMap<_, _> = fields.filter_map(|field| field.split_once(':')).collect();
        let number = |key| fields.get(key)?.parse().ok();
        // Only a kernel has a bank for its parameters.
        if fields.contains_key("CONSTANT[0]") {
            kernels.push(Kernel {
                name: name.trim_end_matches(':').to_owned(),
                arch: arch.to_owned(),
                registers: number("REG"),
                scalar_registers: None,
                shared: number("SHARED"),
                stack: number("STACK"),
                spills: None,
            });
        }
    }
    kernels
}

/// Reads the items of `amdhsa.kernels`, whose own keys stand four columns deep.
fn parse_notes(yaml: &str, arch: &str) -> Result<Vec<Kernel>> {
    let kernel = |item: &str| {
        let lines = item.lines().map(|line| line.strip_prefix("    .").unwrap_or(line));
        let fields: BTreeMap<_, _> = lines.filter_map(|line| line.split_once(':')).collect();
        let number = |key| fields.get(key)?.trim().parse::<u64>().ok();
        let spills = number("vgpr_spill_count").zip(number("sgpr_spill_count"));
        Ok(Kernel {
            name: fields.get("name").context("a kernel has no name")?.trim().to_owned(),
            arch: arch.to_owned(),
            registers: number("vgpr_count"),
            scalar_registers: number("sgpr_count"),
            shared: number("group_segment_fixed_size"),
            stack: number("private_segment_fixed_size"),
            spills: spills.map(|(vector, scalar)| vector + scalar),
        })
    };
    yaml.split("\n  - .").skip(1).map(kernel).collect()
}
