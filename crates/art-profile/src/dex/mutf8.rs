//! The string encoding of DEX files: UTF-16 units, each encoded as UTF-8, and U+0000 as `C0 80`.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::cmp::Ordering;

/// Decodes MUTF-8 or UTF-8. Bytes that are neither, and lone surrogates, become U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut utf8 = Vec::with_capacity(bytes.len());
    let mut rest = bytes;
    while let Some((&first, after)) = rest.split_first() {
        rest = if let Some((c, after)) = modified_char(rest) {
            utf8.extend(c.encode_utf8(&mut [0; 4]).bytes());
            after
        } else {
            utf8.push(first);
            after
        };
    }
    alloc::string::String::from_utf8_lossy(&utf8).into_owned().into()
}

/// The character that `bytes` starts with, if it is one that UTF-8 spells differently.
fn modified_char(bytes: &[u8]) -> Option<(char, &[u8])> {
    let surrogate = |a: u8, b: u8| 0xd000 | u16::from(a & 0x3f) << 6 | u16::from(b & 0x3f);
    match *bytes {
        [0xc0, 0x80, ref rest @ ..] => Some(('\0', rest)),
        [0xed, a @ 0xa0..=0xaf, b @ 0x80..=0xbf, 0xed, c, d @ 0x80..=0xbf, ref rest @ ..]
            if (0xb0..=0xbf).contains(&c) =>
        {
            Some((char::decode_utf16([surrogate(a, b), surrogate(c, d)]).next()?.ok()?, rest))
        }
        _ => None,
    }
}

pub(crate) fn encode(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| (1..0xf0).contains(&byte)) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for unit in text.encode_utf16() {
        let bits = |shift: u16| (unit >> shift & 0x3f) as u8;
        match unit {
            1..0x80 => bytes.push((unit & 0x7f) as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | bits(6), 0x80 | bits(0)]),
            _ => bytes.extend([0xe0 | bits(12), 0x80 | bits(6), 0x80 | bits(0)]),
        }
    }
    bytes.into()
}

/// Orders encoded strings by UTF-16 unit, as DEX files do. Only U+0000 is out of byte order.
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |&byte: &u8| if byte == 0xc0 { 0 } else { byte };
    a.iter().map(rank).cmp(b.iter().map(rank))
}
