//! NVIDIA fatbins: the alternative builds of one CUDA module.
//!
//! NVIDIA publishes no specification. All that follows was observed in the output of CUDA 11.8 to
//! 13.5. Integers are little-endian.
//!
//! A fatbin is `50 ED 55 BA`, a `u16` version (1), a `u16` header size (16) and the `u64` size of its
//! entries. Each [`Entry`] is a header, its strings and a payload, all padded to eight bytes:
//!
//! | Offset | Field |
//! |---|---|
//! | `0x00` | `u16` [`Kind`], `u16` `0x0101`, `u32` header size |
//! | `0x08` | `u64` stored size, `u32` compressed size, `u32` offset of the options record |
//! | `0x18` | `u16` minor and major version, `u32` architecture |
//! | `0x20` | `u32` offset and length of the identifier, `u64` [`Flags`] |
//! | `0x30` | `u64` used only by obfuscated entries, `u64` size after decoding |
//!
//! An entry holds one [`Image`], except that a group (`nvcc --concat`) compresses several together.
//!
//! ```
//! # #[cfg(feature = "zstd")] {
//! use nv_fatbin::{Compression, Decoder, Fatbin, FatbinWriter, Kind, NewImage};
//!
//! let mut writer = FatbinWriter::new();
//! let ptx = NewImage::new(Kind::PTX, "sm_90".parse()?);
//! writer.push(&ptx, b".version 8.0", Compression::Zstd)?;
//! let bytes = writer.to_vec()?;
//!
//! let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
//! for entry in Fatbin::parse(&bytes)?.entries() {
//!     let entry = entry?;
//!     let decoded = entry.decode(&mut decoder, &mut buffer)?;
//!     for image in entry.images() {
//!         assert_eq!(image?.payload(decoded)?, b".version 8.0");
//!     }
//! }
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `cubin` crate finds the fatbins of a library.
#![no_std]
#![forbid(unsafe_code)]
#![warn(clippy::arithmetic_side_effects, clippy::cast_possible_truncation)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod entry;
mod fatbin;
mod image;
mod layout;
mod wrapper;
#[cfg(feature = "std")]
mod write;

pub use entry::Entry;
pub use fatbin::{Entries, Fatbin};
pub use gpu_target::{Sm, Suffix, Version};
pub use image::{Image, Images};
pub use layout::{Flags, Kind};
pub use offkit_core::{Compression, Decoder, Error, ErrorKind, Length, Limits, Result};
pub use wrapper::Wrapper;
#[cfg(feature = "std")]
pub use write::{FatbinWriter, NewImage};
