//! Kernels and the resources that they use.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use offkit_core::elf::{self, Symbol};
use offkit_core::{Error, Result};

use crate::{CodeObject, Metadata, msgpack, yaml};

/// A kernel of a code object. What its metadata leaves out is `None`.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Kernel<'data> {
    /// Its mangled name.
    pub name: &'data [u8],
    /// The bytes of its code, by its symbol.
    pub code_size: Option<u64>,
    /// VGPRs for each work-item.
    pub vector_registers: Option<u32>,
    /// SGPRs for each wavefront.
    pub scalar_registers: Option<u32>,
    /// AGPRs for each work-item, on processors that have them.
    pub accumulation_registers: Option<u32>,
    /// Spilled VGPRs.
    pub vector_spills: Option<u32>,
    /// Spilled SGPRs.
    pub scalar_spills: Option<u32>,
    /// Static LDS for each work-group, in bytes.
    pub shared: Option<u32>,
    /// Fixed scratch for each work-item, in bytes.
    pub stack: Option<u32>,
    /// Whether it may need more scratch than that.
    pub uses_dynamic_stack: Option<bool>,
    /// The size of its argument block, hidden arguments included.
    pub params_size: Option<u32>,
    /// Work-items in a wavefront: 32 or 64.
    pub wavefront_size: Option<u32>,
    /// The most work-items in a work-group.
    pub max_threads: Option<u32>,
    /// Its arguments, in order.
    pub params: Vec<Param>,
}

/// An argument of a [`Kernel`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Param {
    /// Where it starts in the argument block.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Whether the runtime passes it and the source does not name it.
    pub is_hidden: bool,
}

impl<'data> CodeObject<'data> {
    /// Whether it defines any kernel. This reads no further than the first.
    pub fn has_kernels(&self) -> Result<bool> {
        Ok(!self.described_kernels(1)?.is_empty())
    }

    /// The kernels of all its metadata notes, in file order.
    pub fn kernels(&self) -> Result<Vec<Kernel<'data>>> {
        let mut kernels = self.described_kernels(usize::MAX)?;
        let sizes = self.function_sizes()?;
        for kernel in &mut kernels {
            kernel.code_size = sizes.get(kernel.name).copied();
        }
        Ok(kernels)
    }

    fn described_kernels(&self, most: usize) -> Result<Vec<Kernel<'data>>> {
        let mut kernels = Vec::new();
        for metadata in self.metadata()? {
            match metadata {
                _ if kernels.len() >= most => break,
                Metadata::MessagePack(map) => {
                    msgpack::read_kernels(map, most, &mut kernels)
                        .map_err(|error| error.at(self.elf.offset_of(map)))?;
                }
                Metadata::Yaml(text) => yaml::read_kernels(text, &mut kernels),
            }
        }
        Ok(kernels)
    }

    fn function_sizes(&self) -> Result<BTreeMap<&'data [u8], u64>> {
        const STT_HSA_KERNEL: u8 = 10;
        let mut sizes = BTreeMap::new();
        let table = [elf::SHT_DYNSYM, elf::SHT_SYMTAB]
            .into_iter()
            .find_map(|kind| self.elf.section_of_kind(kind));
        let Some(table) = table else { return Ok(sizes) };
        let names = self.elf.strings(table.link.get());
        // Symbols can share one huge name, which would make this take the square of the file's size.
        let mut budget = self.elf.data.len().saturating_mul(4);
        for symbol in self.elf.section_table::<Symbol>(table)? {
            if matches!(symbol.info & 0xf, elf::STT_FUNC | STT_HSA_KERNEL) {
                let name = names.get(symbol.name);
                budget = (budget.checked_sub(name.len())).ok_or(Error::malformed(
                    self.elf.offset_of(symbol),
                    "symbol names that do not overlap",
                ))?;
                sizes.insert(name, symbol.size.get());
            }
        }
        Ok(sizes)
    }
}
