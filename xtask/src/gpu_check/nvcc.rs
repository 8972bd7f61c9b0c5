//! Running nvcc on the sources in `programs/`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::workspace::{output, root};

pub(super) struct Nvcc {
    program: PathBuf,
    /// The line of `--version` that names the release.
    pub(super) release: String,
}

impl Nvcc {
    pub(super) fn new(program: &Path) -> Result<Self> {
        let version = output(Command::new(program).arg("--version"))
            .context("pass the CUDA compiler, 12.9 or later, with --nvcc")?;
        let release = version.lines().find(|line| line.contains("release")).unwrap_or_default();
        Ok(Self { program: program.to_owned(), release: release.to_owned() })
    }

    pub(super) fn has_option(&self, option: &str) -> Result<bool> {
        Ok(output(Command::new(&self.program).arg("--help"))?.contains(option))
    }

    /// Builds `out` from `inputs`. `options` are split at spaces.
    pub(super) fn build(&self, options: &str, inputs: &[PathBuf], out: &Path) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args(["-std=c++17", "-Wno-deprecated-gpu-targets", "-Xcompiler=-fPIC"]);
        // The pip packages keep their libraries where nvcc does not look.
        command.arg("-L").arg(self.program.with_file_name("../lib"));
        output(command.args(options.split_whitespace()).args(inputs).arg("-o").arg(out)).map(drop)
    }
}

pub(super) fn source(name: &str) -> PathBuf {
    root().join("xtask/src/gpu_check/programs").join(name)
}

/// The options that build each of `targets`, such as `sm_90a compute_75`, from its own PTX.
pub(super) fn gencode(targets: &str) -> String {
    let option =
        |code: &str| format!("-gencode=arch={},code={code}", code.replace("sm", "compute"));
    targets.split_whitespace().map(option).collect::<Vec<_>>().join(" ")
}
