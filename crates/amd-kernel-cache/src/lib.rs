//! The cache in which AMD's OpenCL runtime keeps compiled kernels: its entries, keys and index,
//! and with the `std` feature a `Store` that can share a tree with that runtime.
//!
//! ```
//! use amd_kernel_cache::{Entry, EntryWriter, Format, Generation, Inputs, KeyHash};
//!
//! let format = Format::new(Generation::V1, KeyHash::Gnu64);
//! let inputs = Inputs::new(b"-O3", &[b"abc"]);
//! assert_eq!(format.key(&inputs).path().as_str(), "3/2/4967a4");
//!
//! let file = EntryWriter::new(format.layout(), inputs, b"machine code")?.to_vec();
//! let entry = Entry::parse(&file)?;
//! assert_eq!(entry.compare(&inputs), Ok(()));
//! assert_eq!(entry.binary(), b"machine code");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The tree
//!
//! Each chip has a folder, such as `~/.AMD/CLCache_rocm/AMD-AMDGPU-8-0-3`. It holds the [`Index`]
//! in a file named `cacheDir`, perhaps a `cacheError.log`, and folders `0/0` to `f/f` with an
//! [`Entry`] for each build, at the path that its [`Key`] spells.
//!
//! # An entry
//!
//! Integers are little-endian. A *word* is the writer's `size_t`, whose size no field records.
//!
//! | Field | v0, 8-byte word | v0, 4-byte word | v1, 8-byte word | v1, 4-byte word |
//! |---|---|---|---|---|
//! | `AMD\0` | 0 | 0 | 0 | 0 |
//! | 4 bytes of padding | 4 | | | |
//! | `u32` format version, 1 | | | 4 | 4 |
//! | `u32` bitness | | | 8 | 8 |
//! | `u32` number of sources | | | 12 | 12 |
//! | word: length of the options | 8 | 4 | 16 | 16 |
//! | word: length of the binary | 16 | 8 | 24 | 20 |
//! | the options | 24 | 12 | 32 | 24 |
//!
//! Each source follows as a word and that many bytes, and the binary ends the file.
//!
//! **The format has no checksum.** A file of the wrong length is detected, and so is a changed
//! input, but a changed byte of the binary is not.
//!
//! All four layouts and the two GNU hashes were observed by running AMD's published code on x86-64
//! and i386 Linux. The Windows hashes and paths come from reading sources. No tree written by an
//! installed driver was examined. The names v0 and v1 are this crate's own.
#![no_std]
#![forbid(unsafe_code)]
#![warn(clippy::arithmetic_side_effects, clippy::cast_possible_truncation)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod entry;
mod format;
mod hash;
mod index;
mod key;
mod lookup;
#[cfg(all(feature = "std", any(unix, windows)))]
mod store;
mod writer;

pub use entry::{Entry, Sources};
pub use format::{Format, Generation, Layout, WordSize};
pub use hash::KeyHash;
pub use index::Index;
pub use key::{Key, KeyPath};
pub use lookup::{Inputs, Miss};
pub use offkit_core::{Error, ErrorKind, Result};
#[cfg(all(feature = "std", any(unix, windows)))]
pub use store::{
    ChipFolder, ChipFolders, EntryFile, EntryFiles, Finding, FindingKind, Hit, Lookup, Report,
    Store, StoreError, StoreOptions, Usage, default_root,
};
pub use writer::{EntryWriter, WriteError};
