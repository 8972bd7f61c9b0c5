//! The bodies of the fuzz targets, a module each.
//!
//! They live outside `fuzz/` so that ordinary tests can replay them on stable Rust.

pub mod art_dex;
pub mod art_profile;
pub mod kernel_cache;
pub mod trace;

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
pub const TARGETS: &[Target] = &[
    Target { name: "art_dex", seeds: &["art"], run: art_dex::run },
    Target { name: "art_profile", seeds: &["art"], run: art_profile::run },
    Target { name: "kernel_cache", seeds: &["kernel-cache"], run: kernel_cache::run },
    Target { name: "trace", seeds: &["trace"], run: trace::run },
];
