//! Samples against the answers in their `expected.json`.

use std::path::Path;

use hpctoolkit_trace::paged_file::{Access, Options};
use hpctoolkit_trace::{Format, Rank, Record, Trace};
use serde_json::{Value, json};

use crate::build::pairs;

#[test]
fn the_made_samples_hold_what_was_put_in() {
    assert_eq!(check_folder(&offkit_testdata::path("trace")), 10);
}

#[test]
fn other_files_are_not_taken_for_traces() {
    for path in offkit_testdata::files("cuda") {
        assert!(!Trace::sniff(&offkit_testdata::read(&path)), "{}", path.display());
    }
    assert!(!Trace::sniff(&[0; 64]) && !Trace::sniff(&[]));
}

/// Checks each file whole and through one-page budgets, and returns how many there were.
pub(crate) fn check_folder(folder: &Path) -> usize {
    let one_page = |size| Options::new().page_size(size).budget(size as u64);
    let ways = [Options::new(), one_page(4096), one_page(29), one_page(100).access(Access::Read)];
    let expected = offkit_testdata::json(folder.join("expected.json"));
    let files = expected["files"].as_array().unwrap();
    for file in files {
        let path = folder.join(file["path"].as_str().unwrap());
        let bytes = offkit_testdata::read(&path);
        assert!(Trace::sniff(&bytes[..Format::DETECT_LEN]));
        if let Some(digest) = file.get("sha256") {
            assert_eq!(*digest, offkit_testdata::sha256(&bytes));
        }
        for options in &ways {
            let trace = Trace::new(options.open(&path).unwrap()).unwrap();
            check_file(&trace, file);
            assert!(trace.file().resident() <= trace.file().budget());
        }
    }
    files.len()
}

fn check_file(trace: &Trace, expected: &Value) {
    let path = &expected["path"];
    assert_eq!(expected["format"], trace.format().name(), "{path}");
    assert_eq!(expected["size"], trace.file().len(), "{path}");
    assert_eq!(expected["rank_count"], trace.rank_count(), "{path}");
    let declared = expected["header_min_time"].as_u64().zip(expected["header_max_time"].as_u64());
    assert_eq!(trace.declared_times().map(|times| times.into_inner()), declared, "{path}");

    for (rank, answers) in trace.ranks().zip(expected["ranks"].as_array().unwrap()) {
        let rank = rank.unwrap();
        if let Some(version) = expected.get("version") {
            assert_eq!(*version, json!(rank.info().version), "{path}");
        }
        let found = describe(&rank, &answers["lookups"]);
        for (key, value) in answers.as_object().unwrap() {
            assert_eq!(found.get(key), Some(value), "{key} of rank {} in {path}", rank.index());
        }
    }
}

fn describe(rank: &Rank<'_>, lookups: &Value) -> Value {
    let (info, records) = (rank.info(), pairs(rank.records()));
    assert_eq!(rank.len(), records.len() as u64);
    let times = || records.iter().map(|record| record.0);
    let steps = || times().zip(times().skip(1));
    let pair = |record: Option<Record>| record.map(|record| (record.time, record.id));
    let look_up = |lookup: &Value| {
        let found = rank.at_or_before(lookup["time"].as_u64().unwrap()).unwrap();
        json!({ "time": lookup["time"], "at_or_before": found.map(|record| record.index) })
    };
    json!({
        "process": info.process,
        "thread": info.thread,
        "profile_index": info.profile,
        "offset": info.offset,
        "version": format!("{:02}.{:02}", info.version.0, info.version.1),
        "flags": info.flags,
        "records": rank.len(),
        "first": pair(rank.first().unwrap()),
        "last": pair(rank.last().unwrap()),
        "min_time": times().min(),
        "max_time": times().max(),
        "backward_steps": steps().filter(|(earlier, later)| later < earlier).count(),
        "equal_steps": steps().filter(|(earlier, later)| later == earlier).count(),
        "id_sum": records.iter().map(|record| u64::from(record.1)).sum::<u64>(),
        "lookups": lookups.as_array().into_iter().flatten().map(look_up).collect::<Value>(),
    })
}
