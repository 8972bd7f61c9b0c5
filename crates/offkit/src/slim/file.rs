//! The changes to one host file or bare container.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use offkit_core::wire::refusal;
use offkit_host::Host;
use offkit_host::search::Recognizer;
use offload_bundle::Stored;

use super::choose::{Choice, Exemption, choose};
use super::compact::{self, Compacted, Refusal};
use super::read_back::Expectation;
use super::rewrite::{Request, Rewritten};
use super::splice::{Edit, Splice};
use super::{Saving, Settings};
use crate::check::Judge;
use crate::survey::{Held, Module, Survey};
use crate::walk::{Reach, Unit, largest_first};
use crate::{Driver, Problem, Report, Vendor};

pub(super) const NOT_LINKED: &str = "not compacted: only a linked ELF file can be";

/// The changes to a file, and what is to be found once they are made.
pub(super) struct Changes<'a> {
    pub(super) edits: Vec<Edit<'a>>,
    pub(super) expectation: Expectation<'a>,
}

/// What becomes of a module.
enum Fate<'a> {
    Rewritten {
        module: Rewritten<'a>,
        is_served: bool,
    },
    /// It has nothing to lose.
    Slim,
    Exempt(Exemption),
    Failed(Problem),
}

/// Plans the slimming of `unit`. There are no changes if it is to be copied.
pub(super) fn plan<'a>(
    unit: &Unit<'a>,
    settings: &Settings,
) -> io::Result<(Option<Changes<'a>>, Report<Saving>)> {
    let survey = Survey::of(unit);
    let mut report = survey.report(unit);
    if survey.modules.is_empty() && survey.empty.is_empty() {
        return Ok((None, report));
    }
    let (judge, problems) = Judge::new(unit, &survey, &settings.machines);
    report.problems.extend(problems);
    let fates = largest_first(
        &survey.modules,
        |_| 0,
        |module| fate(unit, &survey, module, &judge, settings),
    );

    let mut saving = Saving::new(&unit.origin, unit.data.len() as u64);
    describe(&mut saving, &survey, &fates);
    let (mut rewritten, mut kept) = (Vec::new(), Vec::new());
    for (module, fate) in survey.modules.iter().zip(fates) {
        kept.push(match fate {
            Fate::Rewritten { module: new, .. } => {
                rewritten.push((span(&module.range), new.bytes));
                Some(new.kept)
            }
            Fate::Failed(problem) => {
                report.problems.push(problem);
                None
            }
            Fate::Slim | Fate::Exempt(_) => None,
        });
    }

    let is_bare = Held::sniff(unit.data) && survey.problems.is_empty();
    let compacted = if settings.compact && !is_bare {
        compacted(unit, &survey, &rewritten, settings, &mut saving)?
    } else {
        None
    };
    let is_moved = is_bare || compacted.is_some();
    let edits =
        if is_bare { shortened(unit.data, rewritten) } else { merged(rewritten, compacted) };
    for (old, new) in &edits {
        saving.after.size = saving.after.size + new.len() - (old.end - old.start);
    }
    if !edits.is_empty() && Host::parse(unit.data).is_ok_and(|host| host.is_signed()) {
        saving.warnings.push("its Authenticode signature is no longer valid".to_owned());
    }
    report.items.push(saving);
    let expectation = Expectation {
        unit: unit.clone(),
        survey,
        kept,
        gpus: settings.machines.gpus().to_vec(),
        is_moved,
    };
    Ok(((!edits.is_empty()).then_some(Changes { edits, expectation }), report))
}

