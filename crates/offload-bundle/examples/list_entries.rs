//! Lists the entries of every bundle in a library, an object file or a bare bundle.
//!
//! `cargo run -p offload-bundle --example list_entries -- testdata/offload/multi-ccob.so`

use offload_bundle::{Bundle, Decoder, Stored};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: list_entries FILE")?)?;
    let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
    for found in offload_bundle::find(&data) {
        let found = found?;
        let entries = match found.value {
            Stored::Plain(bundle) => bundle.entries().collect(),
            Stored::Compressed(bundle) => {
                Bundle::parse(bundle.decode(&mut decoder, &mut buffer)?)?.entries().collect()
            }
            Stored::Sections(entries) => entries,
            _ => Vec::new(),
        };
        println!("bundle at {:#x}:", found.offset);
        for entry in entries {
            println!("{:>10} {}", entry.payload().len(), entry.id().as_bytes().escape_ascii());
        }
    }
    Ok(())
}
