//! `cargo xtask limits`: hostile input ends quickly and clearly, with 512 MiB of data memory.

mod build;
mod cases;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::measure::{self, Run};
use crate::peers;

const DATA_LIMIT: u64 = 512 << 20;
const DEADLINE: Duration = Duration::from_secs(2);
/// Linear time makes ten times the input take ten times as long, and quadratic time a hundred.
const MAX_GROWTH: f64 = 20.0;
/// Below this, starting a process is most of the time.
const NOISE: Duration = Duration::from_millis(10);

struct Subject {
    offkit: PathBuf,
    failures: usize,
}

pub(crate) fn run() -> Result<()> {
    let mut subject = Subject { offkit: peers::offkit()?, failures: 0 };
    for case in cases::refusals()? {
        let outcome = subject.refuses(&case);
        subject.report(&case.name, outcome);
    }
    for (name, magic, command) in cases::MAGICS {
        let outcome = subject.scales(&[], magic, command);
        subject.report(&format!("repeated {name} magics"), outcome);
        // A bare file may be given up at its first byte, but a library has to be searched.
        if command == cases::SEARCH {
            let outcome = subject.scales(&build::host_header(), magic, command);
            subject.report(&format!("repeated {name} magics in a library"), outcome);
        }
    }
    ensure!(subject.failures == 0, "{} of the cases failed", subject.failures);
    Ok(())
}

impl Subject {
    fn report(&mut self, name: &str, outcome: Result<String>) {
        self.failures += usize::from(outcome.is_err());
        println!("{name:<52} {}", outcome.unwrap_or_else(|error| format!("FAILED: {error:#}")));
    }

    fn refuses(&self, case: &cases::Refusal) -> Result<String> {
        let mut slowest = Duration::ZERO;
        for command in case.commands {
            let folder = with_input(&case.bytes)?;
            let Run { usage, stdout, stderr } = self.attempt(command, folder.path())?;
            let said = stderr + &stdout;
            ensure!(usage.status != Some(0), "`{command}` succeeded");
            let names_cause = case.causes.iter().any(|cause| said.contains(cause));
            ensure!(names_cause && !said.contains("out of memory"), "`{command}` said: {said}");
            ensure!(usage.time < DEADLINE, "`{command}` took {:.1?}", usage.time);
            slowest = slowest.max(usage.time);
        }
        Ok(format!("refused in {slowest:.1?}"))
    }

    fn scales(&self, prefix: &[u8], magic: &[u8], command: &str) -> Result<String> {
        let input = |len: usize| with_input(&[prefix, &magic.repeat(len / magic.len())].concat());
        let folders = [input(10_000_000)?, input(100_000_000)?];
        let mut best = [Duration::MAX; 2];
        let describe =
            |[small, large]: [Duration; 2]| format!("10 MB in {small:.1?}, 100 MB in {large:.1?}");
        // Another try tells a busy machine from a slow search.
        for _ in 0..3 {
            for (best, folder) in best.iter_mut().zip(&folders) {
                *best = self.attempt(command, folder.path())?.usage.time.min(*best);
            }
            if best[1].div_duration_f64(best[0].max(NOISE)) < MAX_GROWTH {
                return Ok(describe(best));
            }
        }
        bail!(describe(best))
    }

    /// Runs `offkit` in `folder`, and fails if it crashes.
    fn attempt(&self, arguments: &str, folder: &Path) -> Result<Run> {
        let mut command = Command::new(&self.offkit);
        command.args(arguments.split(' ')).current_dir(folder);
        let run = measure::attempt(&command, Some(DATA_LIMIT))?;
        let Run { usage, stderr, .. } = &run;
        let last_words = stderr.lines().last().unwrap_or_default();
        ensure!(matches!(usage.status, Some(0..=2)), "`{arguments}` crashed: {last_words}");
        ensure!(!stderr.contains("Usage:"), "`{arguments}` is no valid command");
        Ok(run)
    }
}

/// A folder with `bytes` as the file `input`, and as the entry of a kernel cache in `cache`.
fn with_input(bytes: &[u8]) -> Result<tempfile::TempDir> {
    let folder = peers::scratch()?;
    let [input, shard] = ["input", "cache/0/0"].map(|name| folder.path().join(name));
    fs::write(&input, bytes)?;
    fs::create_dir_all(&shard)?;
    fs::hard_link(input, shard.join("000000"))?;
    Ok(folder)
}
