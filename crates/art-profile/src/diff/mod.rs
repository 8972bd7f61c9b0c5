//! What differs between two profiles, and whether it matters.
//!
//! Methods and classes are compared by name where the DEX files of both sides are at hand, so that
//! indexes that shift between builds do not count. Otherwise they are compared by index.

mod boot;
mod compilation;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

pub use self::boot::boot_profiles;
pub use self::compilation::profiles;
use crate::verify::Table;
use crate::{MethodFlags, Version};

/// One difference between an old profile and a new one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The key or location of the DEX file that it concerns, from the old profile if it is there.
    pub key: Option<Vec<u8>>,
    /// What differs.
    pub change: Change,
}

/// What differs in a [`Difference`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Change {
    /// The format's version.
    Version { old: Option<Version>, new: Option<Version> },
    /// The order in which the DEX files are listed.
    DexOrder,
    /// The DEX file has a `new` key.
    Key { new: Vec<u8> },
    /// The DEX file's checksum.
    Checksum { old: u32, new: u32 },
    /// The number of items in a `table` of the DEX file.
    Count { table: Table, old: u32, new: u32 },
    /// The DEX file was `added`, or else removed.
    Dex { added: bool },
    /// The flags of a `method`, which are empty where it is absent.
    Method { method: Label, old: MethodFlags, new: MethodFlags },
    /// A `class` was `added`, or else removed.
    Class { class: Label, added: bool },
    /// One side has type indexes and the other `class_def` indexes, and the DEX file is unknown.
    IncomparableClasses,
    /// The inline caches of a `method`.
    InlineCaches { method: Label },
    /// The sections of unknown types.
    OtherSections,
    /// How many times a boot profile lists a `method`.
    BootMethod { method: Label, old: usize, new: usize },
    /// The order of the methods that two boot profiles share, from a `position` among them on.
    MethodOrder { position: usize },
}

/// The classes of [`Change`], from the harmless to the substantial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The same content, stored differently.
    Encoding,
    /// A boot profile has its methods in another order, which is what such a profile conveys.
    MethodOrder,
    /// The profiles were made for different builds of a DEX file.
    Build,
    /// The methods or classes differ.
    Content,
}

impl Change {
    /// The class of this change.
    pub fn cause(&self) -> Cause {
        match self {
            Self::Version { .. } | Self::DexOrder | Self::Key { .. } => Cause::Encoding,
            Self::MethodOrder { .. } => Cause::MethodOrder,
            Self::Checksum { .. } | Self::Count { .. } | Self::Dex { .. } => Cause::Build,
            Self::Method { .. }
            | Self::Class { .. }
            | Self::IncomparableClasses
            | Self::InlineCaches { .. }
            | Self::OtherSections
            | Self::BootMethod { .. } => Cause::Content,
        }
    }
}

/// A method or class, by name if that is known.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// Its index in the DEX file.
    Index(u32),
    /// Its name.
    Name(String),
}

impl Label {
    fn new(index: u32, name: Option<String>) -> Self {
        name.map_or(Self::Index(index), Self::Name)
    }
}

/// The keys whose values differ, each with both values. An absent value is the default.
fn changed<K: Ord + Clone, V: PartialEq + Default + Clone>(
    old: &BTreeMap<K, V>,
    new: &BTreeMap<K, V>,
) -> Vec<(K, V, V)> {
    let differs = |key: &&K| old.get(key) != new.get(key);
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(differs).collect();
    let value = |map: &BTreeMap<K, V>, key| map.get(key).cloned().unwrap_or_default();
    keys.into_iter().map(move |key| (key.clone(), value(old, key), value(new, key))).collect()
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(f, "{}: ", String::from_utf8_lossy(key))?;
        }
        self.change.fmt(f)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |added: &bool| if *added { "added" } else { "removed" };
        match self {
            Self::Version { old, new } => {
                let [old, new] = [old, new].map(|version| version.map_or("none", Version::digits));
                write!(f, "version {old} -> {new}")
            }
            Self::DexOrder => f.write_str("the DEX files are listed in another order"),
            Self::Key { new } => write!(f, "listed as {}", String::from_utf8_lossy(new)),
            Self::Checksum { old, new } => write!(f, "checksum {old:08x} -> {new:08x}"),
            Self::Count { table, old, new } => write!(f, "count of {table} {old} -> {new}"),
            Self::Dex { added } => write!(f, "DEX file {}", verb(added)),
            Self::Method { method, old: MethodFlags::NONE, new } => {
                write!(f, "method {method} added ({new})")
            }
            Self::Method { method, old, new: MethodFlags::NONE } => {
                write!(f, "method {method} removed ({old})")
            }
            Self::Method { method, old, new } => write!(f, "method {method} flags {old} -> {new}"),
            Self::Class { class, added } => write!(f, "class {class} {}", verb(added)),
            Self::IncomparableClasses => {
                f.write_str("these versions' classes cannot be compared without the DEX file")
            }
            Self::InlineCaches { method } => write!(f, "method {method} has other inline caches"),
            Self::OtherSections => f.write_str("sections of unknown types differ"),
            Self::BootMethod { method, old: 0, new: 1 } => write!(f, "method {method} added"),
            Self::BootMethod { method, old: 1, new: 0 } => write!(f, "method {method} removed"),
            Self::BootMethod { method, old, new } => {
                write!(f, "method {method} listed {old} -> {new} times")
            }
            Self::MethodOrder { position } => {
                write!(f, "the shared methods are in another order after the first {position}")
            }
        }
    }
}
