//! Running the search over a section: across threads, and releasing pages behind it.

use std::ops::Range;

use offkit_core::{Error, wire};
use offkit_host::search::{Hit, Recognizer, Region, Scan, Walk};
use offload_bundle::Stored;
use rayon::prelude::*;

use super::held::AnyRecognizer;
use super::{Held, Survey};
use crate::walk::Unit;

/// How much a thread reads before it releases the pages.
const STRIDE: usize = 4 << 20;
/// How many strides are scanned before their findings are merged. It bounds resident memory, and
/// the work that is lost when an early finding covers later strides.
const WAVE: usize = 16;
/// In a plain bundle of this size each payload starts on a page of its own. Touching those is most
/// of the time of listing, so it is left until after the walk and done on all threads.
const SPREAD_OUT: usize = 256 << 10;

pub(super) fn section<'data>(unit: &Unit<'data>, region: Region<'data>) -> Survey<'data> {
    if region.section.is_some_and(AnyRecognizer::owns) {
        walk(unit, region)
    } else {
        scan(unit, region, 0)
    }
}

/// A file that starts as a cubin or a code object. Other bytes may follow.
pub(super) fn bare_image<'data>(unit: &Unit<'data>) -> Survey<'data> {
    let (region, mut survey) = (Region::whole(unit.data), Survey::default());
    match AnyRecognizer::default().recognize(unit.data) {
        Ok((held, len)) => {
            survey.add(unit, region, 0..len, held, false);
            survey.append(scan(unit, region, len));
        }
        Err(error) => survey.problems.push(unit.problem(error)),
    }
    survey
}

/// Follows containers by their lengths. Only behind damage does it fall back on a scan.
pub(super) fn walk<'data>(unit: &Unit<'data>, region: Region<'data>) -> Survey<'data> {
    let data = region.data.0;
    let (mut survey, mut walk, mut recognizer) =
        (Survey::default(), Walk::new(data), AnyRecognizer::default());
    let (mut released, mut spread_out) = (0, Vec::new());
    let mut release_to = |position: usize| {
        if position - released >= STRIDE || position == data.len() {
            unit.release(&data[released..position]);
            released = position;
        }
    };
    loop {
        while walk.skip_padding(STRIDE as u64) {
            release_to(walk.position());
        }
        release_to(walk.position());
        match walk.next(&mut recognizer) {
            Some(Ok(hit @ Hit { value: Held::Amd(Stored::Plain(_)), .. }))
                if hit.end - hit.start >= SPREAD_OUT =>
            {
                spread_out.push(hit)
            }
            Some(Ok(Hit { start, end, value })) => {
                survey.add(unit, region, start..end, value, true)
            }
            Some(Err(error)) => break survey.append(recover(unit, region, walk.position(), error)),
            None => break,
        }
    }

    let list = |Hit { start, end, value }| {
        let mut found = Survey::default();
        found.add(unit, region, start..end, value, true);
        unit.release(&data[start..end]);
        found
    };
    let listed: Vec<_> = spread_out.into_par_iter().with_max_len(4).map(list).collect();
    listed.into_iter().for_each(|found| survey.append(found));
    survey.modules.sort_by_key(|module| module.range.start);
    survey.empty.sort_by_key(|empty| empty.start);
    survey
}

fn recover<'data>(
    unit: &Unit<'data>,
    region: Region<'data>,
    start: usize,
    error: Error,
) -> Survey<'data> {
    let mut survey =
        Survey { problems: vec![unit.problem(error.at(region.offset))], ..Survey::default() };
    let mut end = start + 1;
    if let Some((held, len)) = Held::salvage(&region.data.0[start..]) {
        end = start + len.max(1);
        survey.add(unit, region, start..end, held, true);
        survey.modules.iter_mut().for_each(|module| module.is_simple = false);
    }
    survey.append(scan(unit, region, end));
    survey
}

/// What the scan of one stride found.
struct Findings<'data> {
    /// Each container's place in the region, and its listing.
    hits: Vec<(Range<usize>, Survey<'data>)>,
    wasted: u64,
}

/// Searches `region` from `start` on. The result is that of one thread going from start to end.
fn scan<'data>(unit: &Unit<'data>, region: Region<'data>, start: usize) -> Survey<'data> {
    let (data, progress) = (region.data.0, &unit.context.options.progress);
    let allowance = Scan::allowance_for(data);
    let (mut survey, mut cursor, mut wasted) = (Survey::default(), start, 0);
    progress.expect(data.len().saturating_sub(start));
    while cursor < data.len() {
        let wave = cursor..data.len().min(cursor.saturating_add(STRIDE * WAVE));
        let strides: Vec<_> =
            wave.clone().step_by(STRIDE).map(|start| start..wave.end.min(start + STRIDE)).collect();
        let findings: Vec<_> = strides
            .par_iter()
            .map(|starts| scan_stride(unit, region, starts.clone(), allowance))
            .collect();

        for (stride, findings) in strides.into_iter().zip(findings) {
            // A stride that began inside a container is of no use if something that it took for a
            // finding reaches out of that container.
            if findings.hits.iter().any(|(hit, _)| hit.start < cursor && cursor < hit.end) {
                break;
            }
            if stride.end > cursor {
                wasted += findings.wasted;
            }
            for (hit, found) in findings.hits {
                if hit.start >= cursor {
                    survey.append(found);
                    cursor = hit.end;
                }
            }
            if wasted > allowance {
                survey
                    .problems
                    .push(unit.problem(Scan::refusal(stride.start, allowance).at(region.offset)));
                return survey;
            }
            cursor = cursor.max(stride.end);
        }
        progress.advance(cursor - wave.start);
    }
    survey
}

fn scan_stride<'data>(
    unit: &Unit<'data>,
    region: Region<'data>,
    starts: Range<usize>,
    allowance: u64,
) -> Findings<'data> {
    let (mut scan, mut recognizer) =
        (Scan::new(region.data.0, starts.clone(), allowance), AnyRecognizer::sceptical());
    let (mut hits, mut reached) = (Vec::new(), starts.end);
    while let Some(Ok(Hit { start, end, value })) = scan.next(&mut recognizer) {
        let mut found = Survey::default();
        found.add(unit, region, start..end, value, false);
        if !found.modules.is_empty() || !found.problems.is_empty() {
            hits.push((start..end, found));
        }
        reached = reached.max(end);
    }
    unit.release(wire::tail(&region.data.0[..reached], starts.start as u64));
    Findings { hits, wasted: scan.wasted() }
}
