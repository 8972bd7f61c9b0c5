//! Keys, and the paths that spell them.

use core::fmt;

/// The name of an entry, made by [`Format::key`](crate::Format::key). It prints as 8 hex digits.
///
/// Keys collide often enough to matter, so a lookup also compares the inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub u32);

impl Key {
    /// Where the entry lies in its chip folder.
    pub fn path(self) -> KeyPath {
        let digit = |shift: u32| match self.0.wrapping_shr(shift).to_le_bytes()[0] & 0xf {
            value @ ..10 => b'0'.wrapping_add(value),
            value => (b'a' - 10).wrapping_add(value),
        };
        let [a, b, c, d, e, f, g, h] = [28, 24, 20, 16, 12, 8, 4, 0].map(digit);
        KeyPath([a, b'/', b, b'/', c, d, e, f, g, h])
    }

    /// The key that the last three components of `path` spell, split by `/` or `\`.
    ///
    /// ```
    /// use amd_kernel_cache::Key;
    ///
    /// assert_eq!(Key::from_path("Tahiti/0/5/0fa9ef"), Some(Key(0x050f_a9ef)));
    /// assert_eq!(Key::from_path("0/5/0fa9ef.bak"), None);
    /// ```
    pub fn from_path(path: &str) -> Option<Self> {
        let mut names = path.rsplit(['/', '\\']);
        let mut next = |digits| parse_hex(names.next()?, digits);
        Some(Self(next(6)? | (next(1)? << 24) | (next(1)? << 28)))
    }
}

/// The value of `name`, if it is exactly that many lower-case hex digits.
pub(crate) fn parse_hex(name: &str, digits: usize) -> Option<u32> {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let is_hex = name.len() == digits && name.bytes().all(is_digit);
    u32::from_str_radix(name, 16).ok().filter(|_| is_hex)
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

/// The path of an entry within its chip folder, such as `0/5/0fa9ef`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KeyPath([u8; 10]);

impl KeyPath {
    /// The path, with `/` between its components.
    pub fn as_str(&self) -> &str {
        // The bytes are ASCII.
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl fmt::Debug for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(feature = "std")]
impl AsRef<std::path::Path> for KeyPath {
    fn as_ref(&self) -> &std::path::Path {
        self.as_str().as_ref()
    }
}
