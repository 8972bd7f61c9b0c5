//! `offkit completions` and `offkit man`.

use std::fs;

use crate::run::offkit;

#[test]
fn every_shell_learns_the_nested_commands_and_their_flags() {
    for shell in ["bash", "elvish", "fish", "PowerShell", "zsh"] {
        offkit!("completions", shell).exits(0).says("prune").says("word-size");
    }
    offkit!("completions", "csh").exits(2).says("zsh");
}

#[test]
fn each_page_that_the_first_one_names_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let pages = folder.path().join("man1");
    offkit!("man", "-o", pages).exits(0);

    let first = offkit!("man").exits(0).says(".TH offkit 1").says(r"offkit\-cache(1)").stdout;
    assert_eq!(fs::read_to_string(pages.join("offkit.1")).unwrap(), first);
    for name in first.lines().filter_map(|line| line.strip_suffix("(1)")) {
        assert!(pages.join(name.replace('\\', "") + ".1").exists(), "{name}");
    }
    let nested = fs::read_to_string(pages.join("offkit-cache-put.1")).unwrap();
    assert!(nested.contains(r"\-\-word\-size"), "{nested}");

    offkit!("man", "-o", pages).exits(2).says("--force");
    offkit!("man", "-o", pages, "--force").exits(0);
}
