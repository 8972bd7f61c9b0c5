//! The MessagePack metadata of code object versions 3 and later. Unknown keys are skipped.

use alloc::vec::Vec;

use offkit_core::{Error, Result, wire};
use rmp::Marker;

use crate::{Kernel, Param};

/// Appends the kernels of one note, until there are `most`.
pub(crate) fn read_kernels<'data>(
    note: &'data [u8],
    most: usize,
    kernels: &mut Vec<Kernel<'data>>,
) -> Result<()> {
    let mut reader = Reader { note, position: 0 };
    for _ in 0..reader.map()? {
        if reader.string()? != b"amdhsa.kernels" {
            reader.skip()?;
            continue;
        }
        for _ in 0..reader.array()? {
            kernels.push(read_kernel(&mut reader)?);
            if kernels.len() >= most {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn read_kernel<'data>(reader: &mut Reader<'data>) -> Result<Kernel<'data>> {
    let (start, mut kernel) = (reader.position, Kernel::default());
    for _ in 0..reader.map()? {
        match reader.string()? {
            b".name" => kernel.name = reader.string()?,
            b".vgpr_count" => kernel.vector_registers = reader.number()?,
            b".sgpr_count" => kernel.scalar_registers = reader.number()?,
            b".agpr_count" => kernel.accumulation_registers = reader.number()?,
            b".vgpr_spill_count" => kernel.vector_spills = reader.number()?,
            b".sgpr_spill_count" => kernel.scalar_spills = reader.number()?,
            b".group_segment_fixed_size" => kernel.shared = reader.number()?,
            b".private_segment_fixed_size" => kernel.stack = reader.number()?,
            b".uses_dynamic_stack" => {
                kernel.uses_dynamic_stack = reader.number()?.map(|flag| flag != 0)
            }
            b".kernarg_segment_size" => kernel.params_size = reader.number()?,
            b".wavefront_size" => kernel.wavefront_size = reader.number()?,
            b".max_flat_workgroup_size" => kernel.max_threads = reader.number()?,
            b".args" => {
                kernel.params =
                    (0..reader.array()?).map(|_| read_param(reader)).collect::<Result<_>>()?
            }
            _ => reader.skip()?,
        }
    }
    if kernel.name.is_empty() {
        Err(Error::malformed(start, "a kernel with a name"))
    } else {
        Ok(kernel)
    }
}

fn read_param(reader: &mut Reader<'_>) -> Result<Param> {
    let mut param = Param::default();
    for _ in 0..reader.map()? {
        match reader.string()? {
            b".offset" => param.offset = reader.number()?.unwrap_or(0),
            b".size" => param.size = reader.number()?.unwrap_or(0),
            b".value_kind" => param.is_hidden = reader.string()?.starts_with(b"hidden_"),
            _ => reader.skip()?,
        }
    }
    Ok(param)
}

struct Reader<'data> {
    note: &'data [u8],
    position: u64,
}

/// A value, or the head of one that has others inside.
enum Token<'data> {
    Map(u64),
    Array(u64),
    String(&'data [u8]),
    /// An unsigned integer, or a boolean as 0 or 1.
    Number(u64),
    Other,
}

impl<'data> Reader<'data> {
    fn map(&mut self) -> Result<u64> {
        self.expect(
            "a MessagePack map",
            |token| if let Token::Map(len) = token { Some(len) } else { None },
        )
    }

    fn array(&mut self) -> Result<u64> {
        self.expect("a MessagePack array", |token| {
            if let Token::Array(len) = token { Some(len) } else { None }
        })
    }

    fn string(&mut self) -> Result<&'data [u8]> {
        self.expect("a MessagePack string", |token| {
            if let Token::String(text) = token { Some(text) } else { None }
        })
    }

    /// A value that does not fit is as good as absent.
    fn number(&mut self) -> Result<Option<u32>> {
        self.expect("a MessagePack number", |token| match token {
            Token::Number(number) => Some(u32::try_from(number).ok()),
            Token::Other => Some(None),
            _ => None,
        })
    }

    /// Steps over one value. A count of what is pending takes the place of recursion.
    fn skip(&mut self) -> Result<()> {
        let mut pending = 1_u64;
        while let Some(others) = pending.checked_sub(1) {
            pending = others.saturating_add(match self.token()? {
                Token::Map(len) => len.saturating_mul(2),
                Token::Array(len) => len,
                _ => 0,
            });
        }
        Ok(())
    }

    fn expect<T>(
        &mut self,
        expected: &'static str,
        pick: impl Fn(Token<'data>) -> Option<T>,
    ) -> Result<T> {
        let start = self.position;
        pick(self.token()?).ok_or(Error::malformed(start, expected))
    }

    fn token(&mut self) -> Result<Token<'data>> {
        let start = self.position;
        let marker = self.take(1)?.first().map_or(Marker::Reserved, |&byte| Marker::from_u8(byte));
        Ok(match marker {
            Marker::FixMap(len) => Token::Map(len.into()),
            Marker::Map16 => Token::Map(self.unsigned(2)?),
            Marker::Map32 => Token::Map(self.unsigned(4)?),
            Marker::FixArray(len) => Token::Array(len.into()),
            Marker::Array16 => Token::Array(self.unsigned(2)?),
            Marker::Array32 => Token::Array(self.unsigned(4)?),
            Marker::FixStr(len) => Token::String(self.take(len.into())?),
            Marker::Str8 | Marker::Bin8 => Token::String(self.counted(1)?),
            Marker::Str16 | Marker::Bin16 => Token::String(self.counted(2)?),
            Marker::Str32 | Marker::Bin32 => Token::String(self.counted(4)?),
            Marker::False => Token::Number(0),
            Marker::True => Token::Number(1),
            Marker::FixPos(number) => Token::Number(number.into()),
            Marker::U8 => Token::Number(self.unsigned(1)?),
            Marker::U16 => Token::Number(self.unsigned(2)?),
            Marker::U32 => Token::Number(self.unsigned(4)?),
            Marker::U64 => Token::Number(self.unsigned(8)?),
            Marker::Null | Marker::FixNeg(_) => Token::Other,
            Marker::I8 => self.take(1).map(|_| Token::Other)?,
            Marker::I16 => self.take(2).map(|_| Token::Other)?,
            Marker::I32 | Marker::F32 => self.take(4).map(|_| Token::Other)?,
            Marker::I64 | Marker::F64 => self.take(8).map(|_| Token::Other)?,
            _ => return Err(Error::malformed(start, "a MessagePack value that is no extension")),
        })
    }

    fn counted(&mut self, width: u64) -> Result<&'data [u8]> {
        let len = self.unsigned(width)?;
        self.take(len)
    }

    fn unsigned(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn take(&mut self, len: u64) -> Result<&'data [u8]> {
        let bytes = wire::bytes(self.note, self.position, len, "a MessagePack value")?;
        self.position = self.position.saturating_add(len);
        Ok(bytes)
    }
}
