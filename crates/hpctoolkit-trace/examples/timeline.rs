//! Draws each rank of a trace as a line of text, with a letter for each calling context.
//!
//! `cargo run --example timeline -- testdata/trace/run.mt`

use std::num::NonZeroU32;

use hpctoolkit_trace::Trace;

const WIDTH: NonZeroU32 = NonZeroU32::new(72).unwrap();

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let trace = Trace::open(std::env::args_os().nth(1).ok_or("usage: timeline FILE")?)?;
    for rank in trace.ranks() {
        let rank = rank?;
        let mut line = String::new();
        for record in rank.sample(.., WIDTH)? {
            line.push(char::from(b'a' + (record?.id % 26) as u8));
        }
        println!("{:>5} {line}", rank.index());
    }
    Ok(())
}
