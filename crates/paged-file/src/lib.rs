//! Random access to a file larger than memory, within a memory budget.
//!
//! A [`PagedFile`] cuts a file into equal pages and maps each on first use. At the budget it unmaps
//! the page that was used least recently. Callers see none of this: they read integers and byte
//! ranges at any 64-bit offset, from any number of threads, and a read past the end is an error.
//!
//! ```
//! use std::io::Write;
//!
//! use paged_file::Options;
//!
//! let mut file = tempfile::tempfile()?;
//! file.write_all(b"\x00\x00\x01\x02 and some text")?;
//! let file = Options::new().page_size(8).budget(16).open_file(file)?;
//!
//! assert_eq!(file.read_be::<u32>(0)?, 0x0102);
//! assert_eq!(file.read_le::<u16>(2)?, 0x0201);
//! assert_eq!(*file.bytes(5, 13)?, *b"and some text"); // from three pages
//! assert!(file.read_be::<u64>(11).is_err());
//! assert!(file.resident() <= 16);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! # What a read costs
//!
//! | Case | Cost |
//! |---|---|
//! | The file fits the budget | A bounds check. Nothing would ever be unmapped, so the file is mapped as one page |
//! | The page is resident | A hash look-up under a lock that is sharded by thread |
//! | It is not | Unmapping one page and mapping another |
//!
//! To scan, take a page at a time from [`PagedFile::chunks`] or a [`Cursor`], which pay this once
//! for each page.
//!
//! # Files that change
//!
//! A mapped file must not be written to or truncated while it is open: borrowed bytes would change,
//! and touching a lost page raises `SIGBUS`. Where that cannot be ruled out, use [`Access::Read`].
//! Either way the length is taken once, on opening.
#![warn(clippy::cast_possible_truncation, clippy::unwrap_used)]

mod bytes;
mod cache;
mod cursor;
mod file;
mod integer;
mod memory;
mod options;
mod page;

pub use bytes::Bytes;
pub use cursor::{Chunks, Cursor};
pub use file::PagedFile;
pub use integer::Integer;
pub use options::{Access, Options};
