//! The time and peak resident memory of a command.
//!
//! Linux counts the memory of whoever starts a process into that process's peak. So a fresh copy
//! of this program starts the command, and tells what the kernel accounted when it was reaped.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::peers;

/// How a command ended, and what it took.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Usage {
    /// `None` if a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) time: Duration,
    /// In bytes, mapped pages included.
    pub(crate) peak: u64,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) usage: Usage,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs `command`, and fails if it does.
pub(crate) fn run(command: &Command) -> Result<Run> {
    let run = attempt(command, None)?;
    let status = run.usage.status;
    ensure!(status == Some(0), "{command:?} ended with {status:?}: {}", run.stderr.trim());
    Ok(run)
}

/// Runs `command` with its output on tmpfs. With a `data_limit`, it also gets a minute of CPU time.
pub(crate) fn attempt(command: &Command, data_limit: Option<u64>) -> Result<Run> {
    let folder = peers::scratch()?;
    let [report, stdout, stderr] = ["report", "out", "err"].map(|name| folder.path().join(name));
    let mut starter = Command::new(std::env::current_exe()?);
    starter.args(["measure", "--report"]).arg(&report);
    starter.args(data_limit.map(|limit| format!("--data-limit={limit}")));
    starter.arg("--").arg(command.get_program()).args(command.get_args());
    starter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    starter.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    starter.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);

    let started = starter.status()?.success();
    let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let (stdout, stderr) = (text(&stdout)?, text(&stderr)?);
    ensure!(started, "cannot run {command:?}: {}", stderr.trim());
    Ok(Run { usage: serde_json::from_str(&text(&report)?)?, stdout, stderr })
}

pub(crate) fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

/// The other side of [`attempt`].
#[derive(Debug, clap::Args)]
pub(crate) struct Measure {
    #[arg(long)]
    report: PathBuf,
    #[arg(long)]
    data_limit: Option<u64>,
    program: OsString,
    arguments: Vec<OsString>,
}

impl Measure {
    #[cfg(target_os = "linux")]
    pub(crate) fn run(self) -> Result<()> {
        use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};

        if let Some(limit) = self.data_limit {
            setrlimit(Resource::RLIMIT_DATA, limit, limit)?;
            setrlimit(Resource::RLIMIT_CPU, 60, 60)?;
            setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        }
        let start = Instant::now();
        let status = Command::new(&self.program).args(self.arguments).status();
        let time = start.elapsed();
        let status = status.with_context(|| self.program.display().to_string())?.code();
        let peak = u64::try_from(getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss())? << 10;
        Ok(fs::write(self.report, serde_json::to_vec(&Usage { status, time, peak })?)?)
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn run(self) -> Result<()> {
        anyhow::bail!("measuring needs Linux")
    }
}
