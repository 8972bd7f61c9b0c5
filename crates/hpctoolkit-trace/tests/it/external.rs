//! Files that HPCToolkit wrote.

use offkit_testdata::{external, read};

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn real_traces_hold_what_is_expected() {
    assert_ne!(crate::expected::check_folder(&external("trace")), 0);
}

#[test]
#[ignore = "needs OFFKIT_EXTERNAL_SAMPLES"]
fn merging_gives_the_bytes_that_hpcserver_wrote() {
    for name in ["loops-cputime-t", "loops-cuda-nvidia-t"] {
        let merged = crate::merge::merge_folder(&external(format!("trace/hpctrace/{name}")));
        assert!(merged == read(external(format!("trace/mt/{name}.mt"))), "{name}");
    }
}
