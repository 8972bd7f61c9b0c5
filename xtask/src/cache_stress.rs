//! Processes and threads that share one kernel cache, and are killed at random.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use amd_kernel_cache::{ChipFolder, FindingKind, Inputs, Lookup, Miss, Store, StoreOptions};
use anyhow::{Context, Result, bail, ensure};

const PROCESSES: usize = 8;
const BUILDS: u32 = 400;
/// Less than the builds take together, so that eviction runs throughout.
const SIZE_LIMIT: u64 = 2 << 20;
const STALLED_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Args)]
pub(crate) struct CacheStress {
    /// How many gets and puts must complete
    #[arg(long, default_value_t = 100_000)]
    operations: u64,
    /// Be one of the processes, in this chip folder
    #[arg(long, hide = true)]
    worker: Option<PathBuf>,
    #[arg(long, hide = true, default_value_t = 1)]
    threads: usize,
}

impl CacheStress {
    pub(crate) fn run(self) -> Result<()> {
        match &self.worker {
            Some(folder) => work(folder, self.threads),
            None => supervise(self.operations),
        }
    }
}

/// A worker process, which is killed when this is dropped.
struct Worker(Child);

impl Worker {
    /// Starts a worker, and sends `lines` each line that it prints.
    fn start(folder: &Path, slot: usize, lines: &Sender<String>) -> Result<Self> {
        let (output, input) = io::pipe()?;
        let child = Command::new(env::current_exe()?)
            .args(["cache-stress", "--threads", if slot.is_multiple_of(2) { "1" } else { "3" }])
            .arg("--worker")
            .arg(folder)
            .stdin(Stdio::null())
            .stdout(input.try_clone()?)
            .stderr(input)
            .spawn()?;
        let lines = lines.clone();
        let mut output = BufReader::new(output).lines().map_while(Result::ok);
        thread::spawn(move || output.try_for_each(|line| lines.send(line)));
        Ok(Self(child))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[derive(Debug, Default)]
struct Tally {
    hits: u64,
    misses: u64,
    puts: u64,
}

impl Tally {
    fn count(&mut self, line: &str) -> Result<()> {
        match line {
            "hit" => self.hits += 1,
            "miss" => self.misses += 1,
            "put" => self.puts += 1,
            complaint => bail!("a worker failed: {complaint}"),
        }
        Ok(())
    }
}

fn supervise(operations: u64) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    // It does not exist yet, so the workers also race to make it.
    let folder = scratch.path().join("chip");
    let (sender, lines) = mpsc::channel();
    let workers = (0..PROCESSES).map(|slot| Worker::start(&folder, slot, &sender));
    let mut workers = workers.collect::<Result<Vec<_>>>()?;

    let (start, mut tally, mut kills) = (Instant::now(), Tally::default(), 0);
    for _ in 0..operations {
        tally.count(&lines.recv_timeout(STALLED_AFTER).context("the workers have stalled")?)?;
        if fastrand::u32(..100) == 0 {
            let slot = fastrand::usize(..PROCESSES);
            workers[slot] = Worker::start(&folder, slot, &sender)?;
            kills += 1;
        }
    }
    drop((workers, sender));
    lines.iter().try_for_each(|line| tally.count(&line))?;

    let Tally { hits, misses, puts } = tally;
    ensure!(hits > 0 && puts > 0 && kills > 0, "too short a run to show anything: {tally:?}");
    println!("{hits} hits, {misses} misses, {puts} puts, {kills} kills in {:.1?}", start.elapsed());
    check_tree(&ChipFolder::new(folder))
}

fn check_tree(folder: &ChipFolder) -> Result<()> {
    let report = folder.verify()?;
    let mut drafts = 0;
    for finding in &report.findings {
        match finding.kind {
            FindingKind::Draft => drafts += 1,
            // A killed writer may leave it too high, which is harmless, but never too low.
            FindingKind::Counter(counter) if counter > report.usage.size => {}
            _ => bail!("{}: {}", finding.path.display(), finding.kind),
        }
    }
    ensure!(report.usage.size <= SIZE_LIMIT, "over the size limit: {:?}", report.usage);
    println!("{} entries verify; {drafts} writes were cut short", report.usage.entries);
    Ok(())
}

fn work(folder: &Path, threads: usize) -> Result<()> {
    let options = StoreOptions::new(1).with_size_limit(SIZE_LIMIT).with_sync(fastrand::bool());
    let store = options.with_lock_timeout(STALLED_AFTER).open(folder)?;
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                loop {
                    let line =
                        operate(&store).map_or_else(|error| format!("{error:#}"), From::from);
                    // One write keeps the line whole. It fails once the supervisor is gone.
                    if io::stdout().write_all(format!("{line}\n").as_bytes()).is_err() {
                        break;
                    }
                }
            });
        }
    });
    Ok(())
}

fn operate(store: &Store) -> Result<&'static str> {
    let build = fastrand::u32(..BUILDS);
    let source = format!("kernel {}", build / 2);
    let mut sources = [source.as_bytes(), b"header"];
    // The order of the sources is not in the key, so each two builds collide.
    sources.rotate_left(build as usize % 2);
    let inputs = Inputs::new(b"-O3", &sources);

    if fastrand::u32(..3) == 0 {
        store.put(&inputs, &binary(build, fastrand::u8(..)))?;
        return Ok("put");
    }
    match store.get(&inputs)? {
        Lookup::Hit(hit) if hit.first().is_some_and(|&take| *hit == binary(build, take)) => {
            Ok("hit")
        }
        Lookup::Hit(hit) => bail!("build {build} got {} wrong bytes", hit.len()),
        Lookup::Miss(Miss::Absent | Miss::SourceLength(0)) => Ok("miss"),
        Lookup::Miss(miss) => bail!("build {build} missed because {miss}"),
    }
}

/// One of 256 valid results of `build`. They differ throughout, so that a blend of two shows.
fn binary(build: u32, take: u8) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(u64::from(build) << 8 | u64::from(take));
    let mut bytes = vec![take; random.usize(16..32 << 10)];
    random.fill(&mut bytes[1..]);
    bytes
}
