//! Checks that `paged-file` reads a sparse 64 GiB file rightly within a 256 MiB budget.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Seek, SeekFrom, Write};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use paged_file::{Access, Options, PagedFile};

const LEN: u64 = 64 << 30;
const BUDGET: u64 = 256 << 20;
const MAX_RESIDENT: u64 = 320 << 20;
const READS: u64 = 1_000_000;

/// The words that are written, by their offset, which is a multiple of 8. All else is zero.
type Words = BTreeMap<u64, u64>;

/// Linux only: the temporary folder must keep files sparse, and `/proc` tells the peak memory.
#[derive(Debug, clap::Args)]
pub(crate) struct PagedCheck {
    /// Use positioned reads in place of mapping
    #[arg(long)]
    no_mmap: bool,
}

impl PagedCheck {
    pub(crate) fn run(self) -> Result<()> {
        peak_resident()?;
        let (file, words) = sparse_file()?;
        let access = if self.no_mmap { Access::Read } else { Access::Map };
        let file = Options::new().budget(BUDGET).access(access).open_file(file)?;

        let start = Instant::now();
        let nonzero = read_at_random(&file, &words)?;
        println!("{READS} random reads, {nonzero} of them not zero: {:.1?}", start.elapsed());
        check_peak()?;

        // Scattered reads touch little of each page. Only a scan really fills the budget.
        for offset in (0..4 * BUDGET).step_by(4096) {
            check_read(&file, &words, offset)?;
        }
        println!("a scan of four times the budget");
        check_peak()
    }
}

/// Writes on both sides of 4,096 page edges, and at both ends of the file.
fn sparse_file() -> Result<(File, Words)> {
    let edges = (0..4096).map(|index| (1 + scramble(index) % ((LEN >> 20) - 1)) << 20);
    let offsets = edges.chain([1 << 31, 1 << 32]).flat_map(|edge| [edge - 8, edge]);
    let words: Words = offsets.chain([0, LEN - 8]).map(|at| (at, scramble(at))).collect();
    let mut file = tempfile::tempfile()?;
    file.set_len(LEN)?;
    for (&offset, word) in &words {
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(&word.to_be_bytes())?;
    }
    Ok((file, words))
}

/// Every other read is aimed at written bytes, since zeros would be right at a wrong offset too.
fn read_at_random(file: &PagedFile, words: &Words) -> Result<u64> {
    let mut nonzero = 0;
    for index in 0..READS {
        let anywhere = scramble(!index) % (LEN - 7);
        let offset = match words.range(anywhere..).next() {
            Some((word, _)) if index % 2 == 0 => word.saturating_sub(anywhere % 8),
            _ => anywhere,
        };
        nonzero += u64::from(check_read(file, words, offset)? != 0);
    }
    Ok(nonzero)
}

fn check_read(file: &PagedFile, words: &Words, offset: u64) -> Result<u64> {
    let word = |at| u128::from(words.get(&at).copied().unwrap_or(0));
    let (aligned, skipped) = (offset / 8 * 8, offset % 8);
    let expected = ((word(aligned) << 64 | word(aligned + 8)) >> (64 - 8 * skipped)) as u64;
    let found: u64 = file.read_be(offset)?;
    ensure!(found == expected, "read {found:#x} at {offset:#x}, but wrote {expected:#x}");
    Ok(found)
}

fn check_peak() -> Result<()> {
    let peak = peak_resident()?;
    println!("  all right; peak resident memory {} MiB", peak >> 20);
    ensure!(peak < MAX_RESIDENT, "the limit is {} MiB", MAX_RESIDENT >> 20);
    Ok(())
}

fn peak_resident() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status").context("this check needs Linux")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kib.context("no VmHWM in /proc/self/status")?.trim().parse::<u64>()? << 10)
}

/// A number that looks random and is the same on every run.
fn scramble(seed: u64) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(seed)
}
