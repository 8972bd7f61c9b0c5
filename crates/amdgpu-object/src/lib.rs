//! AMD GPU code objects (`.hsaco`, `.co`), versions 2 to 6: their targets, lengths and kernels.
//!
//! A code object is an ELF64 file for machine 224, whose version is `EI_ABIVERSION` + 2. The low
//! byte of `e_flags` names the processor, and from version 4 two bits each set `xnack` (`0x300`) and
//! `sramecc` (`0xc00`). Kernels are described in notes: MessagePack from version 3, YAML before.
//! The new offload driver was seen to write several such notes, and all of them are read.
//!
//! ```no_run
//! let bytes = std::fs::read("kernels.hsaco")?;
//! let object = amdgpu_object::CodeObject::parse(&bytes)?;
//! for kernel in object.kernels()? {
//!     println!("{}: {:?} VGPRs", kernel.name.escape_ascii(), kernel.vector_registers);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]
#![forbid(unsafe_code)]
#![warn(clippy::arithmetic_side_effects, clippy::cast_possible_truncation)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used)]

extern crate alloc;

#[cfg(feature = "host")]
mod find;
mod kernel;
mod msgpack;
mod object;
mod yaml;

#[cfg(feature = "host")]
pub use find::{CodeObjects, Recognizer, find};
pub use kernel::{Kernel, Param};
pub use object::{CodeObject, Metadata};
pub use offkit_core::{Error, ErrorKind, Length, Result};
#[cfg(feature = "host")]
pub use offkit_host::Found;
