//! Listing a compressed bundle from as little of its stream as will do.

use offkit_core::{Error, ErrorKind, Result, wire};
use offload_bundle::{Bundle, CompressedBundle, EntryId, Table};

use super::Held;
use super::lister::{Lister, Nesting, Source};
use crate::context::Workspace;
use crate::walk::share;
use crate::{Image, Kind};

/// zstd decodes this much at once, so looking at it costs nothing more.
const FIRST_BLOCK: u64 = 128 << 10;

impl<'a, 'data> Lister<'a, 'data> {
    pub(super) fn add_compressed(&mut self, bundle: CompressedBundle<'data>, offset: u64) {
        let nesting = self.nesting;
        let listed = self.unit.context.with_workspace(|workspace| {
            // Decoding lists a bundle anew, so its numbers must be sure wherever others follow.
            let is_outermost = nesting.depth == self.unit.depth && nesting.allowance.is_none();
            if is_outermost && let Some(images) = self.list_from_table(bundle, workspace)? {
                return Ok(images);
            }
            let inner = self.open(bundle, nesting, workspace)?;
            self.errors.extend(inner.errors.iter().map(|error| error.with_offset(offset)));
            self.has_nested |= inner.has_nested;
            Ok(inner.images)
        });
        match listed {
            Ok(images) => {
                let images = images.into_iter().map(|image| stored_in(bundle, image)).collect();
                self.add_part(
                    Source::Compressed(bundle, nesting),
                    offset,
                    (offset, bundle.as_bytes().len()),
                    images,
                );
            }
            Err(error) => self.errors.push(Error::at(error, offset)),
        }
    }

    /// Decodes `bundle` whole, checks it, and lists what is inside.
    pub(super) fn open<'w>(
        &self,
        bundle: CompressedBundle<'_>,
        nesting: Nesting,
        workspace: &'w mut Workspace,
    ) -> Result<Lister<'a, 'w>> {
        let allowance = match nesting.allowance {
            Some((allowance, len)) => share(allowance, bundle.as_bytes().len() as u64, len),
            None => workspace.decoder.limits().max_expanded,
        };
        if bundle.size() > allowance {
            return Err(Error::limit_exceeded(0, "the expanded size of the stream", allowance));
        }
        let decoded = bundle.decode(&mut workspace.decoder, &mut workspace.buffer)?;
        if !Held::sniff(decoded) {
            return Err(Error::malformed(0, "a bundle inside the compressed bundle"));
        }
        let has_nested = !Bundle::sniff(decoded);
        let nesting = Nesting {
            depth: nesting.depth + u32::from(has_nested),
            allowance: Some((allowance, decoded.len() as u64)),
        };
        let mut inner = Lister {
            section: self.section.clone(),
            nesting,
            has_nested,
            ..Lister::new(self.unit, None)
        };
        inner.add_run(decoded, 0);
        Ok(inner)
    }

    /// The images by the table and the first bytes of payloads; `None` if that does not settle them.
    fn list_from_table(
        &self,
        bundle: CompressedBundle<'_>,
        workspace: &mut Workspace,
    ) -> Result<Option<Vec<Image>>> {
        let mut reader = bundle.reader(&mut workspace.decoder)?;
        let mut start = Vec::new();
        reader.extend(&mut start, FIRST_BLOCK)?;
        match Table::read(&mut reader, &mut start) {
            Err(error) if error.kind() == ErrorKind::WrongFormat => return Ok(None),
            other => other.map_err(|error| error.with_offset(0))?,
        };
        let table = Table::parse(&start)?;
        if table.bundle_len() > bundle.size() {
            return Err(Error::mismatch(
                0,
                "the size of the compressed bundle's contents",
                bundle.size(),
                table.bundle_len(),
            ));
        }

        let (mut images, mut position, mut scratch) = (Vec::new(), start.len() as u64, Vec::new());
        for row in table.rows().filter(|row| !row.id.is_host()) {
            let len = row.size.min(Kind::SNIFFED_LEN);
            let first_bytes =
                match (wire::bytes(&start, row.offset, len, ""), self.kind_by_id(row.id)) {
                    (Ok(bytes), _) => bytes,
                    (_, Some(kind)) => {
                        images.push(Image { kind, size: row.size, ..self.bundle_image(row.id) });
                        continue;
                    }
                    _ if row.offset < position => return Ok(None),
                    _ => {
                        while position < row.offset + len {
                            let step = if position < row.offset {
                                (row.offset - position).min(FIRST_BLOCK)
                            } else {
                                len
                            };
                            scratch.clear();
                            reader.extend(&mut scratch, step)?;
                            position += step;
                        }
                        &scratch
                    }
                };
            let image = Image {
                kind: Kind::sniff(first_bytes),
                size: row.size,
                ..self.bundle_image(row.id)
            };
            if Held::sniff(first_bytes) || image.kind == Kind::Ptx || image.arch.is_none() {
                return Ok(None);
            }
            images.push(image);
        }
        Ok(Some(images))
    }

    /// `hipv4` labels only finished code, and only finished code is put in `.hip_fatbin`.
    fn kind_by_id(&self, id: EntryId<'_>) -> Option<Kind> {
        let is_finished = id.kind() == "hipv4"
            || matches!(self.section.as_deref(), Some(".hip_fatbin" | ".hip_fat"));
        match id.triple() {
            triple if is_finished && triple.starts_with("amdg") => Some(Kind::CodeObject),
            triple if is_finished && triple.starts_with("spirv") => Some(Kind::Spirv),
            _ => None,
        }
    }
}

/// An image of decoded bytes, as seen from outside their compressed bundle.
pub(super) fn stored_in(bundle: CompressedBundle<'_>, image: Image) -> Image {
    Image { compression: bundle.compression(), is_addressable: false, ..image }
}
