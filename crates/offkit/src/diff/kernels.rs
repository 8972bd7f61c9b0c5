//! Matching the kernels of one architecture across two builds.

use std::collections::{BTreeMap, HashMap};

use super::Pair;
use crate::kernels::Kernel;
use crate::names::stable_kernel_name;

/// Adds the kernels that differ to `changes`, in the order of their names, and counts the others.
pub(super) fn compare(
    old: Vec<Kernel>,
    new: Vec<Kernel>,
    changes: &mut Vec<Pair<Kernel>>,
) -> usize {
    let mut namesakes = BTreeMap::<String, [Vec<Kernel>; 2]>::new();
    for (side, kernels) in [old, new].into_iter().enumerate() {
        for kernel in kernels {
            let name = stable_kernel_name(&kernel.demangled).into_owned();
            namesakes.entry(name).or_default()[side].push(kernel);
        }
    }

    let mut unchanged = 0;
    for [mut old, mut new] in namesakes.into_values() {
        if old.len() > 1 || new.len() > 1 {
            unchanged += remove_twins(&mut old, &mut new);
        }
        let (mut old, mut new) = (old.into_iter(), new.into_iter());
        while let Some(pair) = Pair::of(old.next(), new.next()) {
            match &pair {
                Pair::Both(old, new) if !differ(old, new) => unchanged += 1,
                _ => changes.push(pair),
            }
        }
    }
    unchanged
}

/// Several modules can define kernels of one name, and may be linked in any order. This
/// removes and counts the pairs that have equal figures.
fn remove_twins(old: &mut Vec<Kernel>, new: &mut Vec<Kernel>) -> usize {
    let mut counts = HashMap::<_, [usize; 2]>::new();
    for (side, kernels) in [&*old, &*new].into_iter().enumerate() {
        kernels.iter().for_each(|kernel| counts.entry(identity(kernel)).or_default()[side] += 1);
    }
    let twins = counts.values().map(|&[old, new]| old.min(new)).sum();
    for (other_side, kernels) in [(1, old), (0, new)] {
        let mut left = counts.clone();
        kernels.retain(|kernel| {
            let twins = &mut left.entry(identity(kernel)).or_default()[other_side];
            twins.checked_sub(1).map(|rest| *twins = rest).is_none()
        });
    }
    twins
}

fn figures(kernel: &Kernel) -> [Option<u64>; 7] {
    let wide = |value: Option<u32>| value.map(u64::from);
    [
        kernel.code_size,
        kernel.shared,
        wide(kernel.registers),
        wide(kernel.scalar_registers),
        wide(kernel.stack),
        wide(kernel.spills),
        wide(kernel.max_threads),
    ]
}

fn identity(kernel: &Kernel) -> ([Option<u64>; 7], Vec<(u32, u32)>) {
    let params = kernel.params.iter().flatten().map(|param| (param.offset, param.size));
    (figures(kernel), params.collect())
}

fn differ(old: &Kernel, new: &Kernel) -> bool {
    // Only some toolkits tell spills, so their becoming known or unknown is no change.
    let spills = old.spills.and(new.spills).map_or(old.spills, |_| new.spills);
    identity(old) != identity(&Kernel { spills, ..new.clone() })
}
