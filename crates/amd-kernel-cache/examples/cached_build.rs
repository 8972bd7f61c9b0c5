//! A compiler driver in miniature: `cached_build CACHE_FOLDER SOURCE_FILE`.
//!
//! The first run "compiles" the file, and the second finds the result.

use std::error::Error;
use std::{env, fs};

use amd_kernel_cache::{Inputs, Lookup, StoreOptions};

const COMPILER_VERSION: u32 = 1;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, source] = &env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: cached_build CACHE_FOLDER SOURCE_FILE".into());
    };
    let store = StoreOptions::new(COMPILER_VERSION).open(folder)?;
    let source = fs::read(source)?;
    let sources = [source.as_slice()];
    let inputs = Inputs::new(b"-O3", &sources);

    match store.get(&inputs)? {
        Lookup::Hit(binary) => println!("found {} bytes", binary.len()),
        Lookup::Miss(reason) => {
            println!("compiling, because {reason}");
            let key = store.put(&inputs, &source.to_ascii_uppercase())?;
            println!("stored as {}", key.path());
        }
    }
    Ok(())
}
