//! `std::hash<std::string>` as each C++ library computes it.

use core::fmt;

use crate::WordSize;

/// The string hash of the C++ library that a cache's writer was built with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyHash {
    /// 64-bit libstdc++: MurmurHash64A.
    Gnu64,
    /// 32-bit libstdc++: MurmurHash2.
    Gnu32,
    /// 64-bit Visual Studio 2015 and later: FNV-1a.
    Fnv64,
    /// 64-bit Visual Studio 2012: FNV-1a, with the high half folded into the low one.
    Fnv64Folded,
    /// 32-bit Visual Studio: FNV-1a.
    Fnv32,
}

impl KeyHash {
    /// Every hash, the likeliest first.
    pub const ALL: &'static [Self] =
        &[Self::Gnu64, Self::Gnu32, Self::Fnv64, Self::Fnv64Folded, Self::Fnv32];

    /// The word size of the programs that use this hash.
    pub const fn word_size(self) -> WordSize {
        match self {
            Self::Gnu64 | Self::Fnv64 | Self::Fnv64Folded => WordSize::Eight,
            Self::Gnu32 | Self::Fnv32 => WordSize::Four,
        }
    }

    /// The hash of `bytes`. A 32-bit hash leaves the high half zero.
    pub fn hash(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Gnu64 => murmur64(bytes),
            Self::Gnu32 => murmur32(bytes).into(),
            Self::Fnv64 => fnv64(bytes),
            Self::Fnv64Folded => fold(fnv64(bytes), 32),
            Self::Fnv32 => fnv32(bytes).into(),
        }
    }
}

impl fmt::Display for KeyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gnu64 => "gnu64",
            Self::Gnu32 => "gnu32",
            Self::Fnv64 => "fnv64",
            Self::Fnv64Folded => "fnv64_folded",
            Self::Fnv32 => "fnv32",
        })
    }
}

const GNU_SEED: u32 = 0xc70f_6907;

fn murmur64(bytes: &[u8]) -> u64 {
    let spread = |value: u64| value.wrapping_mul(0xc6a4_a793_5bd1_e995);
    let (words, rest) = bytes.as_chunks();
    let mut hash = u64::from(GNU_SEED) ^ spread(bytes.len() as u64);
    for &word in words {
        hash = spread(hash ^ spread(fold(spread(u64::from_le_bytes(word)), 47)));
    }
    if !rest.is_empty() {
        hash = spread(hash ^ little_endian(rest));
    }
    fold(spread(fold(hash, 47)), 47)
}

#[allow(clippy::cast_possible_truncation, reason = "the hash wraps at 32 bits")]
fn murmur32(bytes: &[u8]) -> u32 {
    let spread = |value: u32| value.wrapping_mul(0x5bd1_e995);
    let fold = |value: u32, shift: u32| value ^ (value >> shift);
    let (words, rest) = bytes.as_chunks();
    let mut hash = GNU_SEED ^ bytes.len() as u32;
    for &word in words {
        hash = spread(hash) ^ spread(fold(spread(u32::from_le_bytes(word)), 24));
    }
    if !rest.is_empty() {
        hash = spread(hash ^ little_endian(rest) as u32);
    }
    fold(spread(fold(hash, 13)), 15)
}

fn fnv64(bytes: &[u8]) -> u64 {
    let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

fn fnv32(bytes: &[u8]) -> u32 {
    let step = |hash: u32, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x100_0193);
    bytes.iter().fold(0x811c_9dc5, step)
}

fn fold(value: u64, shift: u32) -> u64 {
    value ^ (value >> shift)
}

/// Up to eight bytes as one integer.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| (value << 8) | u64::from(byte))
}
