//! The bodies of the fuzz targets, a module each.
//!
//! They live outside `fuzz/` so that ordinary tests can replay them on stable Rust.

/// A fuzz target.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    /// The name of its file in `fuzz/fuzz_targets/`.
    pub name: &'static str,
    /// The folders of `testdata/` whose files seed it.
    pub seeds: &'static [&'static str],
    /// Exercises one input, and panics on a finding.
    pub run: fn(&[u8]),
}

/// Every fuzz target.
pub const TARGETS: &[Target] = &[];
