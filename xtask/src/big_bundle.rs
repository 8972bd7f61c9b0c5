//! `cargo xtask big-bundle`: a bundle of more than 4 GiB round-trips in less than 1 GiB of memory.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::measure::{self, mebibytes};
use crate::{peers, workspace};

const LARGE_LEN: u64 = (4 << 30) + (100 << 20) + 3;
const MAX_RESIDENT: u64 = 1 << 30;
const LARGE_ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";
/// This entry starts beyond 4 GiB.
const SMALL_ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx942";

struct Workbench {
    offkit: PathBuf,
    folder: TempDir,
}

pub(crate) fn run() -> Result<()> {
    let offkit = peers::offkit()?;
    // The temporary folder is often in memory, and this takes 9 GB.
    let target = workspace::root().join("target");
    fs::create_dir_all(&target)?;
    let bench = Workbench { offkit, folder: tempfile::tempdir_in(target)? };
    write_payload(&bench.path("large"), LARGE_LEN)?;
    write_payload(&bench.path("small"), 3 << 20)?;

    bench.step(&format!("create --entry {LARGE_ID}=large {SMALL_ID}=small --align 4K -o plain"))?;
    bench.step("compress plain -o packed")?;
    bench.step("decompress packed -o unpacked")?;
    bench.take_copy("unpacked", "plain")?;
    bench.step(&format!("get packed --id {LARGE_ID} -o first --id {SMALL_ID} -o second"))?;
    bench.take_copy("first", "large")?;
    bench.take_copy("second", "small")?;

    let refusal =
        measure::attempt(&bench.command("compress plain --format-version 2 -o old"), None)?;
    let is_refused = refusal.usage.status == Some(2) && refusal.stderr.contains("32-bit");
    ensure!(is_refused && !bench.path("old").exists(), "version 2 was not refused: {refusal:?}");
    let [plain, packed] = ["plain", "packed"].map(|name| fs::metadata(bench.path(name)));
    println!("{} bytes came back from {}, and version 2 is refused", plain?.len(), packed?.len());
    Ok(())
}

impl Workbench {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.offkit);
        command.arg("bundle").args(arguments.split(' ')).current_dir(&self.folder);
        command
    }

    fn step(&self, arguments: &str) -> Result<()> {
        let usage = measure::run(&self.command(arguments))?.usage;
        let name = arguments.split(' ').next().unwrap_or_default();
        println!("{name:<11}{:>6.1?}, {}", usage.time, mebibytes(usage.peak));
        ensure!(usage.peak < MAX_RESIDENT, "the limit is {}", mebibytes(MAX_RESIDENT));
        Ok(())
    }

    /// Checks that `copy` equals `original`, and removes it.
    fn take_copy(&self, copy: &str, original: &str) -> Result<()> {
        workspace::run(Command::new("cmp").args([copy, original]).current_dir(&self.folder))?;
        Ok(fs::remove_file(self.path(copy))?)
    }
}

/// A sparse file in which every mebibyte starts with other random bytes.
fn write_payload(path: &Path, len: u64) -> Result<()> {
    let (mut file, mut random) = (File::create(path)?, fastrand::Rng::with_seed(len));
    let mut noise = vec![0; 32 << 10];
    for offset in (0..len).step_by(1 << 20) {
        random.fill(&mut noise);
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&noise)?;
    }
    Ok(file.set_len(len)?)
}
