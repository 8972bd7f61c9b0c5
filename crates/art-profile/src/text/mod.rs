//! Profile text: the listings of classes and methods that `profman` reads and prints.
//!
//! ```text
//! # A class, a method with its flags, and a class with every method that has code.
//! Lcom/example/Main;
//! HSPLcom/example/Main;->main([Ljava/lang/String;)V
//! SLcom/example/Late;->*
//! # Samples from one app get an entry of their own.
//! {com.example.app}HLcom/example/Main;->add(II)I
//! ```
//!
//! Text is UTF-8, or MUTF-8 as `profman` prints it. A byte order mark, line endings, stray spaces,
//! trailing comments and lower-case flags make no difference. A name belongs to the first DEX file
//! that defines its class. Where `profman` drops a line, it is returned as [`Unresolved`].

mod list;
mod resolve;
mod rule;

use alloc::string::String;
use core::fmt;

pub use self::list::{list_boot_profile, list_profile};
pub use self::resolve::{resolve_boot_profile, resolve_profile};
use crate::{FileError, WriteError};

/// A line that added nothing to the profile.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unresolved {
    /// Its number, from 1.
    pub line: usize,
    /// The line, less the space around it.
    pub text: String,
    /// Why it added nothing.
    pub reason: Reason,
}

/// Why a line is [`Unresolved`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It is neither a class nor a method.
    Syntax,
    /// It has inline caches, which are not supported in text.
    InlineCaches,
    /// It has the wildcards of `profgen`, which are not supported.
    Wildcard,
    /// It is a line of an R8 mapping, and those are not supported.
    Mapping,
    /// No DEX file defines the class.
    UnknownClass,
    /// The DEX file that defines the class has no such method.
    UnknownMethod,
    /// It is a method with no flags, which a compilation profile cannot store.
    NoFlags,
    /// It is a class with flags.
    FlagsOnClass,
    /// It is a class or has an annotation, which a boot profile cannot store.
    NotInBootProfile,
    /// The version has no index for it: only 015 and 016 store arrays that no DEX file names.
    NoIndex,
}

/// Why text could not be resolved at all.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextError {
    /// The text has NUL bytes, as UTF-16 and binary files do.
    NotUtf8,
    /// A DEX file is damaged.
    Dex(FileError),
    /// A DEX file's location does not fit a boot profile.
    Location(WriteError),
}

impl From<FileError> for TextError {
    fn from(error: FileError) -> Self {
        Self::Dex(error)
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotUtf8 => {
                f.write_str("not UTF-8 text: it has NUL bytes; if it is UTF-16, save it as UTF-8")
            }
            Self::Dex(error) => error.fmt(f),
            Self::Location(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for TextError {}

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}: {}", self.line, self.reason, self.text)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Syntax => "expected `Lpkg/Class;` or `HSPLpkg/Class;->name(args)ret` in UTF-8",
            Self::InlineCaches => {
                "inline caches are not supported in text; remove `+` and what follows"
            }
            Self::Wildcard => "profgen's wildcards are not supported, only `Lpkg/Class;->*`",
            Self::Mapping => "R8 mappings are not supported; use the names in the DEX files",
            Self::UnknownClass => "no DEX file defines this class (R8 mappings are not applied)",
            Self::UnknownMethod => "the DEX file that defines this class has no such method",
            Self::NoFlags => "a method needs at least one of the flags H, S and P",
            Self::FlagsOnClass => "a class takes no flags",
            Self::NotInBootProfile => {
                "a boot profile holds only methods, with no classes or annotations"
            }
            Self::NoIndex => "this version of the format has no index for it",
        })
    }
}
