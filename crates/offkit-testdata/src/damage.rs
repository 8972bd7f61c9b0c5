//! Cutting and changing containers, to see what a parser says about them.

use offkit_core::{ErrorKind, Length, Result};

/// The length that a caller learns who reads only as far into `container` as it is told to.
///
/// Panics if it is told to read past the end.
#[track_caller]
pub fn learned_len(container: &[u8], total_len: fn(&[u8]) -> Result<Length>) -> usize {
    let mut known = 0;
    loop {
        match total_len(&container[..known]).unwrap() {
            Length::Total(total) => return total as usize,
            Length::NeedMore(0) => panic!("asked for nothing after {known} bytes"),
            Length::NeedMore(more) => known += more as usize,
        }
    }
}

/// Checks that `parse` calls each proper prefix of `container` truncated.
#[track_caller]
pub fn assert_every_cut_is_truncated(container: &[u8], parse: impl Fn(&[u8]) -> Result<()>) {
    for len in 0..container.len() {
        let kind = parse(&container[..len]).map_err(|error| error.kind());
        assert_eq!(kind, Err(ErrorKind::Truncated), "cut to {len} of {} bytes", container.len());
    }
}

/// A copy of `data` with `bytes` written at `offset`.
#[track_caller]
pub fn patched(data: &[u8], offset: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let (mut copy, bytes) = (data.to_vec(), bytes.as_ref());
    copy[offset..][..bytes.len()].copy_from_slice(bytes);
    copy
}
