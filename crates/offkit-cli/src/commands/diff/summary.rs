//! The opening of a diff, which fits one screen however much has changed.

use std::collections::HashSet;
use std::io::{self, Write};

use offkit::diff::{Comparison, Pair};
use offkit::kernels::Kernel;
use offkit::size::Sizes;

use super::{FIGURES, arch_status, file_status, short_name, status};
use crate::output::{human_size, printable};

/// The most characters of a list that a line shows.
const LIST_WIDTH: usize = 54;

pub(super) fn write(
    out: &mut impl Write,
    files: &[Comparison],
    kernels: &[&Pair<Kernel>],
) -> io::Result<()> {
    let mut lines = sizes(files);
    lines.extend(libraries(files));
    lines.extend(archs(files));
    lines.extend(kernel_changes(files, kernels));
    writeln!(out)?;
    lines.iter().try_for_each(|(name, text)| writeln!(out, "{name:<15}{}", printable(text)))
}

type Line = (String, String);

fn line(name: &str, text: String) -> Line {
    (name.to_owned(), text)
}

fn sizes(files: &[Comparison]) -> Vec<Line> {
    let [old, new] = [0, 1].map(|side| {
        let files = files.iter().filter_map(|file| file.file.sides()[side]);
        files.map(|file| file.sizes).sum::<Sizes>()
    });
    let zipped = old.zipped.and(new.zipped).map(|_| offkit::diff::sizes_on_disk(files));
    let sizes = [("Stored", [old.stored, new.stored]), ("Decoded", [old.decoded, new.decoded])];
    let sizes = zipped.map(|zipped| ("Zipped", zipped)).into_iter().chain(sizes);
    sizes.map(|(name, [old, new])| line(name, size_change(old, new))).collect()
}

pub(super) fn size_change(old: u64, new: u64) -> String {
    let percent = 100.0 * (new as f64 - old as f64) / old as f64;
    match (human_size(old), human_size(new)) {
        (size, _) if old == new => size,
        (before, after) if old == 0 => format!("{before} → {after}"),
        (before, after) => format!("{before} → {after} ({percent:+.1}%)"),
    }
}

fn libraries(files: &[Comparison]) -> Vec<Line> {
    let libraries: Vec<_> = files.iter().filter(|file| !file.archs.is_empty()).collect();
    let names = |wanted| {
        let files = libraries.iter().filter(|file| file_status(file) == wanted);
        files.map(|file| short_name(&file.file.latest().origin)).collect()
    };
    let mut lines = vec![line("GPU files", tally(libraries.iter().map(|file| file_status(file))))];
    lines.extend(["lost", "gained"].into_iter().filter_map(|status| list(status, names(status))));
    lines
}

fn archs(files: &[Comparison]) -> Vec<Line> {
    let matched = files.iter().filter(|file| matches!(file.file, Pair::Both(..)));
    let archs: Vec<_> = matched.flat_map(|file| &file.archs).collect();
    let names = |wanted| {
        let mut seen = HashSet::new();
        let archs = archs.iter().filter(|arch| arch_status(arch) == wanted);
        let names = archs.map(|arch| {
            super::tables::arch_name(arch.latest().name.as_deref(), arch.latest().kind)
        });
        names.filter(|name| seen.insert(name.clone())).collect()
    };
    let counts = tally(archs.iter().map(|arch| arch_status(arch)));
    let mut lines = vec![line("Architectures", format!("{counts}, over the files of both builds"))];
    lines.extend(["lost", "gained"].into_iter().filter_map(|status| list(status, names(status))));
    lines
}

fn kernel_changes(files: &[Comparison], kernels: &[&Pair<Kernel>]) -> Vec<Line> {
    let unchanged = files.iter().map(|file| file.unchanged_kernels).sum();
    if kernels.is_empty() {
        return vec![line("Kernels", format!("no changes among {unchanged}"))];
    }
    let statuses = kernels.iter().map(|pair| status(pair, true));
    let counts = tally(statuses.chain(std::iter::repeat_n("same", unchanged)));
    let mut lines = vec![line("Kernels", counts)];
    for figure in &FIGURES {
        let count =
            |sign| kernels.iter().filter(|pair| figure.growth(pair).signum() == sign).count();
        let (up, down) = (count(1), count(-1));
        if up + down > 0 {
            let name = format!("  {}", figure.heading[1..].to_ascii_lowercase());
            lines.push((name, format!("up in {up}, down in {down}")));
        }
    }
    lines
}

/// Such as `2 changed, 1 lost`.
fn tally(statuses: impl Iterator<Item = &'static str> + Clone) -> String {
    let count = |wanted| (statuses.clone().filter(|&status| status == wanted).count(), wanted);
    let counts = ["changed", "lost", "gained", "same"].map(count).into_iter();
    let counts: Vec<_> = counts
        .filter(|&(count, _)| count > 0)
        .map(|(count, status)| format!("{count} {status}"))
        .collect();
    if counts.is_empty() { "none".to_owned() } else { counts.join(", ") }
}

fn list(status: &str, names: Vec<String>) -> Option<Line> {
    let mut text: String = names.first()?.chars().take(LIST_WIDTH).collect();
    for (position, name) in names.iter().enumerate().skip(1) {
        if text.len() + name.len() + 2 > LIST_WIDTH {
            text += &format!(", {} more", names.len() - position);
            break;
        }
        text += &format!(", {name}");
    }
    Some((format!("  {status}"), text))
}
