//! From inputs to the files in them, through folders, zips and archives.

mod folder;
mod label;
mod unit;
pub(crate) mod zip;

use std::cmp::Reverse;
use std::sync::atomic::AtomicBool;

pub(crate) use folder::identity;
use offkit_core::{Error, wire};
use offkit_host::Archive;
use rayon::prelude::*;
pub(crate) use unit::{Reach, Unit, share};

use self::label::Labels;
use crate::context::Context;
use crate::fs::InputFile;
use crate::input::Source;
use crate::{Input, Note, NoteKind, Origin, Problem, ProblemKind, Report, survey};

/// What a walk comes to.
pub(crate) enum Stop<'a> {
    /// A file that may hold device code.
    File(&'a Unit<'a>),
    /// A file of another format.
    Other { origin: &'a Origin, size: u64, zipped_size: Option<u64> },
    /// The bytes of a zip or an archive that lie outside its members.
    Framing { origin: &'a Origin, size: u64, zipped_size: Option<u64> },
}

/// Calls `visit`, in parallel, on each file that may hold device code.
pub(crate) fn files<T: Send>(
    context: &Context<'_>,
    inputs: &[Input<'_>],
    visit: impl Fn(&Unit<'_>) -> Report<T> + Sync,
) -> Report<T> {
    everything(context, inputs, |stop| match stop {
        Stop::File(unit) => visit(unit),
        Stop::Other { .. } | Stop::Framing { .. } => Report::default(),
    })
}

/// Calls `visit`, in parallel, on stops that together cover every byte of the inputs.
pub(crate) fn everything<T: Send>(
    context: &Context<'_>,
    inputs: &[Input<'_>],
    visit: impl Fn(Stop<'_>) -> Report<T> + Sync,
) -> Report<T> {
    let folder::Expansion { files, problems, repeats, .. } = folder::Expansion::of(inputs);
    let walker = Walker { context, visit: &visit, is_single_file: files.len() == 1 };
    let mut labels = Labels::default();
    let files: Vec<_> = files.iter().map(|file| (file, labels.of_file(&file.path))).collect();
    let has_code: Vec<_> = inputs.iter().map(|_| AtomicBool::new(false)).collect();
    let reports = largest_first(
        &files,
        |(file, _)| file.size,
        |(file, label)| walker.file(file, label, &has_code[file.input]),
    );

    let mut is_explained: Vec<_> = has_code.into_iter().map(AtomicBool::into_inner).collect();
    repeats.into_iter().for_each(|input| is_explained[input] = true);
    let mut report = Report::default();
    let found = files.iter().map(|(file, _)| file.input).zip(reports);
    for (input, found) in problems
        .into_iter()
        .map(|(input, problem)| (input, Report::of_problem(problem)))
        .chain(found)
    {
        is_explained[input] |= !found.problems.is_empty() || !found.notes.is_empty();
        report.append(found);
    }
    let barren = inputs.iter().zip(is_explained).filter(|&(_, is_explained)| !is_explained);
    report.notes.extend(barren.map(|(input, _)| Note {
        origin: Origin::of_file(&input.path),
        kind: NoteKind::NoDeviceCode,
    }));
    report
}

/// Maps `items` in parallel and keeps their order. Starting on the largest keeps all cores busy
/// to the end.
pub(crate) fn largest_first<I: Sync, T: Send>(
    items: &[I],
    size: impl Fn(&I) -> u64,
    work: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    if let [item] = items {
        return vec![work(item)];
    }
    let mut queue: Vec<_> = items.iter().enumerate().collect();
    queue.sort_by_key(|(_, item)| Reverse(size(item)));
    let mut done: Vec<_> =
        queue.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, value)| value).collect()
}

/// Whether a file that starts like this has members.
pub(crate) fn has_members(start: &[u8]) -> bool {
    zip::sniff(start) || Archive::sniff(start)
}

struct Walker<'a, T> {
    context: &'a Context<'a>,
    visit: &'a (dyn Fn(Stop<'_>) -> Report<T> + Sync),
    is_single_file: bool,
}

