//! Code object URIs, as AMD's debuggers and profilers print them.

use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use offkit_core::{Error, Result};

/// The place of a code object: `file://PATH#offset=N&size=N` or `memory://PID#offset=N&size=N`.
///
/// ```
/// use offload_bundle::{Location, Uri};
///
/// let uri: Uri = "file:///opt/my%20lib.so?offset=0x2000&size=4888".parse()?;
/// assert_eq!(uri.location, Location::File(b"/opt/my lib.so".to_vec()));
/// assert_eq!(uri.to_string(), "file:///opt/my%20lib.so#offset=8192&size=4888");
/// # Ok::<(), offload_bundle::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Uri {
    /// The file or process.
    pub location: Location,
    /// The offset in the file, or the address in the process.
    pub offset: u64,
    /// The size; `None` stands for the rest of the file.
    pub size: Option<u64>,
}

/// What a [`Uri`] points into.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// A file, by the bytes of its path.
    File(Vec<u8>),
    /// The memory of a process, by its ID.
    Memory(u64),
}

impl Uri {
    /// The URI of `size` bytes at `offset`.
    pub fn new(location: Location, offset: u64, size: Option<u64>) -> Self {
        Self { location, offset, size }
    }

    /// Whether `text` starts like a URI.
    pub fn sniff(text: &str) -> bool {
        split_scheme(text).is_some()
    }
}

impl FromStr for Uri {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (is_file, rest) =
            split_scheme(text).ok_or(Error::wrong_format("a file:// or memory:// URI"))?;
        let fault = |part: &str, expected| {
            Error::malformed(
                part.as_ptr().addr().wrapping_sub(text.as_ptr().addr()) as u64,
                expected,
            )
        };
        let (place, range) = rest.split_once(['#', '?']).unwrap_or((rest, ""));
        let location = if is_file {
            Location::File(
                percent_decode(place)
                    .ok_or_else(|| fault(place, "a path in which `%` starts two hex digits"))?,
            )
        } else {
            Location::Memory(c_integer(place).ok_or_else(|| fault(place, "a process ID"))?)
        };

        let (mut offset, mut size) = (None, None);
        for field in range.split('&').filter(|field| !field.is_empty()) {
            let (slot, value) = match field.split_once('=') {
                Some((key, value)) if key.eq_ignore_ascii_case("offset") && offset.is_none() => {
                    (&mut offset, value)
                }
                Some((key, value)) if key.eq_ignore_ascii_case("size") && size.is_none() => {
                    (&mut size, value)
                }
                _ => return Err(fault(field, "`offset=N` or `size=N`, once each")),
            };
            *slot = Some(
                c_integer(value).ok_or_else(|| fault(value, "a decimal, hex or octal number"))?,
            );
        }
        Ok(Self { location, offset: offset.unwrap_or(0), size })
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Location::File(path) => {
                f.write_str("file://")?;
                path.iter().try_for_each(|&byte| {
                    if byte.is_ascii_alphanumeric() || b"/_.~-".contains(&byte) {
                        write!(f, "{}", char::from(byte))
                    } else {
                        write!(f, "%{byte:02X}")
                    }
                })?;
            }
            Location::Memory(process) => write!(f, "memory://{process}")?,
        }
        write!(f, "#offset={}", self.offset)?;
        self.size.map_or(Ok(()), |size| write!(f, "&size={size}"))
    }
}

/// Whether the scheme is `file`, and what follows it.
fn split_scheme(text: &str) -> Option<(bool, &str)> {
    let (scheme, rest) = text.trim_start_matches('\u{feff}').trim().split_once("://")?;
    let is_file = scheme.eq_ignore_ascii_case("file");
    (is_file || scheme.eq_ignore_ascii_case("memory")).then_some((is_file, rest))
}

fn percent_decode(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (escape, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::try_from(unsigned(escape, 16)?).ok()?);
        bytes.extend_from_slice(rest.as_bytes());
    }
    Some(bytes)
}

fn c_integer(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => unsigned(digits, 16),
        None => unsigned(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

fn unsigned(digits: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}
