//! What the threads of one call share.

use std::sync::{Mutex, PoisonError};

use offkit_core::Decoder;

use crate::Options;

pub(crate) struct Context<'a> {
    pub(crate) options: &'a Options,
    /// Whether the checksums of stored zip members are read, which listing has no need of.
    pub(crate) checks_stored_members: bool,
    /// Whether inflating a zip member notes which of its bytes took how much of the zip.
    pub(crate) weighs_members: bool,
    workspaces: Mutex<Vec<Workspace>>,
}

/// Codec state and a buffer, reused because fresh pages cost about as much as decoding into them.
pub(crate) struct Workspace {
    pub(crate) decoder: Decoder,
    pub(crate) buffer: Vec<u8>,
}

impl Workspace {
    pub(crate) fn new(options: &Options) -> Self {
        Self { decoder: Decoder::new(options.limits), buffer: Vec::new() }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(options: &'a Options) -> Self {
        Self {
            options,
            checks_stored_members: false,
            weighs_members: false,
            workspaces: Mutex::default(),
        }
    }

    /// A context for work that vouches for the bytes that it yields.
    pub(crate) fn thorough(options: &'a Options) -> Self {
        Self { checks_stored_members: true, ..Self::new(options) }
    }

    /// A context for work that tells what parts of a member take in the zip.
    pub(crate) fn weighing(options: &'a Options) -> Self {
        Self { weighs_members: true, ..Self::new(options) }
    }

    pub(crate) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let idle = || self.workspaces.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut workspace = reused.unwrap_or_else(|| Workspace::new(self.options));
        let value = work(&mut workspace);
        idle().push(workspace);
        value
    }
}
