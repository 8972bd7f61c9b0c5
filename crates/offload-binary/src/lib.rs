//! LLVM's OffloadBinary: the container of the new offload driver, kept in `.llvm.offloading`.
//!
//! Integers are little-endian, and offsets count from the magic.
//!
//! | Record | Fields |
//! |---|---|
//! | header | `10 FF 10 AD`, `u32` version, `u64` total size, `u64` offset of the entries, `u64` entry size (version 1) or count (version 2) |
//! | entry | `u16` image kind, `u16` offload kind, `u32` flags, `u64` offset and count of its strings, `u64` offset and size of its image |
//! | string | `u64` offsets of a NUL-terminated key and value; version 2 adds the value's `u64` size |
//!
//! Version 1 was checked against LLVM 19 and 22. Version 2 follows LLVM's later headers.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use offload_binary::{ImageKind, OffloadBinary, OffloadBinaryWriter, OffloadKind};
//!
//! let bytes = OffloadBinaryWriter::new(ImageKind::OBJECT, OffloadKind::OPENMP, b"an image")
//!     .with_string(b"arch", b"gfx90a")
//!     .to_vec()?;
//! for entry in OffloadBinary::parse(&bytes)?.entries() {
//!     assert_eq!(entry?.get(b"arch"), Some(&b"gfx90a"[..]));
//! }
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]
#![forbid(unsafe_code)]
#![warn(clippy::arithmetic_side_effects, clippy::cast_possible_truncation)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used)]

#[cfg(feature = "std")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "host")]
mod find;
mod layout;
mod read;
#[cfg(feature = "std")]
mod write;

#[cfg(feature = "host")]
pub use find::{OffloadBinaries, Recognizer, find};
pub use layout::{ImageKind, OffloadKind};
pub use offkit_core::{Error, ErrorKind, Length, Result};
#[cfg(feature = "host")]
pub use offkit_host::Found;
pub use read::{Entries, Entry, OffloadBinary, Strings};
#[cfg(feature = "std")]
pub use write::OffloadBinaryWriter;
