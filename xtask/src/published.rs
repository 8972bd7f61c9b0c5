//! The crates that are released.

use anyhow::Result;
use serde::Deserialize;

use crate::workspace;

#[derive(Debug, Deserialize)]
pub(crate) struct Crate {
    pub(crate) name: String,
    pub(crate) version: String,
    /// The registries that it may go to, if it is restricted.
    publish: Option<Vec<String>>,
}

impl Crate {
    pub(crate) fn all() -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        struct Metadata {
            packages: Vec<Crate>,
        }
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let json = workspace::output(workspace::cargo().args(arguments))?;
        let mut crates = serde_json::from_str::<Metadata>(&json)?.packages;
        crates.retain(|package| package.publish.is_none());
        crates.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(crates)
    }

    /// Whether it is meant to be taken alone. The others are the command and its shared parts.
    pub(crate) fn is_format(&self) -> bool {
        !self.name.starts_with("offkit")
    }
}
