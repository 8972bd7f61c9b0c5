//! AMD code objects, bare or loose in another file.

use amdgpu_object::CodeObject;

use crate::common::{MAX_ENTRIES, assert_placed, grown_len, show, sound};

/// Finds the code objects of `data`, and reads their kernels.
pub fn run(data: &[u8]) {
    show(CodeObject::total_len(data));
    for found in amdgpu_object::find(data).filter_map(sound).take(MAX_ENTRIES) {
        let (object, bytes) = (found.value, found.value.as_bytes());
        assert_placed(data, &found, bytes);
        assert!(CodeObject::sniff(bytes));
        assert_eq!(grown_len(bytes, CodeObject::total_len), bytes.len());
        show((object.version(), object.mach(), object.target()));
        if let Some(kernels) = sound(object.kernels()) {
            assert_eq!(object.has_kernels(), Ok(!kernels.is_empty()));
            assert!(kernels.is_empty() || !object.metadata().unwrap().is_empty());
        }
    }
}
