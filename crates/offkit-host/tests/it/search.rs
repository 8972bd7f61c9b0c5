//! The search, with a format made up for it: `<<`, anything, `>`.

use offkit_host::search::{Recognizer, Search};
use offkit_host::{Error, ErrorKind, Result};

struct Brackets;

impl<'data> Recognizer<'data> for Brackets {
    type Value = &'data [u8];

    fn magics() -> impl Iterator<Item = &'static [u8]> {
        [&b"<<"[..]].into_iter()
    }

    fn owns(_section: &[u8]) -> bool {
        false
    }

    fn recognize(&mut self, data: &'data [u8]) -> Result<(&'data [u8], usize)> {
        let inside = data.strip_prefix(b"<<").ok_or(Error::wrong_format("brackets"))?;
        let len = inside.iter().position(|&byte| byte == b'>');
        let len = len.ok_or(Error::malformed(data.len() as u64, "`>`"))?;
        Ok((&inside[..len], len + 3))
    }
}

fn search(data: &[u8]) -> Vec<Result<(u64, &[u8]), ErrorKind>> {
    let found = Search::new(data, Brackets, false);
    found.map(|found| found.map(|at| (at.offset, at.value)).map_err(|error| error.kind())).collect()
}

#[test]
fn a_walk_reports_what_is_no_padding_and_goes_on() {
    let expected = [Ok((0, &b"a"[..])), Ok((6, b"b")), Err(ErrorKind::WrongFormat), Ok((12, b"c"))];
    assert_eq!(search(b"<<a>\0\0<<b>??<<c>\0"), expected);
}

#[test]
fn a_scan_goes_on_behind_each_container() {
    assert_eq!(search(b"?<<a<<b>?<<c>"), [Ok((1, &b"a<<b"[..])), Ok((9, b"c"))]);
}

#[test]
fn a_magic_across_two_windows_is_found_once() {
    for offset in (16 << 10) - 3..(16 << 10) + 2 {
        let data = [&vec![b'?'; offset][..], b"<<a>"].concat();
        assert_eq!(search(&data), [Ok((offset as u64, &b"a"[..]))]);
    }
}

#[test]
fn false_starts_that_each_read_to_the_end_are_refused() {
    let data = format!("?{}", "<<?".repeat(100_000));
    assert_eq!(search(data.as_bytes()), [Err(ErrorKind::LimitExceeded)]);
}
