//! Gives each worker thread a decoder that keeps to its share of a memory budget.
//!
//! `cargo run -p offkit-core --features alloc --example limits`

use offkit_core::{Decoder, Limits};

const BUDGET: u64 = 1 << 30;

fn main() -> std::io::Result<()> {
    let workers = std::thread::available_parallelism()?.get() as u64;
    let limits = Limits::default().with_max_expanded(BUDGET / workers);
    std::thread::scope(|scope| {
        for worker in 0..workers {
            // The `decode` methods of every format crate take this one type.
            let decoder = Decoder::new(limits);
            scope.spawn(move || println!("worker {worker}: {:?}", decoder.limits()));
        }
    });
    Ok(())
}
