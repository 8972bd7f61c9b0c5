//! Lists the images of every OffloadBinary in a file, with their strings.
//!
//! `cargo run -p offload-binary --example list_images -- testdata/offload/offloadbinary-hip.o`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: list_images FILE")?)?;
    for found in offload_binary::find(&data) {
        let found = found?;
        for entry in found.value.entries() {
            let entry = entry.map_err(|error| error.at(found.offset))?;
            println!("{} bytes in the binary at {:#x}", entry.payload().len(), found.offset);
            for (key, value) in entry.strings() {
                println!("  {} = {}", key.escape_ascii(), value.escape_ascii());
            }
        }
    }
    Ok(())
}
