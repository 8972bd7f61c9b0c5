//! `cargo xtask interop`: the vendors' own code reads what offkit writes.

mod art;

use anyhow::Result;

pub(crate) fn run() -> Result<()> {
    art::run()
}
