//! The truncated MD5 that a compressed bundle stores.

use core::fmt;

use md5::{Digest, Md5};

/// The first eight bytes of the MD5 of a decoded bundle, as the little-endian number that LLVM prints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Hash(pub u64);

impl Hash {
    /// The hash of a whole decoded bundle.
    pub fn of(bundle: &[u8]) -> Self {
        let mut hasher = Hasher::new();
        hasher.update(bundle);
        hasher.finish()
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}

/// Computes a [`Hash`](struct@Hash) piece by piece.
///
/// Hashing is slower than zstd, so it pays to run it on a thread of its own.
#[derive(Debug, Clone, Default)]
pub struct Hasher(Md5);

impl Hasher {
    /// A hasher that has seen no bytes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The hash of all the bytes.
    pub fn finish(self) -> Hash {
        let [a, b, c, d, e, f, g, h, ..]: [u8; 16] = self.0.finalize().into();
        Hash(u64::from_le_bytes([a, b, c, d, e, f, g, h]))
    }
}
