//! Lists the kernels of every cubin in a library, an object file, a fatbin or a bare cubin.
//!
//! `cargo run -p cubin --example cubin_kernels -- testdata/cuda/libbin2c.so`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: cubin_kernels FILE")?)?;
    let (mut decoder, mut buffer) = (cubin::Decoder::default(), Vec::new());
    for found in cubin::find(&data) {
        let found = found?;
        let cubin = found.value.decode(&mut decoder, &mut buffer)?;
        println!("{} at {:#x}:", cubin.target(), found.offset);
        for cubin::Kernel { name, registers, shared, .. } in cubin.kernels()? {
            println!("  {}: {registers} registers, {shared} shared bytes", name.escape_ascii());
        }
    }
    Ok(())
}