fn fate<'a>(
    unit: &Unit<'a>,
    survey: &Survey<'a>,
    module: &Module<'a>,
    judge: &Judge<'_, '_>,
    settings: &Settings,
) -> Fate<'a> {
    let Choice { keep, is_served } = match choose(module, judge, settings) {
        // What a search finds behind damage may be a part of the damaged container.
        Ok(_) if !module.is_in_usual_place && !survey.problems.is_empty() => {
            return Fate::Exempt(Exemption::Intricate);
        }
        Ok(choice) => choice,
        Err(exemption) => return Fate::Exempt(exemption),
    };
    let drops = keep.contains(&false);
    let request = Request { input: unit.data, keep: &keep, compress: settings.compress };
    let rewritten = unit.context.with_workspace(|workspace| match &module.held {
        Held::Nvidia(cubin::Container::Fatbin(fatbin)) if drops || settings.compress => {
            request.fatbin(*fatbin, &mut workspace.decoder).map(Some)
        }
        Held::Amd(Stored::Plain(bundle)) if drops || settings.compress => {
            request.bundle(*bundle).map(Some)
        }
        Held::Amd(Stored::Compressed(bundle)) if drops => {
            request.compressed_bundle(*bundle, workspace).map(Some)
        }
        _ => Ok((drops && module.is_loose()).then(|| request.nothing())),
    });
    unit.release(&unit.data[module.range.clone()]);
    match rewritten {
        Ok(Some(new)) if new.bytes.len() < module.range.len() as u64 => {
            Fate::Rewritten { module: new, is_served }
        }
        Ok(_) if drops => Fate::Exempt(Exemption::NoSmaller),
        Ok(_) => Fate::Slim,
        Err(error) => Fate::Failed(match error.downcast::<offkit_core::Error>() {
            Ok(error) => unit.problem(error.at(module.range.start as u64)),
            Err(error) => Problem::new(&unit.origin, crate::ProblemKind::Unsupported, error),
        }),
    }
}

fn describe(saving: &mut Saving, survey: &Survey<'_>, fates: &[Fate<'_>]) {
    let (mut exempt, mut emptied, mut has_new_ccob) = (BTreeMap::new(), 0, false);
    let empty_size = survey.empty.iter().map(|range| range.len() as u64).sum();
    (saving.before.device_size, saving.after.device_size) = (empty_size, empty_size);
    for (module, fate) in survey.modules.iter().zip(fates) {
        let (mut size, mut images) = (module.range.len() as u64, module.images.len());
        saving.before.device_size += size;
        saving.before.images += images;
        match fate {
            Fate::Rewritten { module: new, is_served } => {
                (size, images) = (new.bytes.len(), new.kept.iter().filter(|&&kept| kept).count());
                emptied += usize::from(!is_served && !module.is_loose());
                match module.held {
                    Held::Nvidia(_) if new.is_newly_compressed => {
                        saving.min_driver = Some(Driver::FIRST_WITH_ZSTD)
                    }
                    _ => has_new_ccob |= new.is_newly_compressed,
                }
            }
            Fate::Exempt(exemption) => *exempt.entry(*exemption).or_insert(0) += 1,
            Fate::Slim | Fate::Failed(_) => {}
        }
        saving.after.device_size += size;
        saving.after.images += images;
    }

    if emptied > 0 {
        let modules = modules(emptied);
        saving
            .warnings
            .push(format!("emptied {modules} of cubins and PTX: nothing there serves the GPUs"));
    }
    if let Some(driver) = saving.min_driver {
        saving.warnings.push(format!("its compressed fatbins need driver {driver} or later"));
    }
    if has_new_ccob {
        saving.warnings.push("its compressed bundles need ROCm 6.2 or later".to_owned());
    }
    for (exemption, count) in exempt {
        let remarks =
            if exemption == Exemption::Unserved { &mut saving.warnings } else { &mut saving.notes };
        remarks.push(format!("left {} alone: {}", modules(count), exemption.reason()));
    }
}

