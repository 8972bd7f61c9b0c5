//! Checking a chip folder.

use std::path::PathBuf;
use std::vec::Vec;
use std::{fmt, io};

use super::error::{Result, StoreError};
use super::walk::{Item, Walk};
use super::{ChipFolder, Usage};
use crate::{Entry, Error, Key, Layout};

/// What [`ChipFolder::verify`] saw.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The entry files, sound or not.
    pub usage: Usage,
    /// Damage and lesser remarks, in order of path and with the index last.
    pub findings: Vec<Finding>,
}

/// A remark about one file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The file.
    pub path: PathBuf,
    /// The remark.
    pub kind: FindingKind,
}

/// What is remarkable about a file.
#[derive(Debug)]
#[non_exhaustive]
pub enum FindingKind {
    /// An entry or the index contradicts its format.
    Damaged(Error),
    /// No known hash of the entry's inputs gives its name.
    Misnamed,
    /// The folder has no index.
    MissingIndex,
    /// It could not be read, so it was not checked.
    Unreadable(io::Error),
    /// Another process is writing it in place, so it was not checked.
    Busy,
    /// The index counts this many bytes, and the files take another number. That is normal for a
    /// tree of AMD's runtime.
    Counter(u64),
    /// It is an unfinished entry, whose writer is at work or was killed.
    Draft,
    /// It is no part of a cache.
    Stray,
}

impl FindingKind {
    /// Whether the cache is damaged, as opposed to untidy or unchecked.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Misnamed | Self::MissingIndex)
    }

    /// What is wrong with `data` as the entry named `key`, if anything.
    pub fn of_entry(data: &[u8], key: Key) -> Option<Self> {
        // A file can add up in two layouts, and then its name decides.
        let mut readings = Layout::ALL.iter().flat_map(|&layout| Entry::parse_as(data, layout));
        if readings.any(|entry| entry.hashes_for(key).next().is_some()) {
            return None;
        }
        Some(Entry::parse(data).map_or_else(Self::Damaged, |_| Self::Misnamed))
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(error) => error.fmt(f),
            Self::Misnamed => f.write_str("the name is not the key of the entry's inputs"),
            Self::MissingIndex => f.write_str("the index is missing"),
            Self::Unreadable(error) => error.fmt(f),
            Self::Busy => f.write_str("not checked: another process is writing it"),
            Self::Counter(size) => write!(f, "the counter of {size} bytes differs from the files"),
            Self::Draft => f.write_str("an unfinished entry"),
            Self::Stray => f.write_str("not part of the cache"),
        }
    }
}

impl ChipFolder {
    /// Checks the index, and each entry's layout and name.
    ///
    /// The name vouches for an entry's inputs. Nothing vouches for the bytes of its binary.
    pub fn verify(&self) -> Result<Report> {
        let mut report = Report::default();
        for item in Walk::new(self.path())? {
            let finding = item.and_then(|item| match item {
                Item::Entry(file) => {
                    report.usage = report.usage.plus(&file);
                    let kind = self.check_entry(file.key)?;
                    Ok(kind.map(|kind| Finding { path: self.path().join(file.key.path()), kind }))
                }
                Item::Draft(path) => Ok(Some(Finding { path, kind: FindingKind::Draft })),
                Item::Stray(path) => Ok(Some(Finding { path, kind: FindingKind::Stray })),
            });
            report.findings.extend(finding.or_else(as_finding)?);
        }
        report.findings.extend(self.check_index(report.usage).or_else(as_finding)?);
        Ok(report)
    }

    pub(super) fn check_entry(&self, key: Key) -> Result<Option<FindingKind>> {
        Ok(self.read(key)?.and_then(|bytes| FindingKind::of_entry(&bytes, key)))
    }

    fn check_index(&self, usage: Usage) -> Result<Option<Finding>> {
        let kind = match self.index() {
            Ok(index) if index.size_counter() == usage.size => return Ok(None),
            Ok(index) => FindingKind::Counter(index.size_counter()),
            Err(error) if error.is_not_found() => FindingKind::MissingIndex,
            Err(error) => return Err(error),
        };
        Ok(Some(Finding { path: self.index_path(), kind }))
    }
}

/// Turns a failure with one file into a finding, so that the other files are still checked.
fn as_finding(error: StoreError) -> Result<Option<Finding>> {
    let (path, kind) = match error {
        StoreError::Io { path, error } => (path, FindingKind::Unreadable(error)),
        StoreError::Damaged { path, error } => (path, FindingKind::Damaged(error)),
        StoreError::Busy(path) => (path, FindingKind::Busy),
        other => return Err(other),
    };
    Ok(Some(Finding { path, kind }))
}
