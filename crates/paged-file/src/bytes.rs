//! A range of a file's bytes.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::page::Page;

/// Bytes of a [`PagedFile`](crate::PagedFile), which dereference to `[u8]`.
///
/// The page that they are borrowed from stays in memory until they are dropped.
#[derive(Clone)]
pub struct Bytes<'file>(pub(crate) Held<'file>);

#[derive(Clone)]
pub(crate) enum Held<'file> {
    Slice(&'file [u8]),
    Page(Arc<Page>, Range<usize>),
    Copied(Vec<u8>),
}

impl Bytes<'_> {
    pub(crate) const EMPTY: Self = Self(Held::Slice(&[]));

    /// Whether these bytes lie within one page, and so were not copied.
    pub fn is_borrowed(&self) -> bool {
        !matches!(self.0, Held::Copied(_))
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Held::Slice(bytes) => bytes,
            Held::Page(page, range) => &page[range.clone()],
            Held::Copied(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes<'_> {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{} bytes]", self.len())
    }
}
