//! Bounds-checked access to untrusted bytes. Not part of the stable API.
//!
//! Offsets and lengths are `u64`, as files store them, so that no caller has to narrow one.

use core::fmt;

use zerocopy::{FromBytes, Immutable, KnownLayout, Unaligned};

use crate::{Error, Result};

/// A fixed layout that any bytes at any address can be read as.
pub trait Record: FromBytes + KnownLayout + Immutable + Unaligned {}

impl<T: FromBytes + KnownLayout + Immutable + Unaligned> Record for T {}

/// The bytes from `offset` on; empty if it lies past the end.
#[inline]
pub fn tail(data: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| data.get(offset..)).unwrap_or_default()
}

/// The first `len` bytes, or all if there are fewer.
#[inline]
pub fn head(data: &[u8], len: u64) -> &[u8] {
    usize::try_from(len).ok().and_then(|len| data.get(..len)).unwrap_or(data)
}

/// The `len` bytes at `offset`. An empty range is present wherever it lies.
#[inline]
pub fn bytes<'a>(data: &'a [u8], offset: u64, len: u64, what: &'static str) -> Result<&'a [u8]> {
    let rest = tail(data, offset);
    let found = usize::try_from(len).ok().and_then(|len| rest.get(..len));
    found.ok_or(Error::truncated(offset, what, len, rest.len() as u64))
}

/// The record at `offset`.
#[inline]
pub fn record<'a, T: Record>(data: &'a [u8], offset: u64, what: &'static str) -> Result<&'a T> {
    let rest = tail(data, offset);
    match T::ref_from_prefix(rest) {
        Ok((record, _)) => Ok(record),
        Err(_) => Err(Error::truncated(offset, what, size_of::<T>() as u64, rest.len() as u64)),
    }
}

/// The `count` records that start at `offset`.
#[inline]
pub fn table<'a, T: Record>(
    data: &'a [u8],
    offset: u64,
    count: u64,
    what: &'static str,
) -> Result<&'a [T]> {
    let found = bytes(data, offset, count.saturating_mul(size_of::<T>() as u64), what)?;
    <[T]>::ref_from_bytes(found).map_err(|_| Error::malformed(offset, what))
}

/// Fails unless `data` starts with `magic`, or ends inside it: a short file may be a cut one.
#[inline]
pub fn expect_magic(data: &[u8], magic: &[u8], format: &'static str) -> Result<()> {
    let agrees = data.iter().zip(magic).all(|(found, wanted)| found == wanted);
    if agrees { Ok(()) } else { Err(Error::wrong_format(format)) }
}

/// The bytes before the first NUL, or all if there is none.
pub fn until_nul(data: &[u8]) -> &[u8] {
    core::ffi::CStr::from_bytes_until_nul(data).map_or(data, core::ffi::CStr::to_bytes)
}

/// How many zero bytes `data` starts with.
pub fn leading_zeros(data: &[u8]) -> usize {
    // Slimmed libraries hold gigabytes of zeros, so whole blocks are tested first.
    let (blocks, _) = data.as_chunks::<64>();
    let zeroed = blocks.iter().take_while(|block| **block == [0; 64]).count().saturating_mul(64);
    zeroed.saturating_add(data.iter().skip(zeroed).take_while(|&&byte| byte == 0).count())
}

/// Borrowed bytes that `Debug` shows as a length, so that a view does not print its payload.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Bytes<'data>(pub &'data [u8]);

impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} bytes]", self.0.len())
    }
}

/// A writer's refusal of what it was asked to write.
#[cfg(feature = "std")]
pub fn refusal(reason: impl Into<alloc::string::String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidInput, reason.into())
}

/// Writes `count` zero bytes.
#[cfg(feature = "std")]
pub fn write_zeros(out: &mut impl std::io::Write, count: u64) -> std::io::Result<()> {
    std::io::copy(&mut std::io::Read::take(std::io::repeat(0), count), out).map(drop)
}