/// The edits that shorten a linked file, if there are any and they are safe.
fn compacted<'a>(
    unit: &Unit<'a>,
    survey: &Survey<'a>,
    rewritten: &[Edit<'a>],
    settings: &Settings,
    saving: &mut Saving,
) -> io::Result<Option<Vec<Edit<'a>>>> {
    if !compact::is_linked(unit.data)
        || survey.modules.iter().any(|module| module.range.start == 0 && module.is_loose())
    {
        if !rewritten.is_empty() {
            saving.notes.push(NOT_LINKED.to_owned());
        }
        return Ok(None);
    }
    let result = match *survey.problems {
        [] => compact::compact(unit.data, &packable(unit, survey, rewritten, settings)),
        _ => Err(Refusal("it is damaged".to_owned())),
    };
    match result {
        Ok(Compacted { edits, pinned, trapped }) => {
            if trapped > 0 {
                let modules = modules(pinned);
                saving.notes.push(format!(
                    "{trapped} bytes stay as zeros between {modules} that cannot move"
                ));
            }
            Ok(Some(edits).filter(|edits| !edits.is_empty()))
        }
        Err(Refusal(reason)) if unit.reach == Reach::Named => {
            Err(refusal(format!("{}: cannot be compacted: {reason}", unit.origin)))
        }
        Err(Refusal(reason)) => {
            saving
                .warnings
                .push(format!("slimmed in place, since it cannot be compacted: {reason}"));
            Ok(None)
        }
    }
}

/// The containers in the usual sections of the GPUs' vendors, each with its new bytes.
fn packable<'a>(
    unit: &Unit<'a>,
    survey: &Survey<'a>,
    rewritten: &[Edit<'a>],
    settings: &Settings,
) -> Vec<Edit<'a>> {
    let is_packed = |name: &[u8]| {
        settings.machines.gpus().iter().any(|gpu| match gpu.vendor() {
            Vendor::Nvidia => cubin::Recognizer::owns(name),
            _ => offload_bundle::Recognizer::owns(name),
        })
    };
    let host = Host::parse(unit.data);
    let sections = host.iter().flat_map(Host::sections).filter(|section| is_packed(section.name()));
    let sections: Vec<_> = sections
        .filter_map(|section| Some((section.offset(), section.data().ok()?.len() as u64)))
        .collect();
    let is_inside = |place: &Range<u64>| {
        sections.iter().any(|&(start, len)| (start..start + len).contains(&place.start))
    };
    let with_bytes = |place: Range<usize>| {
        let bytes =
            match rewritten.binary_search_by_key(&(place.start as u64), |(old, _)| old.start) {
                Ok(at) => rewritten[at].1.clone(),
                Err(_) => Splice::of(unit.data, &unit.data[place.clone()]),
            };
        (span(&place), bytes)
    };
    usual_places(survey).into_iter().map(with_bytes).filter(|(place, _)| is_inside(place)).collect()
}

/// Where the containers of the usual sections lie, empty ones too, in file order.
pub(super) fn usual_places(survey: &Survey<'_>) -> Vec<Range<usize>> {
    let usual =
        survey.modules.iter().filter(|module| module.is_in_usual_place && !module.range.is_empty());
    let mut places: Vec<_> =
        usual.map(|module| &module.range).chain(&survey.empty).cloned().collect();
    places.sort_by_key(|place| place.start);
    places
}

/// Adds the modules that the `compacted` sections do not hold, each in its old place.
fn merged<'a>(mut rewritten: Vec<Edit<'a>>, compacted: Option<Vec<Edit<'a>>>) -> Vec<Edit<'a>> {
    let mut compacted = compacted.unwrap_or_default();
    compacted.sort_by_key(|(old, _)| old.start);
    rewritten.retain(|(module, _)| {
        let covering = compacted.get(compacted.partition_point(|(old, _)| old.end < module.end));
        covering.is_none_or(|(old, _)| old.start > module.start)
    });
    rewritten.iter_mut().for_each(|(old, new)| new.pad_to(old.end - old.start));
    rewritten.append(&mut compacted);
    rewritten
}

/// Lets the containers of a bare file shrink, while those behind them keep their alignment.
fn shortened<'a>(data: &[u8], mut rewritten: Vec<Edit<'a>>) -> Vec<Edit<'a>> {
    for (old, new) in rewritten.iter_mut().filter(|(old, _)| old.end < data.len() as u64) {
        let alignment =
            if nv_fatbin::Fatbin::sniff(&data[old.start as usize..]) { 8 } else { 4096 };
        new.pad_to(new.len() + (old.end - old.start - new.len()) % alignment);
    }
    rewritten
}

fn span(range: &Range<usize>) -> Range<u64> {
    range.start as u64..range.end as u64
}

fn modules(count: usize) -> String {
    format!("{count} module{}", if count == 1 { "" } else { "s" })
}
