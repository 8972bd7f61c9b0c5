//! Lists the kernels of a code object.
//!
//! `cargo run -p amdgpu-object --example amd_kernels -- testdata/offload/co-v5-gfx942-spills.co`

use amdgpu_object::CodeObject;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = std::fs::read(std::env::args_os().nth(1).ok_or("usage: amd_kernels FILE")?)?;
    let object = CodeObject::parse(&data)?;
    match object.target() {
        Some(target) => println!("{target}:"),
        None => println!("processor {:#x}:", object.mach()),
    }
    let count = |count: Option<u32>| count.map_or("?".into(), |count| count.to_string());
    for kernel in object.kernels()? {
        let (registers, spills) = (count(kernel.vector_registers), count(kernel.vector_spills));
        println!("  {}: {registers} VGPRs, {spills} spilled", kernel.name.escape_ascii());
    }
    Ok(())
}
