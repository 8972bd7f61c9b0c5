//! Small containers, sound unless a caller patches them.

use anyhow::Result;
use compressed_bundle::{CompressedBundleWriter, Compression};
use nv_fatbin::{FatbinWriter, Kind, NewImage};
use offload_binary::{ImageKind, OffloadBinaryWriter, OffloadKind};
use offload_bundle::{BundleWriter, EntryId};

/// `bytes` with `field` written over them at `offset`.
pub(super) fn patch<const N: usize>(bytes: &[u8], offset: usize, field: [u8; N]) -> Vec<u8> {
    [&bytes[..offset], &field, &bytes[offset + N..]].concat()
}

pub(super) fn bundle(payload: &[u8]) -> Result<Vec<u8>> {
    let mut writer = BundleWriter::new();
    writer.push(EntryId::new(b"hipv4-amdgcn-amd-amdhsa--gfx90a"), payload);
    Ok(writer.to_vec()?)
}

pub(super) fn compressed_bundle(payload: &[u8], compression: Compression) -> Result<Vec<u8>> {
    Ok(CompressedBundleWriter::new().with_compression(compression).to_vec(&bundle(payload)?)?)
}

/// A compressed bundle that declares 1000 bytes, and whose sound start is followed by 4 GiB of zeros.
pub(super) fn compressed_bundle_bomb() -> Result<Vec<u8>> {
    let block = |last: u32, kind: u32, len: usize| {
        ((len as u32) << 3 | kind << 1 | last).to_le_bytes()[..3].to_vec()
    };
    let start = bundle(b"payload")?;
    let zeros = [block(0, 1, 128 << 10), vec![0]].concat().repeat(32 << 10);
    let frame_header = b"\x28\xb5\x2f\xfd\x00\x58".to_vec();
    let frame = [frame_header, block(0, 0, start.len()), start, zeros, block(1, 0, 0)].concat();
    let fields = [32 + frame.len() as u64, 1000, 0].map(u64::to_le_bytes).concat();
    Ok([&b"CCOB\x03\0\x01\0"[..], &fields, &frame].concat())
}

pub(super) fn fatbin(payload: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let mut writer = FatbinWriter::new();
    writer.push(&NewImage::new(Kind::PTX, "sm_90".parse()?), payload, compression)?;
    Ok(writer.to_vec()?)
}

pub(super) fn offload_binary(payload: &[u8]) -> Result<Vec<u8>> {
    let writer = OffloadBinaryWriter::new(ImageKind::NONE, OffloadKind::OPENMP, payload);
    Ok(writer.with_string(b"arch", b"gfx90a").to_vec()?)
}

pub(super) fn archive(member: &[u8]) -> Vec<u8> {
    let header =
        format!("!<arch>\n{:<16}{:<12}0     0     644     {:<10}`\n", "m.o/", 0, member.len());
    [header.as_bytes(), member, &b"\n"[..member.len() % 2]].concat()
}

/// A zip64 file with one deflated member, which it declares to be `size` bytes long.
pub(super) fn zip(member: &[u8], size: u64) -> Vec<u8> {
    let stream = miniz_oxide::deflate::compress_to_vec(member, 6);
    let shorts = |values: &[u16]| Vec::from_iter(values.iter().flat_map(|n| n.to_le_bytes()));
    let longs = |values: &[u32]| Vec::from_iter(values.iter().flat_map(|n| n.to_le_bytes()));
    // Version, flags, method and date; CRC and sizes; the lengths of the name and the extra field.
    let sizes = longs(&[rawzip::crc32(member), u32::MAX, u32::MAX]);
    let shared = [shorts(&[45, 0, 8, 0, 33]), sizes, shorts(&[4, 20])].concat();
    let wide_sizes = [size, stream.len() as u64].map(u64::to_le_bytes).concat();
    let name_and_extra = [&b"m.so"[..], &shorts(&[1, 16]), &wide_sizes].concat();

    let local = [&b"PK\x03\x04"[..], &shared, &name_and_extra, &stream].concat();
    let central = [&b"PK\x01\x02\x2d\0"[..], &shared, &[0; 14], &name_and_extra].concat();
    let place = longs(&[central.len() as u32, local.len() as u32]);
    [&local[..], &central, b"PK\x05\x06", &shorts(&[0, 0, 1, 1]), &place, &[0; 2]].concat()
}

/// The header of an x86-64 library without sections, all of which is therefore searched.
pub(super) fn host_header() -> Vec<u8> {
    let header = patch(&[0; 64], 0, *b"\x7fELF\x02\x01\x01");
    patch(&patch(&header, 16, *b"\x03\0\x3e\0\x01"), 52, [64])
}
