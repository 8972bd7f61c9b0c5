//! Static archives.

use core::fmt;
use core::iter::FusedIterator;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMemberIterator};
use offkit_core::{Error, Result, wire};

/// An `ar` archive, in the GNU, BSD or Windows dialect.
#[derive(Clone, Copy)]
pub struct Archive<'data> {
    data: &'data [u8],
    file: ArchiveFile<'data>,
}

/// A member of an [`Archive`]. Names can repeat.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Member<'data> {
    /// Its name.
    pub name: &'data [u8],
    /// Where its bytes start in the archive.
    pub offset: u64,
    /// Its bytes.
    pub data: &'data [u8],
}

impl<'data> Archive<'data> {
    /// Whether `data` starts like an archive, thin or not.
    pub fn sniff(data: &[u8]) -> bool {
        data.starts_with(&MAGIC) || data.starts_with(&THIN_MAGIC)
    }

    /// Reads the archive's own tables. A thin archive is unsupported, since it holds no members.
    pub fn parse(data: &'data [u8]) -> Result<Self> {
        if !Self::sniff(data) {
            return Err(Error::wrong_format("an ar archive"));
        } else if data.starts_with(&THIN_MAGIC) {
            let what = "thin archive (it only names its members: give those files instead)";
            return Err(Error::unsupported(0, what, None));
        }
        let file = ArchiveFile::parse(data).map_err(|_| header_error(data, 8))?;
        Ok(Self { data, file })
    }

    /// Its members, in file order. The first error ends the walk.
    pub fn members(&self) -> Members<'data> {
        Members { data: self.data, members: Some(self.file.members()), next_header: 8 }
    }
}

/// The iterator of [`Archive::members`].
pub struct Members<'data> {
    data: &'data [u8],
    members: Option<ArchiveMemberIterator<'data>>,
    next_header: u64,
}

impl<'data> Iterator for Members<'data> {
    type Item = Result<Member<'data>>;

    fn next(&mut self) -> Option<Self::Item> {
        let member = self.members.as_mut()?.next()?;
        let member =
            member.map_err(|_| header_error(self.data, self.next_header)).and_then(|member| {
                let (offset, size) = member.file_range();
                self.next_header = offset.saturating_add(size).saturating_add(size & 1);
                let data = wire::bytes(self.data, offset, size, "an archive member")?;
                Ok(Member { name: member.name(), offset, data })
            });
        if member.is_err() {
            self.members = None;
        }
        Some(member)
    }
}

impl FusedIterator for Members<'_> {}

fn header_error(data: &[u8], offset: u64) -> Error {
    let header = wire::bytes(data, offset, 60, "an archive member header");
    header.err().unwrap_or(Error::malformed(offset, "whole archive members"))
}

impl fmt::Debug for Archive<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Archive({} bytes)", self.data.len())
    }
}

impl fmt::Debug for Members<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Members(at {:#x})", self.next_header)
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Member({}, {} bytes at {:#x})",
            self.name.escape_ascii(),
            self.data.len(),
            self.offset
        )
    }
}
