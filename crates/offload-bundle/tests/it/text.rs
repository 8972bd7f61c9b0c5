//! Text bundles that have been through an editor.

use offkit_testdata::read;
use offload_bundle::{Bundle, BundleWriter, Comment, EntryId, ErrorKind, Form};

use crate::contents;

fn sample() -> String {
    String::from_utf8(read("offload/text.s")).unwrap()
}

#[test]
fn changes_outside_the_payloads_do_not_count() {
    let clean = sample();
    let start = "# __CLANG_OFFLOAD_BUNDLE____START__ hip-amdgcn-amd-amdhsa--gfx90a";
    for edited in [
        format!("\u{feff}{clean}"),
        clean.trim().to_owned(),
        clean.replace("amdhsa--gfx90a:xnack+\n", "amdhsa--gfx90a:xnack+  \n"),
        clean.replace(start, &format!("# a remark between two entries\n{start}")),
    ] {
        assert_ne!(edited, clean);
        assert_eq!(contents(edited.as_bytes()), contents(clean.as_bytes()));
    }
}

#[test]
fn crlf_stays_in_the_payloads_alone() {
    let crlf = |text: &[u8]| str::from_utf8(text).unwrap().replace('\n', "\r\n").into_bytes();
    let clean = sample().into_bytes();
    let expected: Vec<_> = contents(&clean).iter().map(|&(id, text)| (id, crlf(text))).collect();
    let edited = crlf(&clean);
    assert!(contents(&edited).iter().map(|&(id, text)| (id, text.to_vec())).eq(expected));
}

#[test]
fn a_payload_may_be_a_bundle_with_other_ids() {
    let (inner, id) = (sample(), b"hip-amdgcn-amd-amdhsa--gfx90a");
    let mut writer = BundleWriter::new().with_form(Form::Text(Comment::Hash));
    writer.push(EntryId::new(id), inner.as_bytes());
    assert_eq!(contents(&writer.to_vec().unwrap()), [(&id[..], inner.as_bytes())]);
}

#[test]
fn a_missing_end_marker_is_a_truncation() {
    let text = sample();
    let error = Bundle::parse(&text.as_bytes()[..text.len() - 100]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Truncated);
}
