//! The text form. Editors may have added a byte order mark or changed the line ends.

use memchr::{memchr, memmem};
use offkit_core::wire::{self, Bytes};
use offkit_core::{Error, Result};

use crate::table::LONGEST_ID;
use crate::{Entry, EntryId};

pub(crate) const START: &str = " __CLANG_OFFLOAD_BUNDLE____START__ ";
pub(crate) const END: &str = " __CLANG_OFFLOAD_BUNDLE____END__ ";

/// What opens the marker lines of a text bundle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Comment {
    /// `//`, for preprocessed source.
    Slashes,
    /// `#`, for assembly and dependency files.
    Hash,
    /// `;`, for LLVM assembly.
    Semicolon,
}

impl Comment {
    /// The comment of a `clang-offload-bundler --type`, such as `hipi`; `None` if it is not text.
    pub fn for_type(file_type: &str) -> Option<Self> {
        match file_type {
            "i" | "ii" | "cui" | "hipi" => Some(Self::Slashes),
            "d" | "s" => Some(Self::Hash),
            "ll" => Some(Self::Semicolon),
            _ => None,
        }
    }

    /// Its characters.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Slashes => "//",
            Self::Hash => "#",
            Self::Semicolon => ";",
        }
    }
}

pub(crate) fn sniff(data: &[u8]) -> Option<Comment> {
    let start = wire::head(data, 256);
    let comments = [Comment::Slashes, Comment::Hash, Comment::Semicolon];
    comments.into_iter().find(|&comment| after_start_marker(start, comment).is_some())
}

/// The length of the bundle: up to the end of its last end marker.
pub(crate) fn measure(data: &[u8], comment: Comment) -> Result<u64> {
    let mut len = 0;
    while let Some((_, end)) = entry_at(data, len, comment)? {
        len = end;
    }
    Ok(if wire::tail(data, len).trim_ascii().is_empty() { data.len() as u64 } else { len })
}

/// The first entry from `offset` on, and where it ends. Like LLVM, this steps over other lines.
pub(crate) fn entry_at(
    data: &[u8],
    offset: u64,
    comment: Comment,
) -> Result<Option<(Entry<'_>, u64)>> {
    let position = |rest: &[u8]| data.len().saturating_sub(rest.len()) as u64;
    let text = wire::tail(data, offset);
    let line = after_start_marker(text, comment)
        .or_else(|| markers(text, comment, START).next().map(|(_, line)| line));
    let Some(line) = line else { return Ok(None) };
    let (id, body) = split_line(line);
    let is_crlf = id.ends_with(b"\r");
    let id = EntryId::new(id.trim_ascii());

    let Some((payload, rest)) = split_at_end(body, comment, id) else {
        let (what, present) = ("a text entry with its end marker", body.len() as u64);
        return Err(Error::truncated(position(body), what, present.saturating_add(1), present));
    };
    let payload = Bytes(payload.strip_suffix(b"\r").filter(|_| is_crlf).unwrap_or(payload));
    Ok(Some((Entry { id, offset: position(body), payload }, position(rest))))
}

/// What precedes and follows the end marker of `id`. Those of other IDs do not count, since a
/// payload may be a bundle itself.
pub(crate) fn split_at_end<'data>(
    text: &'data [u8],
    comment: Comment,
    id: EntryId<'_>,
) -> Option<(&'data [u8], &'data [u8])> {
    markers(text, comment, END).find_map(|(before, line)| {
        let (found, rest) = split_line(line);
        (found.trim_ascii() == id.as_bytes()).then_some((before, rest))
    })
}

/// For each line that opens with `comment` and `word`: the text before its newline, and after `word`.
fn markers<'data>(
    text: &'data [u8],
    comment: Comment,
    word: &'static str,
) -> impl Iterator<Item = (&'data [u8], &'data [u8])> {
    memmem::find_iter(text, word).filter_map(move |at| {
        let (before, marker) = text.split_at_checked(at)?;
        let before = before.strip_suffix(comment.as_str().as_bytes())?.strip_suffix(b"\n")?;
        Some((before, marker.get(word.len()..)?))
    })
}

fn after_start_marker(text: &[u8], comment: Comment) -> Option<&[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
    text.strip_prefix(comment.as_str().as_bytes())?.strip_prefix(START.as_bytes())
}

/// The rest of a marker's line, and what follows it.
fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    let line = wire::head(text, LONGEST_ID.saturating_add(1));
    let len = memchr(b'\n', line).unwrap_or(line.len()) as u64;
    (wire::head(text, len), wire::tail(text, len.saturating_add(1)))
}
