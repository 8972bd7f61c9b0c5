//! `offkit trace`.

use std::fs::{self, File};
use std::path::Path;

use offkit_testdata::{path, read};
use serde_json::json;

use crate::run::{Run, command, offkit};

const EPOCH: u64 = 1_700_000_000_000_000_001;

/// Lists and dumps every file of a folder's `expected.json`, whole and through one page.
fn check_folder(folder: &Path) {
    for file in offkit_testdata::json(folder.join("expected.json"))["files"].as_array().unwrap() {
        let path = folder.join(file["path"].as_str().unwrap());
        let listed = offkit!("trace", "ls", "--json", path).exits(0).json();
        let dumped = offkit!("trace", "dump", "--json", "--budget=0", path).exits(0).json();
        assert_eq!(file["rank_count"], listed["ranks"].as_array().unwrap().len());
        for (index, expected) in file["ranks"].as_array().unwrap().iter().enumerate() {
            for key in ["records", "first", "last", "process", "thread"] {
                assert_eq!(listed["ranks"][index][key], expected[key], "{key} in {path:?}");
            }
            let records = dumped["ranks"][index]["records"].as_array().unwrap();
            let ids = records.iter().map(|record| record[1].as_u64().unwrap());
            assert_eq!(expected["id_sum"], ids.sum::<u64>(), "{path:?}");
        }
    }
}

/// Runs `offkit trace` on `run.mt` as standard input.
fn on_stdin(arguments: &str) -> Run {
    let input = File::open(path("trace/run.mt")).unwrap();
    Run::of(command().arg("trace").args(arguments.split(' ')).arg("-").stdin(input))
}

#[test]
fn ls_and_dump_give_what_the_samples_hold() {
    check_folder(&path("trace"));
}

#[test]
fn ls_prints_a_table_and_counts_each_file_of_a_folder_once() {
    let table = on_stdin("ls").exits(0).says("7 ranks, 196 records");
    table.says(&format!("-        2        0     500        1  {EPOCH}  {EPOCH}\n"));
    offkit!("trace", "ls", path("trace"), path("trace/run.mt")).exits(0).says("21 ranks");
    offkit!("trace", "ls", path("trace/src")).exits(2).says("holds no trace");
}

#[test]
fn dump_selects_ranks_and_a_window_with_both_ends() {
    let (from, to) = (EPOCH + 3000, EPOCH + 9000);
    let run = on_stdin(&format!("dump --no-mmap --rank 4 --rank 0-1 --from {from} --to {to}"));
    // The name `-` is quoted like any other that a spreadsheet would take for a formula.
    let rows = format!("'-,0,{from},1,\n'-,0,{to},4,\n'-,4,{from},1,1001\n'-,4,{to},4,1004\n");
    assert_eq!(run.exits(0).stdout, format!("file,rank,time,id,metric\n{rows}"));
}

#[test]
fn dump_samples_at_a_width() {
    let dumped = on_stdin("dump --json --rank 0 --pixels 2").exits(0).json();
    assert_eq!(dumped["ranks"][0]["records"], json!([[EPOCH, 0], [EPOCH + 297_000, 4]]));
}

#[test]
fn a_miss_is_status_1_and_wrong_usage_is_2() {
    on_stdin("dump --rank 7").exits(1).says("no rank 7 among 7 ranks");
    on_stdin("dump --to 5").exits(1).says("no record lies in the window");
    on_stdin("dump --rank 1").exits(0);
    on_stdin("dump --from 6 --to 5").exits(2).says("--from is after --to");
    on_stdin("dump --pixels 0").exits(2);
    on_stdin("merge -o unwritten.mt").exits(2).says("standard input");
    offkit!("trace", "ls", path("cuda/k.ptx")).exits(2).says("k.ptx: not an HPCToolkit trace");
}

#[test]
fn a_cut_file_is_reported_as_far_as_it_goes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &read("trace/run.mt")[..200]).unwrap();
    let run = offkit!("trace", "ls", "--json", file.path()).exits(2).says("cut short");
    assert_eq!(run.json()["ranks"][0]["records"], 4);
    assert_eq!(run.json()["problems"][1]["offset"], 200);

    let dumped = offkit!("trace", "dump", "--json", file.path()).exits(2).json();
    assert_eq!(dumped["ranks"][0]["records"].as_array().unwrap().len(), 4);
}

#[test]
fn dump_warns_of_times_that_go_backwards() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [&b"HPCRUN-trace______01.00b"[..], &[2; 12], &[1; 12]].concat()).unwrap();
    offkit!("trace", "dump", file.path()).exits(0).says("times go backwards");
}

#[test]
fn merge_replaces_its_output_only_when_forced() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("experiment.mt");
    let merged = offkit!("trace", "merge", "--json", path("trace"), "-o", out).exits(0).json();
    assert_eq!(merged["ranks"], 7);
    offkit!("trace", "merge", path("trace/run"), "-o", out).exits(2).says("--force");
    offkit!("trace", "merge", path("trace/run"), "-o", out, "--force").exits(0);
    assert_eq!(read(out), read("trace/run.mt"));
}

#[test]
fn merge_keeps_its_inputs_and_writes_nothing_if_one_is_bad() {
    let folder = tempfile::tempdir().unwrap();
    let [input, empty, out] =
        ["a-000000-000-7f-1-0.hpctrace", "a-000000-001-7f-1-0.hpctrace", "out"]
            .map(|name| folder.path().join(name));
    fs::write(&input, b"HPCRUN-trace______01.00b").unwrap();
    offkit!("trace", "merge", input, "-o", input, "--force").exits(2).says("one of the inputs");
    assert_eq!(read(input).len(), 24);

    fs::write(empty, b"").unwrap();
    offkit!("trace", "merge", folder.path(), "-o", out).exits(2).says("-001-7f-1-0.hpctrace: not");
    assert!(!out.exists());
}

mod external {
    use offkit_testdata::{external, read};

    use crate::run::offkit;

    #[test]
    #[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
    fn real_traces_are_listed_dumped_and_merged() {
        super::check_folder(&external("trace"));
        let folder = tempfile::tempdir().unwrap();
        for name in ["loops-cputime-t", "loops-cuda-nvidia-t"] {
            let out = folder.path().join(name);
            offkit!("trace", "merge", external("trace/hpctrace").join(name), "-o", out).exits(0);
            assert!(read(out) == read(external(format!("trace/mt/{name}.mt"))), "{name}");
        }
    }
}
