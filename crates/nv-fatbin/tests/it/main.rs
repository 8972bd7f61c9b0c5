//! Tests of fatbins. Those of `cubin` compare every image with cuobjdump's.

mod damage;
mod roundtrip;
mod samples;

use nv_fatbin::{Decoder, Fatbin, Image, Result};

/// Each image with its payload.
fn images(data: &[u8]) -> Result<Vec<(Image<'_>, Vec<u8>)>> {
    let (mut found, mut buffer) = (Vec::new(), Vec::new());
    for entry in Fatbin::parse(data)?.entries() {
        let entry = entry?;
        let decoded = entry.decode(&mut Decoder::default(), &mut buffer)?;
        for image in entry.images() {
            found.push((image?, image?.payload(decoded)?.to_vec()));
        }
    }
    Ok(found)
}

/// Whether the two differ at most in the padding that a cubin may keep.
fn is_same_payload(ours: &[u8], theirs: &[u8]) -> bool {
    let padding = ours.strip_prefix(theirs).or_else(|| theirs.strip_prefix(ours));
    padding.is_some_and(|padding| [0; 7].starts_with(padding))
}
