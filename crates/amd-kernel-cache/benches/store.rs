//! The cost of a hit beside a plain read of its file, and of `get` and `put` in a full store of
//! 100,000 entries beside one of 1,000. The stores lie in the temporary folder.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use amd_kernel_cache::{EntryWriter, Format, Inputs, Store, StoreOptions};

const OPTIONS: &[u8] = b"-cl-std=CL1.2-O3";

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().join(".AMD/CLCache_rocm");
    hits(&root.join("AMD-AMDGPU-8-0-3"));
    scaling(&root);
}

/// Microseconds for each of `count` calls.
fn mean(count: u64, mut call: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..count).for_each(|_| call());
    start.elapsed().as_secs_f64() * 1e6 / count as f64
}

fn hits(folder: &Path) {
    let store = StoreOptions::new(1).open(folder).unwrap();
    println!("{:>8} {:>8} {:>9} {:>9} {:>6}", "source", "binary", "read µs", "hit µs", "ratio");
    // The first three are the shapes of the samples. A hit must hash its sources, and a read need
    // not, so the ratio grows with their share of the file.
    let shapes =
        [(3, 3), (162, 5628), (5628, 3464), (4096, 65536), (32768, 1 << 20), (1 << 20, 1 << 20)];
    for (source_len, binary_len) in shapes {
        let source = vec![b's'; source_len];
        let sources = [source.as_slice()];
        let inputs = Inputs::new(OPTIONS, &sources);
        let path = folder.join(store.put(&inputs, &vec![b'b'; binary_len]).unwrap().path());
        let count = (4_000_000 / (source_len + binary_len) as u64).clamp(5, 500);
        let (mut read, mut hit) = (f64::MAX, f64::MAX);
        for _ in 0..60 {
            read = read.min(mean(count, || drop(black_box(fs::read(&path).unwrap()))));
            hit = hit.min(mean(count, || {
                black_box(store.get(&inputs).unwrap().into_result().unwrap());
            }));
        }
        println!("{source_len:>8} {binary_len:>8} {read:>9.2} {hit:>9.2} {:>6.2}", hit / read);
    }
}

/// A store at its size limit, which every new entry pushes towards an eviction.
struct FullStore {
    store: Store,
    options: StoreOptions,
    capacity: u64,
    stored: u64,
    looked_up: u64,
}

impl FullStore {
    const BINARY: [u8; 2048] = [b'b'; 2048];

    fn new(root: &Path, capacity: u64) -> Self {
        let inputs = Inputs::new(OPTIONS, &[&[0; 8]]);
        let entry = EntryWriter::new(Format::default().layout(), inputs, &Self::BINARY).unwrap();
        let options = StoreOptions::new(1).with_size_limit(capacity * entry.size());
        let store = options.with_sync(false).open(root.join(capacity.to_string())).unwrap();
        let mut full = Self { store, options, capacity, stored: 0, looked_up: 0 };
        (0..capacity).for_each(|_| full.put());
        full
    }

    fn put(&mut self) {
        self.stored += 1;
        let source = self.stored.to_le_bytes();
        self.store.put(&Inputs::new(OPTIONS, &[&source]), &Self::BINARY).unwrap();
    }

    /// Looks up one of the newest four fifths, which no eviction has reached, in scattered order.
    fn get(&mut self) -> bool {
        self.looked_up += 1;
        let age = self.looked_up * 7919 % (self.capacity * 4 / 5);
        let source = (self.stored - age).to_le_bytes();
        self.store.get(&Inputs::new(OPTIONS, &[&source])).unwrap().into_result().is_ok()
    }

    /// The mean cost of a get and of a put, over enough puts to evict from the larger store once.
    fn round(&mut self, sync: bool) -> [f64; 2] {
        const COUNT: u64 = 10_001;
        self.store = self.options.with_sync(sync).open(self.store.folder().path()).unwrap();
        let put = mean(COUNT, || self.put());
        let mut hits = 0;
        let get = mean(COUNT, || hits += u64::from(self.get()));
        assert!(hits > COUNT * 99 / 100, "only a few keys should collide");
        [get, put]
    }
}

fn scaling(root: &Path) {
    let mut stores = [1_000, 100_000].map(|capacity| FullStore::new(root, capacity));
    // Unsynced, the small store evicts its entries before they ever reach the disk.
    for (title, sync) in [("unsynced", false), ("default", true)] {
        let mut best = [[f64::MAX; 2]; 2];
        for _ in 0..3 {
            for (store, best) in stores.iter_mut().zip(&mut best) {
                let [get, put] = store.round(sync);
                *best = [best[0].min(get), best[1].min(put)];
            }
        }
        println!("\n{title:<8} {:>10} {:>12} {:>6}", "1,000 µs", "100,000 µs", "ratio");
        let [small, large] = best;
        for ((name, small), large) in ["get", "put"].into_iter().zip(small).zip(large) {
            println!("{name:<8} {small:>10.2} {large:>12.2} {:>6.2}", large / small);
        }
    }
}