impl<T: Send> Walker<'_, T> {
    fn file(&self, file: &folder::File<'_>, label: &str, has_code: &AtomicBool) -> Report<T> {
        let origin = Origin::of_file(&file.path);
        let opened = match file.source {
            Source::Bytes(_) => None,
            _ => match InputFile::open(&file.path) {
                Ok(opened) => Some(opened),
                Err(error) => {
                    return Report::of_problem(Problem::new(
                        &origin,
                        ProblemKind::Unreadable,
                        error,
                    ));
                }
            },
        };
        let whole = opened.as_deref().unwrap_or_default();
        let (data, base, reach) = match file.source {
            Source::Bytes(bytes) => (bytes.0, 0, Reach::Named),
            Source::Path if file.is_named => (whole, 0, Reach::Named),
            Source::Path => (whole, 0, Reach::Found),
            Source::Range { offset, size } => {
                let size = size.unwrap_or(wire::tail(whole, offset).len().max(1) as u64);
                match wire::bytes(whole, offset, size, "the range of the URI") {
                    Ok(data) => (data, offset, Reach::Range),
                    Err(error) => return Report::of_problem(Problem::of_error(&origin, error)),
                }
            }
        };
        self.unit(&Unit {
            context: self.context,
            origin,
            label: label.to_owned(),
            data,
            base,
            backing: opened.as_ref(),
            reach,
            is_on_disk: opened.is_some() && file.path.as_os_str() != "-",
            is_wanted: file.is_named
                || self.context.options.wants_member(&file.path.to_string_lossy()),
            zipped_size: None,
            marks: &[],
            depth: 0,
            allowance: self.context.options.limits.max_expanded,
            has_code,
        })
    }

    fn unit(&self, unit: &Unit<'_>) -> Report<T> {
        if unit.reach != Reach::Range && has_members(unit.data) {
            return match unit.check_depth(unit.depth) {
                Err(error) => Report::of_problem(unit.problem(error)),
                Ok(()) if zip::sniff(unit.data) => self.zip(unit),
                Ok(()) => self.archive(unit),
            };
        }
        let is_recognized = unit.reach == Reach::Range || survey::sniff(unit.data, unit.reach);
        if !unit.is_wanted {
            Report::default()
        } else if is_recognized && !unit.data.is_empty() {
            (self.visit)(Stop::File(unit))
        } else if unit.reach == Reach::Found {
            self.other(&unit.origin, unit.data.len() as u64, unit.zipped_size)
        } else {
            let cause = match unit.data {
                [] => "the file is empty",
                _ => "unknown format: not a host file, archive, zip, GPU container or GPU image",
            };
            Report::of_problem(Problem::new(&unit.origin, ProblemKind::Foreign, cause))
        }
    }

    fn other(&self, origin: &Origin, size: u64, zipped_size: Option<u64>) -> Report<T> {
        (self.visit)(Stop::Other { origin, size, zipped_size })
    }

    fn framing(&self, unit: &Unit<'_>, size: usize, zipped_size: Option<u64>) -> Report<T> {
        (self.visit)(Stop::Framing { origin: &unit.origin, size: size as u64, zipped_size })
    }

    /// Labels for the members of `unit`. The name of the only input would add nothing to them.
    fn member_labels(&self, unit: &Unit<'_>) -> Labels {
        Labels::within(Some(unit.label.as_str()).filter(|_| unit.depth > 0 || !self.is_single_file))
    }

    fn archive(&self, unit: &Unit<'_>) -> Report<T> {
        let (mut members, mut labels) = (Vec::new(), self.member_labels(unit));
        let listed = Archive::parse(unit.data).and_then(|archive| {
            archive.members().try_for_each(|member| {
                let member = member?;
                unit.release(member.data);
                let name = String::from_utf8_lossy(member.name);
                let base = unit.base + member.offset;
                let zipped_size =
                    unit.zipped_share(member.offset..member.offset + member.data.len() as u64);
                members.push(Unit {
                    base,
                    zipped_size,
                    ..unit.member(&name, labels.of_member(&name), member.data)
                });
                Ok(())
            })
        });

        let mut report = Report::concat(largest_first(
            &members,
            |member| member.data.len() as u64,
            |member| self.unit(member),
        ));
        report.problems.extend(listed.err().map(|error| unit.problem(error)));
        let framing =
            unit.data.len() - members.iter().map(|member| member.data.len()).sum::<usize>();
        let zipped = unit.zipped_size.map(|zipped| {
            zipped - members.iter().filter_map(|member| member.zipped_size).sum::<u64>()
        });
        report.append(self.framing(unit, framing, zipped));
        report
    }

    fn zip(&self, unit: &Unit<'_>) -> Report<T> {
        let (members, damage) = zip::members(unit.data, |part| unit.release(part));
        let mut labels = self.member_labels(unit);
        let members: Vec<_> =
            members.iter().map(|member| (member, labels.of_member(&member.name))).collect();
        let reports = largest_first(
            &members,
            |(member, _)| member.size,
            |(member, label)| self.zip_member(unit, member, label.clone()),
        );

        let mut report = Report::concat(reports);
        report.problems.extend(damage.into_iter().map(|error| unit.problem(error)));
        let stored = members.iter().map(|(member, _)| member.stored);
        let framing = unit.data.len() - stored.clone().map(<[u8]>::len).sum::<usize>();
        let zipped = unit.zipped_size.unwrap_or(unit.data.len() as u64)
            - stored.map(|stored| unit.zipped_member_size(stored)).sum::<u64>();
        report.append(self.framing(unit, framing, Some(zipped)));
        report
    }

    fn zip_member(&self, zip: &Unit<'_>, member: &zip::Member<'_>, label: String) -> Report<T> {
        let unit = zip.zip_member(member, label);
        let problem = |error: Error| Report::of_problem(Problem::of_error(&unit.origin, error));
        let start = member.start();
        zip.release(wire::head(member.stored, 1 << 20));
        match start {
            Ok(start)
                if has_members(&start)
                    || (unit.is_wanted && survey::sniff(&start, Reach::Found)) => {}
            _ if !unit.is_wanted => return Report::default(),
            Ok(_) => return self.other(&unit.origin, member.size, unit.zipped_size),
            Err(error) => return problem(error),
        }

        if member.is_stored() {
            let checked = if self.context.checks_stored_members {
                member.check_stored(|part| zip.release(part))
            } else {
                Ok(())
            };
            return checked.map_or_else(problem, |()| self.unit(&unit));
        }
        let progress = &self.context.options.progress;
        progress.expect(member.stored.len());
        let consumed = |part: &[u8]| {
            progress.advance(part.len());
            zip.release(part);
        };
        let mut marks = Vec::new();
        let wanted_marks = self.context.weighs_members.then_some(&mut marks);
        match member.inflate(unit.allowance, wanted_marks, consumed) {
            Ok(file) => {
                self.unit(&Unit { data: &file, backing: Some(&file), marks: &marks, ..unit })
            }
            Err(error) => match error.downcast::<Error>() {
                Ok(error) => problem(error),
                Err(error) => {
                    let message = format!("cannot unpack it to a temporary file: {error}");
                    Report::of_problem(Problem::new(&unit.origin, ProblemKind::Unreadable, message))
                }
            },
        }
    }
}
