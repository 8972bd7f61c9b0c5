//! `offkit bundle` and clang-offload-bundler write the same bundles, and open each other's.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{peers, workspace};

/// As bundler 22 stores them.
const HOST: &str = "host-x86_64-unknown-linux-gnu-";
const ID_SETS: [&[&str]; 4] = [
    &[HOST, "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"],
    &["hip-amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-", "hip-amdgcn-amd-amdhsa--gfx1100", HOST],
    &["hipv4-amdgcn-amd-amdhsa--gfx906"],
    &[HOST, "openmp-amdgcn-amd-amdhsa--gfx908", "hipv4-amdgcn-amd-amdhsa--gfx10-3-generic"],
];
const BINARY_TYPES: [&str; 4] = ["bc", "o", "gch", "ast"];
const TEXT_TYPES: [&str; 7] = ["i", "ii", "cui", "hipi", "d", "s", "ll"];

/// A folder with the payloads `0`, `1` and so on, in which both tools run.
struct Case {
    offkit: PathBuf,
    folder: TempDir,
    ids: &'static [&'static str],
}

pub(super) fn run() -> Result<()> {
    let offkit = peers::offkit()?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut cases = Vec::new();
    for ids in ID_SETS {
        let case = Case { offkit: offkit.clone(), folder: tempfile::tempdir()?, ids };
        for (index, id) in ids.iter().enumerate() {
            let len = if *id == HOST { cases.len() / 2 } else { random.usize(1..700_000) };
            fs::write(case.path(&index.to_string()), super::payload(&mut random, len))?;
        }
        cases.push(case);
    }

    let binary = BINARY_TYPES.into_iter().zip([1, 4096, 100, 8]);
    let layouts: Vec<_> = binary.chain(TEXT_TYPES.map(|text| (text, 1))).collect();
    for (case, &(kind, align)) in cases.iter().flat_map(|c| layouts.iter().map(move |l| (c, l))) {
        (case.same_bytes(kind, align))
            .with_context(|| format!("{:?} as {kind}, aligned to {align}", case.ids))?;
    }
    println!("bundle: {} bundles equal those of bundler 22", cases.len() * layouts.len());

    let (mut opened, mut read) = (0, 0);
    for case in &cases {
        opened += case.they_unpack_ours().with_context(|| format!("{:?}", case.ids))?;
        read += case.we_unpack_theirs().with_context(|| format!("{:?}", case.ids))?;
    }
    println!("bundle: bundlers 22 and 19 unpack {opened} of our compressed bundles");
    println!("bundle: we unpack {read} plain and compressed bundles of bundlers 22 and 19");
    Ok(())
}

impl Case {
    fn same_bytes(&self, kind: &str, align: u64) -> Result<()> {
        self.create(kind, &["--align", &align.to_string()])?;
        workspace::output(self.bundler_to_pack(22, kind)?.arg(format!("--bundle-align={align}")))?;
        ensure!(fs::read(self.path("ours"))? == fs::read(self.path("theirs"))?, "the bytes differ");
        Ok(())
    }

    fn they_unpack_ours(&self) -> Result<usize> {
        let mut count = 0;
        for (llvm, version) in [(22, "1"), (22, "2"), (22, "3"), (19, "2")] {
            for (method, kind) in [("zstd", "bc"), ("zlib", "bc"), ("zstd", "ll")] {
                self.create(
                    kind,
                    &["--compress", "--format-version", version, "--method", method],
                )?;
                let mut bundler = self.bundler(llvm, kind)?;
                self.unpack(bundler.args(["--unbundle", "--input=ours"])).with_context(|| {
                    format!("bundler {llvm}, version {version}, {method}, {kind}")
                })?;
                count += 1;
            }
        }
        Ok(count)
    }

    fn we_unpack_theirs(&self) -> Result<usize> {
        let mut count = 0;
        for (llvm, version) in
            [(22, None), (22, Some("2")), (22, Some("3")), (19, None), (19, Some("2"))]
        {
            for kind in ["bc", "hipi"] {
                let mut bundler = self.bundler_to_pack(llvm, kind)?;
                if let Some(version) = version {
                    bundler.arg("--compress").env("COMPRESSED_BUNDLE_FORMAT_VERSION", version);
                }
                workspace::output(&mut bundler)?;
                let mut get = self.offkit("get");
                self.unpack(get.arg("theirs").args(self.ids.iter().flat_map(|id| ["--id", id])))
                    .with_context(|| format!("bundler {llvm}, version {version:?}, {kind}"))?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Gives `command` an output for each entry, and checks that they get the payloads.
    fn unpack(&self, command: &mut Command) -> Result<()> {
        let copies: Vec<_> = (0..self.ids.len()).map(|index| format!("copy{index}")).collect();
        workspace::output(command.args(copies.iter().map(|copy| format!("--output={copy}"))))?;
        for (index, copy) in copies.iter().enumerate() {
            let is_same = fs::read(self.path(copy))? == fs::read(self.path(&index.to_string()))?;
            ensure!(is_same, "the payload of {} differs", self.ids[index]);
            fs::remove_file(self.path(copy))?;
        }
        Ok(())
    }

    fn create(&self, kind: &str, options: &[&str]) -> Result<()> {
        let entries =
            self.ids.iter().enumerate().map(|(index, id)| format!("--entry={id}={index}"));
        let mut create = self.offkit("create");
        create.args(entries).args(options).args(["--type", kind, "--force", "-o", "ours"]);
        workspace::output(&mut create).map(drop)
    }

    fn offkit(&self, action: &str) -> Command {
        let mut command = Command::new(&self.offkit);
        command.args(["bundle", action]).current_dir(&self.folder);
        command
    }

    fn bundler(&self, version: u32, kind: &str) -> Result<Command> {
        // Bundler 19 garbles a host ID that is given with its last dash, but adds that dash itself.
        let host = if version == 19 { HOST.trim_end_matches('-') } else { HOST };
        let targets = self.ids.join(",").replace(HOST, host);
        let mut command = peers::llvm("clang-offload-bundler", version)?;
        command.args([format!("--type={kind}"), format!("--targets={targets}")]);
        command.current_dir(&self.folder);
        Ok(command)
    }

    fn bundler_to_pack(&self, version: u32, kind: &str) -> Result<Command> {
        let mut command = self.bundler(version, kind)?;
        command.args((0..self.ids.len()).map(|index| format!("--input={index}")));
        command.arg("--output=theirs");
        Ok(command)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
