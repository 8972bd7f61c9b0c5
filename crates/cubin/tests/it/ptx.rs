//! The head of PTX, and the names of its kernels.

use cubin::{ErrorKind, Ptx};
use offkit_testdata::read;

fn names(text: &str) -> Vec<&str> {
    let names = Ptx::parse(text.as_bytes()).unwrap().kernel_names();
    names.map(|name| str::from_utf8(name).unwrap()).collect()
}

#[test]
fn nvccs_text_reads_the_same_after_an_editor() {
    let clean = String::from_utf8(read("cuda/k.ptx")).unwrap();
    for text in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), clean] {
        let ptx = Ptx::parse(text.as_bytes()).unwrap();
        assert_eq!(format!("{} {}", ptx.version(), ptx.target()), "9.5 sm_75");
        assert_eq!(names(&text), ["saxpy", "_Z5tiledc3BoxPf"]);
    }
}

#[test]
fn only_definitions_count_as_kernels() {
    let text = r#"/* head */ .version 8.0 .target sm_80, debug
        // .entry in_a_comment(
        /* .entry in_a_block( */
        .file 1 "//a .entry in_a_string("
        .extern .entry declared();
        .func device_function() {}
        .entry first() {} .weak .entry
        second$1 () {}"#;
    assert_eq!(names(text), ["first", "second$1"]);
}

#[test]
fn a_bad_head_is_told_from_another_format() {
    let kind = |text: &str| Ptx::parse(text.as_bytes()).unwrap_err().kind();
    assert_eq!(kind("// a comment\nint main() {}"), ErrorKind::WrongFormat);
    assert_eq!(kind(".version eight"), ErrorKind::Malformed);
    assert_eq!(kind(".version 8.0\n.address_size 64"), ErrorKind::Malformed);
}
