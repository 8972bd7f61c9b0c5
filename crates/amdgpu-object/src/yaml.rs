//! The YAML metadata of code object version 2, read line by line in the one layout that LLVM wrote.

use alloc::vec::Vec;

use crate::{Kernel, Param};

/// Appends the kernels of one note.
pub(crate) fn read_kernels<'data>(note: &'data [u8], kernels: &mut Vec<Kernel<'data>>) {
    let first = kernels.len();
    for line in note.split(|&byte| byte == b'\n') {
        let Some((key, value)) =
            core::str::from_utf8(line).ok().and_then(|line| line.split_once(':'))
        else {
            continue;
        };
        let value = value.trim().trim_matches('\'');
        if key == "  - Name" {
            // LLVM leaves out the counts that are zero.
            let zero = Some(0);
            kernels.push(Kernel {
                name: value.as_bytes(),
                vector_spills: zero,
                scalar_spills: zero,
                ..Kernel::default()
            });
        } else if let Some(kernel) = kernels.get_mut(first..).and_then(<[_]>::last_mut) {
            if key.starts_with("      - ") {
                kernel.params.push(Param::default());
            }
            apply(kernel, key.trim_start_matches([' ', '-']), value);
        }
    }
}

fn apply(kernel: &mut Kernel<'_>, key: &str, value: &str) {
    let number = value.parse::<u32>().ok();
    match (key, kernel.params.as_mut_slice()) {
        ("NumVGPRs", _) => kernel.vector_registers = number,
        ("NumSGPRs", _) => kernel.scalar_registers = number,
        ("NumSpilledVGPRs", _) => kernel.vector_spills = number,
        ("NumSpilledSGPRs", _) => kernel.scalar_spills = number,
        ("GroupSegmentFixedSize", _) => kernel.shared = number,
        ("PrivateSegmentFixedSize", _) => kernel.stack = number,
        ("IsDynamicCallStack", _) => kernel.uses_dynamic_stack = value.parse().ok(),
        ("KernargSegmentSize", _) => kernel.params_size = number,
        ("WavefrontSize", _) => kernel.wavefront_size = number,
        ("MaxFlatWorkGroupSize", _) => kernel.max_threads = number,
        ("Size", [.., param]) => param.size = number.unwrap_or(0),
        ("ValueKind", [.., param]) => param.is_hidden = value.starts_with("Hidden"),
        // Offsets are not stored, but follow from the alignments.
        ("Align", [.., previous, param]) => {
            let end = previous.offset.saturating_add(previous.size);
            param.offset =
                number.and_then(|align| end.checked_next_multiple_of(align)).unwrap_or(end);
        }
        _ => {}
    }
}
