//! The cost of a boot profile's methods as their number grows: `cargo bench -p art-profile`.
#![allow(unreachable_pub)]

#[path = "../tests/it/support/allocations.rs"]
mod allocations;
#[path = "../tests/it/support/dex.rs"]
mod dex;

use std::hint::black_box;
use std::time::Instant;

use art_profile::{BootProfile, BootProfileBuilder, DexSet, text};

const COUNTS: [usize; 3] = [10_000, 100_000, 1_000_000];
const METHODS_IN_DEX: usize = 60_000;
const ROUNDS: usize = 5;

/// A boot profile in each of its forms.
struct Input {
    methods: Vec<(String, u32)>,
    bytes: Vec<u8>,
    listing: String,
}

fn main() {
    let methods: Vec<_> = (0..METHODS_IN_DEX).map(method).collect();
    let dex = dex::build(&methods);
    let mut dex_files = DexSet::new();
    dex_files.add_dex("/system/framework/bench.jar", &dex).unwrap();
    let inputs = COUNTS.map(|count| input(count, &methods));

    let allocated = allocations::allocated_by(|| parse(&inputs[2]));
    println!("parsing {} methods allocates {allocated} bytes", COUNTS[2]);
    assert_eq!(allocated, 0);

    println!(
        "{:<34}{:>9}{:>9}{:>9}  last/first",
        "ns for each method, of", COUNTS[0], COUNTS[1], COUNTS[2]
    );
    report("parse and walk", &inputs, parse);
    report("build, one location", &inputs, |input| {
        black_box(build(
            input.methods.iter().map(|(_, index)| ("/system/framework/bench.jar", *index)),
        ));
    });
    report("build, a location for every ten", &inputs, |input| {
        black_box(build(input.methods.iter().map(|(location, index)| (&location[..], *index))));
    });
    report("indexes to names", &inputs, |input| {
        let profile = BootProfile::parse(&input.bytes).unwrap();
        text::list_boot_profile(&profile, &dex_files)
            .for_each(|name| drop(black_box(name.unwrap())));
    });
    report("names to indexes", &inputs, |input| {
        let (_, unresolved) =
            text::resolve_boot_profile(input.listing.as_bytes(), &dex_files).unwrap();
        assert!(unresolved.is_empty());
    });
}

fn method(n: usize) -> dex::Method {
    let class = format!("Lcom/android/server/feature{}/Service{};", n / 1000, n / 10);
    (
        class,
        format!("handleMessage{}", n % 10),
        "V".into(),
        vec!["Ljava/lang/String;".into(), "I".into()],
    )
}

fn input(count: usize, in_dex: &[dex::Method]) -> Input {
    // A prime stride visits the tables in no useful order, as a real boot does.
    let indexes = (0..count).map(|n| n * 7919 % METHODS_IN_DEX);
    let location = |n: usize| format!("/system/framework/bench.jar!classes{}.dex", n / 10 + 2);
    Input {
        methods: indexes
            .clone()
            .enumerate()
            .map(|(n, index)| (location(n), index as u32))
            .collect(),
        bytes: build(indexes.clone().map(|index| ("/system/framework/bench.jar", index as u32))),
        listing: indexes.map(|index| dex::name(&in_dex[index]) + "\n").collect(),
    }
}

fn parse(input: &Input) {
    let profile = BootProfile::parse(black_box(&input.bytes)).unwrap();
    black_box(profile.methods().map(|method| u64::from(method.index)).sum::<u64>());
}

fn build<'a>(methods: impl Iterator<Item = (&'a str, u32)>) -> Vec<u8> {
    let mut builder = BootProfileBuilder::new();
    methods.for_each(|(location, index)| builder.add(location, index).unwrap());
    builder.to_vec()
}

/// Prints the best time for each method at each count. Linear work has a ratio near 1.
fn report(name: &str, inputs: &[Input; 3], work: impl Fn(&Input)) {
    let mut best = [f64::INFINITY; 3];
    for _ in 0..ROUNDS {
        for (best, input) in best.iter_mut().zip(inputs) {
            let start = Instant::now();
            work(input);
            *best = best.min(start.elapsed().as_secs_f64() * 1e9 / input.methods.len() as f64);
        }
    }
    let [small, medium, large] = best;
    println!("{name:<34}{small:>9.1}{medium:>9.1}{large:>9.1}  {:>10.2}", large / small);
}
