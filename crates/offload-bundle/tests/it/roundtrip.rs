//! What is written reads back, and a cut gives no entry that was not written.

use offkit_testdata::learned_len;
use offload_bundle::{Bundle, BundleWriter, Comment, EntryId, Form, Location, Uri};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::contents;

const FORMS: &[Form] = &[
    Form::Binary,
    Form::Binary,
    Form::Text(Comment::Slashes),
    Form::Text(Comment::Hash),
    Form::Text(Comment::Semicolon),
];

/// Payloads made of the pieces that could mislead a parser.
fn payload() -> impl Strategy<Value = Vec<u8>> {
    let pieces = &["\n", "\r", "\0", "x", "CCOB", "\n# __CLANG_OFFLOAD_BUNDLE____START__ a\n"];
    vec(select(pieces), 0..5).prop_map(|pieces| pieces.concat().into_bytes())
}

proptest! {
    #[test]
    fn parse_after_write(
        entries in vec(("[a-z0-9:+-]{0,20}", payload()), 1..4),
        form in select(FORMS),
        alignment in 1..40_u64,
    ) {
        let entries: Vec<_> = entries.iter().map(|(id, bytes)| (id.as_bytes(), &bytes[..])).collect();
        let mut writer = BundleWriter::new().with_form(form).with_alignment(alignment);
        entries.iter().for_each(|&(id, payload)| writer.push(EntryId::new(id), payload));
        let written = writer.to_vec()?;
        let bundle = Bundle::parse(&written)?;
        prop_assert_eq!(writer.size()?, written.len() as u64);
        prop_assert_eq!((bundle.form(), bundle.as_bytes()), (form, &written[..]));
        prop_assert_eq!(&contents(&written), &entries);

        if form == Form::Binary {
            prop_assert!(bundle.entries().all(|entry| entry.offset() % alignment == 0));
            // Only the padding before an empty last entry can be missed.
            let learned = learned_len(&written, Bundle::total_len);
            prop_assert_eq!(&contents(&written[..learned]), &entries);
        }
        for cut in (0..written.len()).map(|len| &written[..len]) {
            if Bundle::parse(cut).is_ok() {
                prop_assert!(entries.starts_with(&contents(cut)));
                prop_assert!(form != Form::Binary || contents(cut) == entries);
            }
        }
    }

    #[test]
    fn a_uri_reads_back(path in any::<Vec<u8>>(), process: u64, offset: u64, size: Option<u64>) {
        for location in [Location::File(path), Location::Memory(process)] {
            let uri = Uri::new(location, offset, size);
            prop_assert_eq!(uri.to_string().parse(), Ok(uri));
        }
    }
}
