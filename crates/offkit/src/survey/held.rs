//! The vendor crates' recognisers as one, so that a single pass finds every format.

use amdgpu_object::CodeObject;
use nv_fatbin::Fatbin;
use offkit_core::codec::ZstdFrame;
use offkit_core::wire::Bytes;
use offkit_core::{Decoder, Error, Result, elf};
use offkit_host::search::Recognizer;
use offload_binary::OffloadBinary;
use offload_bundle::{Bundle, CompressedBundle, Stored, Table};

/// What a module is held in.
#[derive(Clone)]
pub(crate) enum Held<'data> {
    Nvidia(cubin::Container<'data>),
    Amd(Stored<'data>),
    Binary(OffloadBinary<'data>),
    /// Nothing: these bytes are an image.
    Image(Bytes<'data>),
    /// A bundle that is cut short, and the bytes that there are.
    CutBundle(Table<'data>, Bytes<'data>),
}

impl<'data> Held<'data> {
    /// Whether `data` starts like a container.
    pub(crate) fn sniff(data: &[u8]) -> bool {
        Fatbin::sniff(data)
            || Bundle::sniff(data)
            || CompressedBundle::sniff(data)
            || OffloadBinary::sniff(data)
    }

    /// The whole entries of a damaged container at the start of `data`, and where they end.
    pub(super) fn salvage(data: &'data [u8]) -> Option<(Self, usize)> {
        if let Ok(fatbin) = Fatbin::parse_partial(data) {
            let last = fatbin.entries().map_while(Result::ok).last()?;
            let len = last.offset() as usize + last.as_bytes().len();
            let whole_entries = Fatbin::parse_partial(&data[..len]).ok()?;
            return Some((Self::Nvidia(cubin::Container::Fatbin(whole_entries)), len));
        }
        let table = Table::parse(data).ok()?;
        let ends = table.rows().filter_map(|row| usize::try_from(row.offset + row.size).ok());
        Some((Self::CutBundle(table, Bytes(data)), ends.filter(|&end| end <= data.len()).max()?))
    }
}

#[derive(Default)]
pub(super) struct AnyRecognizer {
    nvidia: cubin::Recognizer,
    /// Set where a magic may be a coincidence, to look inside compressed bundles.
    sceptic: Option<Decoder>,
}

impl AnyRecognizer {
    pub(super) fn sceptical() -> Self {
        Self { sceptic: Some(Decoder::default()), ..Self::default() }
    }
}

impl<'data> Recognizer<'data> for AnyRecognizer {
    type Value = Held<'data>;

    fn magics() -> impl Iterator<Item = &'static [u8]> {
        // AMD's code objects share the ELF magic with cubins.
        cubin::Recognizer::magics()
            .chain(offload_bundle::Recognizer::magics())
            .chain(offload_binary::Recognizer::magics())
    }

    fn owns(section: &[u8]) -> bool {
        cubin::Recognizer::owns(section)
            || offload_bundle::Recognizer::owns(section)
            || offload_binary::Recognizer::owns(section)
    }

    fn recognize(&mut self, data: &'data [u8]) -> Result<(Held<'data>, usize)> {
        if CodeObject::sniff(data) {
            let (object, len) = amdgpu_object::Recognizer.recognize(data)?;
            Ok((Held::Image(Bytes(object.as_bytes())), len))
        } else if Fatbin::sniff(data)
            || data.starts_with(&elf::MAGIC)
            || data.starts_with(&ZstdFrame::MAGIC)
        {
            self.nvidia.recognize(data).map(|(container, len)| (Held::Nvidia(container), len))
        } else if OffloadBinary::sniff(data) {
            offload_binary::Recognizer
                .recognize(data)
                .map(|(binary, len)| (Held::Binary(binary), len))
        } else if Held::sniff(data) {
            let (stored, len) = offload_bundle::Recognizer.recognize(data)?;
            if let (Stored::Compressed(bundle), Some(decoder)) = (&stored, &mut self.sceptic) {
                let mut start = [0; 64];
                if bundle.reader(decoder).and_then(|mut reader| reader.fill(&mut start)).is_err()
                    || !Held::sniff(&start)
                {
                    return Err(Error::wrong_format("a compressed bundle")
                        .with_offset(len.min(1 << 17) as u64));
                }
            }
            Ok((Held::Amd(stored), len))
        } else {
            Err(Error::malformed(0, "a fatbin, a bundle or padding"))
        }
    }
}
