//! The zip files that hold DEX files and profiles: JAR, APK and `.dm`.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use std::io::{self, Write};

use miniz_oxide::inflate::decompress_to_vec_with_limit;
use offkit_core::wire;
use rawzip::{
    CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceArchive,
};

use crate::compilation::stream::inflate;
use crate::location::{Location, entry_name, entry_position};
use crate::{Dex, DexSet, Error, FileError, Limits, Result};

pub(crate) const APK_PROFILE: &str = "assets/dexopt/baseline.prof";
pub(crate) const APK_METADATA: &str = "assets/dexopt/baseline.profm";
pub(crate) const DM_PROFILE: &str = "primary.prof";
pub(crate) const DM_METADATA: &str = "primary.profm";
const PROFILE_MEMBERS: [&str; 4] = [APK_PROFILE, APK_METADATA, DM_PROFILE, DM_METADATA];

/// The DEX files and profiles of a zip file.
pub(crate) struct Archive<'data> {
    members: BTreeMap<&'data [u8], Member<'data>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'data> {
    stored: &'data [u8],
    method: CompressionMethod,
    declared_size: u64,
    crc32: u32,
}

impl<'data> Archive<'data> {
    pub(crate) fn sniff(data: &[u8]) -> bool {
        data.starts_with(b"PK\x03\x04") || data.starts_with(b"PK\x05\x06")
    }

    pub(crate) fn parse(data: &'data [u8]) -> Result<Self> {
        let zip = ZipArchive::from_slice(data).map_err(|_| {
            Error::malformed(data.len() as u64, "the end of a zip file's directory")
        })?;
        let mut members = BTreeMap::new();
        let mut unclaimed = data.len();
        for record in zip.entries() {
            let record =
                record.map_err(|_| Error::malformed(zip.directory_offset(), "a zip directory"))?;
            let at = record.central_directory_offset();
            let name_len = record.file_path().as_ref().len() as u64;
            // Taken from `data`, since the record's own copy lives only as long as `zip`.
            let name = wire::bytes(data, at.saturating_add(46), name_len, "a member's name")?;
            let is_profile = PROFILE_MEMBERS.iter().any(|member| member.as_bytes() == name);
            if !is_profile && entry_position(name).is_none() {
                continue;
            }
            let member = Member::locate(data, &zip, &record)?;
            unclaimed = (unclaimed.checked_sub(member.stored.len()))
                .ok_or(Error::malformed(at, "zip members that do not overlap"))?;
            if members.insert(name, member).is_some() {
                return Err(Error::malformed(at, "zip members with distinct names"));
            }
        }
        Ok(Self { members })
    }

    pub(crate) fn member(&self, name: &str) -> Option<Member<'data>> {
        self.members.get(name.as_bytes()).copied()
    }
}

impl<'data> Member<'data> {
    fn locate(
        data: &'data [u8],
        zip: &ZipSliceArchive<&[u8]>,
        record: &ZipFileHeaderRecord<'_>,
    ) -> Result<Self> {
        let at = record.local_header_offset();
        let entry = zip.get_entry(record.wayfinder());
        let (start, end) =
            entry.map_err(|_| Error::malformed(at, "a zip member"))?.compressed_data_range();
        Ok(Self {
            stored: wire::bytes(data, start, end.saturating_sub(start), "a zip member")?,
            method: record.compression_method(),
            declared_size: record.uncompressed_size_hint(),
            crc32: record.crc32(),
        })
    }

    pub(crate) fn is_compressed(&self) -> bool {
        self.method != CompressionMethod::STORE
    }

    pub(crate) fn read(&self, max_expanded: u64) -> Result<Cow<'data, [u8]>> {
        let bytes: Cow<'_, [u8]> = match self.method {
            CompressionMethod::STORE => self.stored.into(),
            CompressionMethod::DEFLATE if self.declared_size > max_expanded => {
                return Err(Error::limit_exceeded(0, "the expanded size", max_expanded));
            }
            CompressionMethod::DEFLATE => {
                inflate(self.stored, self.declared_size, decompress_to_vec_with_limit)?.into()
            }
            other => return Err(Error::unsupported(0, "zip method", Some(other.as_u16().into()))),
        };
        match rawzip::crc32(&bytes) {
            computed if computed == self.crc32 => Ok(bytes),
            computed => Err(Error::hash_mismatch(0, "CRC-32", self.crc32.into(), computed.into())),
        }
    }
}

impl<'data> DexSet<'data> {
    /// Adds the DEX files of a JAR or APK, or a bare DEX file, and returns how many there were.
    ///
    /// Like ART, it takes `classes.dex`, `classes2.dex` and so on up to the first that is absent.
    /// A bare file also answers to the CRC-32 of its bytes, as it would inside an APK.
    ///
    /// # Errors
    ///
    /// If `data` is neither a zip nor a DEX file, or is damaged. The set is then unchanged.
    pub fn add(
        &mut self,
        location: impl AsRef<[u8]>,
        data: &'data [u8],
        limits: Limits,
    ) -> Result<u32, FileError> {
        let mut next = Location { path: location.as_ref(), position: 0 };
        if !Archive::sniff(data) {
            if !Dex::sniff(data) && !data.starts_with(b"cdex") {
                return Err(Error::wrong_format("an APK, JAR or DEX file").into());
            }
            let crc32 = rawzip::crc32(data);
            return Ok(self.push(next, data.into(), |dex, _| [dex.adler32(), crc32])?);
        }
        let archive = Archive::parse(data)?;
        let mut added = Self::new();
        for name in (0..).map(entry_name) {
            let Some(member) = archive.member(&name) else { break };
            // For the members of a container, some releases count up from the CRC and some do not.
            let checksums = |_: &Dex<'_>, nth| [member.crc32.wrapping_add(nth), member.crc32];
            next.position = (member.read(limits.max_expanded))
                .and_then(|bytes| added.push(next, bytes, checksums))
                .map_err(|error| FileError::inside(&name, error))?;
        }
        self.append(added);
        Ok(next.position)
    }
}

pub(crate) fn write_dm(profile: &[u8], out: impl Write) -> io::Result<()> {
    let name = if profile.starts_with(b"prm") { DM_METADATA } else { DM_PROFILE };
    let mut zip = ZipArchiveWriter::new(out);
    // Sizes follow the data here, which Java's zip readers accept only for a deflated member.
    let member = zip.new_file(name).compression_method(CompressionMethod::DEFLATE);
    let (mut entry, _) = member.start().map_err(into_io)?;
    entry.write_all(&miniz_oxide::deflate::compress_to_vec(profile, 6))?;
    let sizes = rawzip::DataDescriptorOutput::new(rawzip::crc32(profile), profile.len() as u64);
    entry.finish(sizes).map_err(into_io)?;
    zip.finish().map(drop).map_err(into_io)
}

fn into_io(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error,
        other => io::Error::other(rawzip::Error::from(other)),
    }
}
