//! What a hook on `__cudaRegisterFatBinary` does: from a bare pointer to the module's images.
//!
//! Neither the wrapper record nor the call gives a length, so the hook asks `total_len` how far it
//! may read. `offload_bundle::{Wrapper, Bundle, CompressedBundle}` serve `__hipRegisterFatBinary` in
//! the same way, and `cubin::Cubin` serves `cuModuleLoadData`.
//!
//! `cargo run -p nv-fatbin --example intercept`
#![allow(unsafe_code)] // A hook has only pointers.

use std::{ptr, slice};

use nv_fatbin::{Compression, Fatbin, FatbinWriter, Kind, Length, NewImage, Result, Wrapper};

/// # Safety
///
/// `record` points at a wrapper whose fatbin is sound, and lives as long as the program.
unsafe fn registered_fatbin(record: *const u8) -> Result<Fatbin<'static>> {
    // SAFETY: the caller passes a whole wrapper.
    let wrapper = Wrapper::parse(unsafe { slice::from_raw_parts(record, Wrapper::LEN) })?;
    let start = ptr::with_exposed_provenance::<u8>(wrapper.address as usize);
    // SAFETY: `total_len` never gives a length that lies past the end of a sound fatbin.
    let prefix = |len: u64| unsafe { slice::from_raw_parts(start, len as usize) };

    let mut known = 0;
    loop {
        match Fatbin::total_len(prefix(known))? {
            Length::NeedMore(more) => known += more,
            Length::Total(len) => return Fatbin::parse(prefix(len)),
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // These stand in for what nvcc puts in a program.
    let mut writer = FatbinWriter::new();
    let ptx = NewImage::new(Kind::PTX, "sm_90".parse()?);
    writer.push(&ptx, b".version 7.8\n.target sm_90\n", Compression::None)?;
    let address = writer.to_vec()?.leak().as_ptr().expose_provenance() as u64;
    let record = [0x1_4662_43b1, address, 0].map(u64::to_le_bytes);

    // SAFETY: the record is whole, and the fatbin was just written and is never freed.
    let fatbin = unsafe { registered_fatbin(record.as_ptr().cast()) }?;
    println!("a fatbin of {} bytes", fatbin.as_bytes().len());
    for entry in fatbin.entries() {
        for image in entry?.images() {
            let image = image?;
            let target = image.target().map_or("no target".into(), |target| target.to_string());
            println!("  {:?} for {target}, {} bytes", image.kind(), image.size());
        }
    }
    Ok(())
}
