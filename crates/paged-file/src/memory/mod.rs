//! How much memory this process may use.

#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux;

/// Assumed where the system does not say.
const FALLBACK: u64 = 1 << 30;

/// A quarter of the address space: the kernel may own half, and the rest is fragmented.
const ADDRESSABLE: u64 = usize::MAX as u64 / 4;

pub(crate) fn usable() -> u64 {
    reported().unwrap_or(FALLBACK).min(ADDRESSABLE)
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn reported() -> Option<u64> {
    linux::usable(&|path| std::fs::read_to_string(path).ok())
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn reported() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    Some(system.available_memory()).filter(|&bytes| bytes > 0)
}
