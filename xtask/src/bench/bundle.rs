//! The jobs on the 149 MB bundle in CuPy's `cub` module, beside clang-offload-bundler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use compressed_bundle::CompressedBundleWriter;
use offload_bundle::{Bundle, Stored};

use super::Match;
use crate::corpus::Library;
use crate::peers;

/// The bundle as a file of its own, and each entry's ID with a file of its payload.
struct Unpacked {
    bundle: PathBuf,
    entries: Vec<(String, PathBuf)>,
}

pub(super) fn create(folder: &Path) -> Result<Match> {
    let unpacked = Unpacked::new(folder)?;
    let mut job = unpacked.compression("bundle create --compress --align 4096 -o output")?;
    let entries = unpacked.entries.iter();
    job.arguments.extend(entries.map(|(id, path)| format!("--entry={id}={}", path.display())));
    Ok(job)
}

/// The bundler compresses only while it bundles, so it starts from the entries here too.
pub(super) fn compress(folder: &Path) -> Result<Match> {
    Unpacked::new(folder)?.compression("bundle compress input -o output")
}

pub(super) fn list(folder: &Path) -> Result<Match> {
    let input = Unpacked::new(folder)?.compressed()?;
    Ok(Match::new(input, "bundle ls input", bundler()?, "--list --input=input"))
}

pub(super) fn unpack(folder: &Path) -> Result<Match> {
    let unpacked = Unpacked::new(folder)?;
    let theirs = format!("--unbundle --input=input {}", unpacked.targets());
    let mut job = Match::new(unpacked.compressed()?, "bundle get input", bundler()?, &theirs);
    for (index, (id, _)) in unpacked.entries.iter().enumerate() {
        job.arguments.extend([format!("--id={id}"), format!("--output={index}")]);
        job.peer.arg(format!("--output={index}"));
    }
    Ok(job)
}

fn bundler() -> Result<Command> {
    let mut bundler = peers::llvm("clang-offload-bundler", 22)?;
    bundler.arg("--type=bc");
    Ok(bundler)
}

impl Unpacked {
    fn new(folder: &Path) -> Result<Self> {
        let module = Library::named("cupy-rocm")?.unpack("cub.cpython-312-x86_64-linux-gnu.so")?;
        let module = fs::read(module)?;
        let plain = offload_bundle::find(&module).filter_map(|found| match found.ok()?.value {
            Stored::Plain(bundle) => Some(bundle),
            _ => None,
        });
        let largest = plain.max_by_key(|bundle: &Bundle<'_>| bundle.as_bytes().len());
        let bundle = largest.context("the module has no plain bundle")?;

        let mut unpacked = Self { bundle: folder.join("plain"), entries: Vec::new() };
        fs::write(&unpacked.bundle, bundle.as_bytes())?;
        for (index, entry) in bundle.entries().enumerate() {
            let path = folder.join(index.to_string());
            fs::write(&path, entry.payload())?;
            unpacked.entries.push((entry.id().to_string(), path));
        }
        Ok(unpacked)
    }

    fn targets(&self) -> String {
        let ids: Vec<_> = self.entries.iter().map(|(id, _)| id.as_str()).collect();
        format!("--targets={}", ids.join(","))
    }

    fn compression(&self, ours: &str) -> Result<Match> {
        let theirs = format!("--compress --bundle-align=4096 --output=output {}", self.targets());
        let mut job = Match::new(self.bundle.clone(), ours, bundler()?, &theirs);
        job.peer.args(self.entries.iter().map(|(_, path)| format!("--input={}", path.display())));
        Ok(Match { size_target: Some(1.02), ..job })
    }

    fn compressed(&self) -> Result<PathBuf> {
        let path = self.bundle.with_file_name("compressed");
        fs::write(&path, CompressedBundleWriter::new().to_vec(&fs::read(&self.bundle)?)?)?;
        Ok(path)
    }
}
