//! Builds the fuzz targets with cargo-fuzz, and runs them on the samples of `testdata/`.

use std::fs::{self, File};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use offkit_fuzz_bodies::{TARGETS, Target};

use crate::workspace::{self, cargo, root};

#[derive(Debug, clap::Args)]
pub(crate) struct Fuzz {
    /// The targets to run [default: all]
    #[arg(value_name = "TARGET")]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)))]
    targets: Vec<String>,
    /// Seconds for each target
    #[arg(long, value_name = "S", default_value = "60")]
    time: NonZeroU32,
    /// How many targets run at once
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// AddressSanitizer also catches large allocations, but is slower and needs a nightly Rust
    #[arg(long, value_parser = ["none", "address"], default_value = "none")]
    sanitizer: String,
    /// Where each target's log goes [default: fuzz/artifacts]
    #[arg(long, value_name = "DIR")]
    logs: Option<PathBuf>,
}

impl Fuzz {
    pub(crate) fn run(self) -> Result<()> {
        let programs = self.build()?;
        let is_chosen = |target: &&Target| {
            self.targets.is_empty() || self.targets.iter().any(|name| name == target.name)
        };
        let queue = Mutex::new(TARGETS.iter().filter(is_chosen));
        let next = || queue.lock().unwrap().next();
        let failed = Mutex::new(Vec::new());
        thread::scope(|scope| {
            for _ in 0..self.jobs.get() {
                scope.spawn(|| {
                    while let Some(target) = next() {
                        match self.fuzz(target, &programs) {
                            Ok(runs) => println!("{:<18} {runs:>10} runs", target.name),
                            Err(error) => {
                                println!("{:<18} {error:#}", target.name);
                                failed.lock().unwrap().push(target.name);
                            }
                        }
                    }
                });
            }
        });
        let failed = failed.into_inner()?;
        ensure!(failed.is_empty(), "these targets failed: {}", failed.join(", "));
        Ok(())
    }

    /// Builds with overflow checks and debug assertions, and gives the folder of the programs.
    fn build(&self) -> Result<PathBuf> {
        workspace::output(cargo().args(["fuzz", "--version"]))
            .context("cargo-fuzz is missing: run `cargo install cargo-fuzz --locked`")?;
        let toolchain = (self.sanitizer != "none").then_some("+nightly");
        workspace::output(cargo().args(toolchain).arg("--version"))
            .context("a sanitizer needs a nightly Rust: run `rustup toolchain install nightly`")?;

        let host = workspace::output(Command::new("rustc").args(["--print", "host-tuple"]))?;
        let out = root().join("fuzz/target").join(&self.sanitizer);
        let mut build = cargo();
        build.args(toolchain).args(["fuzz", "build", "--release", "--debug-assertions"]);
        build.args(["--sanitizer", &self.sanitizer, "--target", host.trim(), "--target-dir"]);
        build.arg(&out);
        if let [only] = self.targets.as_slice() {
            build.arg(only);
        }
        workspace::run(&mut build)
            .context("cannot build the targets (they need a C++ compiler)")?;
        Ok(out.join(host.trim()).join("release"))
    }

    /// Runs one target, and gives its number of runs.
    fn fuzz(&self, target: &Target, programs: &Path) -> Result<u64> {
        let corpus = root().join("fuzz/corpus").join(target.name);
        let artifacts = root().join("fuzz/artifacts");
        let logs = self.logs.as_ref().unwrap_or(&artifacts);
        [&corpus, &artifacts, logs].into_iter().try_for_each(fs::create_dir_all)?;
        let log = logs.join(format!("{}.log", target.name));

        // libFuzzer adds to the first folder, and only reads the others.
        let status = Command::new(programs.join(target.name))
            .arg(corpus)
            .args(target.seeds.iter().map(|folder| root().join("testdata").join(folder)))
            .arg(format!("-artifact_prefix={}-", artifacts.join(target.name).display()))
            .arg(format!("-max_total_time={}", self.time))
            .args(["-timeout=60", "-rss_limit_mb=1024", "-print_final_stats=1"])
            .stderr(File::create(&log)?)
            .status()?;

        let text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let runs = text.lines().find_map(|line| {
            line.strip_prefix("stat::number_of_executed_units:")?.trim().parse().ok()
        });
        runs.filter(|_| status.success()).with_context(|| {
            format!("failed after {} runs: see {}", runs.unwrap_or(0), log.display())
        })
    }
}
