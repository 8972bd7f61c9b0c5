//! The details below the summary.

use std::cmp::Reverse;
use std::io::{self, Write};

use offkit::Kind;
use offkit::diff::{Comparison, Pair};
use offkit::kernels::Kernel;

use super::summary::size_change;
use super::{FIGURES, arch_status, file_status, short_name};
use crate::output::{Table, human_size};

pub(super) fn write(
    out: &mut impl Write,
    files: &[Comparison],
    kernels: &[&Pair<Kernel>],
    top: usize,
) -> io::Result<()> {
    let is_one_library = files.iter().filter(|file| !file.archs.is_empty()).count() == 1;
    let library = |origin: &_| if is_one_library { String::new() } else { short_name(origin) };
    let mut section = Section { out, top };

    for (title, wanted) in
        [("Changed kernels", "changed"), ("Lost kernels", "lost"), ("Gained kernels", "gained")]
    {
        let figures = FIGURES.iter().map(|figure| figure.heading);
        let headings = figures.chain(["PARAMS", "ARCH", "FILE", "KERNEL"]);
        let kernels = kernels.iter().filter(|pair| super::status(pair, true) == wanted);
        section.write(title, headings, kernels.collect(), |pair| {
            let Kernel { image, demangled, .. } = pair.latest();
            let arch = arch_name(image.arch.as_deref(), image.kind);
            let are_params_changed =
                matches!(pair, Pair::Both(old, new) if old.params != new.params);
            let params = if are_params_changed { "changed" } else { "" }.to_owned();
            let figures = FIGURES.iter().map(|figure| figure_change(figure.sides(pair), pair));
            figures.chain([params, arch, library(&image.origin), demangled.to_string()]).collect()
        })?;
    }

    let matched = files.iter().filter(|file| matches!(file.file, Pair::Both(..)));
    let archs = matched.flat_map(|file| file.archs.iter().map(move |arch| (file, arch)));
    let mut archs: Vec<_> = archs.filter(|(_, arch)| arch_status(arch) != "same").collect();
    archs
        .sort_by_key(|(_, arch)| (matches!(arch, Pair::Both(..)), matches!(arch, Pair::Gained(_))));
    let headings = ["CHANGE", "ARCH", ">KERNELS", "STORED", "FILE"];
    section.write("Architectures", headings, archs, |(file, arch)| {
        vec![
            arch_status(arch).to_owned(),
            arch.latest().to_string(),
            figure_change(arch.sides().map(|arch| arch.map(|arch| arch.kernels as u64)), arch),
            sizes(arch.sides().map(|arch| arch.map(|arch| arch.sizes.stored))),
            library(&file.file.latest().origin),
        ]
    })?;

    let stored =
        |file: &Comparison| file.file.sides().map(|file| file.map(|file| file.sizes.stored));
    let mut changed: Vec<_> = files.iter().filter(|file| file_status(file) != "same").collect();
    changed.sort_by_key(|file| {
        let [old, new] = stored(file).map(Option::unwrap_or_default);
        Reverse(old.abs_diff(new))
    });
    section.write("Files", ["CHANGE", "STORED", "FILE"], changed, |file| {
        let origin = &file.file.latest().origin;
        let name = origin.member().map_or_else(|| origin.to_string(), str::to_owned);
        vec![file_status(file).to_owned(), sizes(stored(file)), name]
    })
}

struct Section<'a, W> {
    out: &'a mut W,
    top: usize,
}

impl<W: Write> Section<'_, W> {
    /// Writes a table of the first `items`, if there are any.
    fn write<T>(
        &mut self,
        title: &str,
        headings: impl IntoIterator<Item = &'static str>,
        items: Vec<T>,
        cells: impl Fn(T) -> Vec<String>,
    ) -> io::Result<()> {
        match items.len() {
            0 => return Ok(()),
            all if all > self.top => {
                writeln!(self.out, "\n{title}: {} of {all} (--top 0 shows all)", self.top)?
            }
            _ => writeln!(self.out, "\n{title}")?,
        }
        let mut table = Table::new(headings);
        items.into_iter().take(self.top).for_each(|item| table.row(cells(item)));
        table.write(self.out)
    }
}

/// Machine code goes by its architecture alone.
pub(super) fn arch_name(arch: Option<&str>, kind: Kind) -> String {
    match (arch, kind) {
        (Some(arch), Kind::Cubin | Kind::CodeObject) => arch.to_owned(),
        (Some(arch), _) => format!("{arch} {kind}"),
        (None, _) => kind.to_string(),
    }
}

fn figure_change<T>(sides: [Option<u64>; 2], pair: &Pair<T>) -> String {
    let text = |side: Option<u64>| side.map_or_else(|| "?".to_owned(), |value| value.to_string());
    match sides {
        [old, new] if old != new && matches!(pair, Pair::Both(..)) => {
            format!("{} → {}", text(old), text(new))
        }
        [old, new] => old.or(new).map(|value| value.to_string()).unwrap_or_default(),
    }
}

fn sizes([old, new]: [Option<u64>; 2]) -> String {
    match old.zip(new) {
        Some((old, new)) => size_change(old, new),
        None => old.or(new).map(human_size).unwrap_or_default(),
    }
}
