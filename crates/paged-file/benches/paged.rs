//! `paged-file` beside one plain mapping of the whole file: `cargo bench -p paged-file`.
//!
//! Both sides read the same cached 256 MiB. They take turns, and the best round of each counts.

use std::hint::black_box;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use memmap2::Mmap;
use paged_file::{Options, PagedFile};

const LEN: u64 = 256 << 20;
const READS: usize = 2_000_000;
const ROUNDS: usize = 9;

fn main() -> io::Result<()> {
    let mut file = tempfile::tempfile()?;
    let block: Vec<u8> = (0..1 << 20).map(|index| (index % 251) as u8).collect();
    (0..LEN >> 20).try_for_each(|_| file.write_all(&block))?;
    // A tail that is never read makes the file too long for the second budget.
    file.set_len(2 * LEN)?;
    #[allow(unsafe_code)]
    // SAFETY: the file has no name, and is not written to again.
    let map = unsafe { Mmap::map(&file)? };
    let plain = &map[..LEN as usize];

    for (title, budget) in [("fits the budget", 2 * LEN), ("is paged; what is read fits", LEN)] {
        let paged = Options::new().budget(budget).open_file(file.try_clone()?)?;
        println!("{:<38} {:>10} {:>10}  ratio", format!("The file {title}"), "plain", "paged");
        compare_scans(plain, &paged);
        compare_random_reads(plain, &paged);
    }
    Ok(())
}

fn compare_scans(plain: &[u8], paged: &PagedFile) {
    let by_chunks = || paged.chunks(0..LEN).map(|chunk| sum(&chunk.unwrap())).fold(0, add);
    compare("scan by chunks", || sum(black_box(plain)), by_chunks);
    compare("scan by cursor, 64 KiB a call", || sum_read(plain), || sum_read(paged.cursor()));

    let offsets = || (0..black_box(LEN) / 8).map(|index| index * 8);
    compare("scan, 8 bytes a call", || sum_plain(plain, offsets()), || sum_paged(paged, offsets()));
}

fn compare_random_reads(plain: &[u8], paged: &PagedFile) {
    let offsets = [1, 2].map(random_offsets);
    let on_plain = |thread: usize| sum_plain(plain, offsets[thread].iter().copied());
    let on_paged = |thread: usize| sum_paged(paged, offsets[thread].iter().copied());
    let one = compare("random 8-byte reads", || on_plain(0), || on_paged(0));
    let two = compare("the same on each of two threads", || twice(on_plain), || twice(on_paged));
    let [plain, paged] = [0, 1].map(|side| two[side].div_duration_f64(one[side]));
    println!("  {:<36} {plain:>9.2}x {paged:>9.2}x", "two threads against one");
}

/// Prints and returns the best time of each side, which must agree on their result.
fn compare(name: &str, plain: impl Fn() -> u64, paged: impl Fn() -> u64) -> [Duration; 2] {
    assert_eq!(plain(), paged(), "{name}");
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (best, side) in best.iter_mut().zip([&plain as &dyn Fn() -> u64, &paged]) {
            let start = Instant::now();
            black_box(side());
            *best = start.elapsed().min(*best);
        }
    }
    let [plain, paged] = best;
    println!("  {name:<36} {plain:>10.1?} {paged:>10.1?} {:>5.2}x", paged.div_duration_f64(plain));
    best
}

fn twice(work: impl Fn(usize) -> u64 + Sync) -> u64 {
    std::thread::scope(|scope| {
        let other = scope.spawn(|| work(1));
        add(work(0), other.join().unwrap())
    })
}

fn random_offsets(mut state: u64) -> Vec<u64> {
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 24) % (LEN - 7)
    };
    std::iter::repeat_with(next).take(READS).collect()
}

fn add(sum: u64, word: u64) -> u64 {
    sum.wrapping_add(word)
}

#[inline(never)]
fn sum(bytes: &[u8]) -> u64 {
    bytes.as_chunks().0.iter().map(|&word| u64::from_be_bytes(word)).fold(0, add)
}

fn sum_read(mut reader: impl Read) -> u64 {
    let mut buffer = vec![0; 64 << 10];
    let block = |_| reader.read_exact(&mut buffer).map(|()| sum(&buffer)).unwrap();
    (0..LEN >> 16).map(block).fold(0, add)
}

#[inline(never)]
fn sum_plain(bytes: &[u8], offsets: impl Iterator<Item = u64>) -> u64 {
    let word = |offset| u64::from_be_bytes(*bytes[offset as usize..].first_chunk().unwrap());
    offsets.map(word).fold(0, add)
}

#[inline(never)]
fn sum_paged(file: &PagedFile, offsets: impl Iterator<Item = u64>) -> u64 {
    offsets.map(|offset| file.read_be(offset).unwrap()).fold(0, add)
}
