//! Reads, searches, samples and merges HPCToolkit's trace files, however large.
//!
//! A [`Trace`] holds [`Rank`]s, each the timeline of a process, a thread or a GPU stream. A rank is
//! a run of [`Record`]s in order of time. All are read through [`paged_file`], so a call reads only
//! what it needs, memory stays within a budget, and threads can share a trace.
//!
//! ```
//! use hpctoolkit_trace::Trace;
//! use hpctoolkit_trace::paged_file::PagedFile;
//!
//! let mut bytes = b"HPCRUN-trace______01.00b".to_vec();
//! for (time, id) in [(100u64, 7u32), (200, 8), (300, 9)] {
//!     bytes.extend(time.to_be_bytes());
//!     bytes.extend(id.to_be_bytes());
//! }
//! let trace = Trace::new(PagedFile::from_bytes(&bytes)?)?; // or `Trace::open(path)`
//!
//! for rank in trace.ranks() {
//!     let rank = rank?;
//!     assert_eq!(rank.at_or_before(290)?.map(|record| record.id), Some(8));
//!     assert_eq!(rank.nearest(290)?.map(|record| record.id), Some(9));
//!     assert_eq!(rank.window(150..)?.count(), 2);
//! }
//! # Ok::<(), hpctoolkit_trace::Error>(())
//! ```
//!
//! # Layouts
//!
//! A record is a `u64` time and a `u32` id. Offsets count from the start of the file.
//!
//! **`*.hpctrace`** is one rank, big-endian:
//!
//! | Offset | Size | Field |
//! |---|---|---|
//! | 0 | 18 | `HPCRUN-trace______` |
//! | 18 | 5 | Version, `01.00` or `01.01` |
//! | 23 | 1 | `b` |
//! | 24 | 8 | Flags, absent in 1.00. Bit 0 adds a `u32` metric id to each record |
//! | 32 or 24 | | Records, to the end of the file |
//!
//! **`experiment.mt`** is an index and then whole `.hpctrace` files, big-endian:
//!
//! | Offset | Size | Field |
//! |---|---|---|
//! | 0 | 4 | Bit 0: some process id is not 0. Bit 1: some thread id is not 0 |
//! | 4 | 4 | Rank count |
//! | 8 | 16 each | `u32` process, `u32` thread, `u64` offset. A rank ends where the next starts |
//! | end - 8 | 8 | `0xffff_ffff_dead_f00d` |
//!
//! **`trace.db`** is all ranks of a newer database, little-endian:
//!
//! | Offset | Size | Field |
//! |---|---|---|
//! | 0 | 16 | `HPCTOOLKITtrce`, major version (4), minor version |
//! | 16 | 16 | Size and offset of the section |
//! | section | 16 | `u64` offset of the table, `u32` row count, `u8` row length, padding |
//! | section + 16 | 16 | Smallest and largest time |
//! | table | 24 or more each | `u32` profile, padding, `u64` start and `u64` end of its records |
//! | end - 8 | 8 | `trace.db` |
//!
//! Real files confirm all of this but version 1.00 and the metric id, which follow HPCToolkit's
//! source. They also show empty ranks, repeated times, and `trace.db` records out of table order.
#![forbid(unsafe_code)]
#![warn(clippy::arithmetic_side_effects, clippy::cast_possible_truncation)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used)]

mod error;
mod layout;
mod merge;
mod rank;
mod record;
mod sample;
mod trace;

pub use error::{Error, Result};
pub use layout::Format;
pub use merge::MergeWriter;
pub use offkit_core::{Error as ParseError, ErrorKind};
pub use paged_file;
pub use rank::{Rank, RankInfo};
pub use record::{Record, Records};
pub use sample::Samples;
pub use trace::{Ranks, Trace};
