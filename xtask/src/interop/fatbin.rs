//! cuobjdump reads the fatbins that `nv-fatbin` writes, which reads those of NVIDIA's packer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpu_target::Version;
use nv_fatbin::{Compression, Decoder, Fatbin, FatbinWriter, Kind, NewImage};

use crate::{peers, workspace};

const CUBIN_TARGETS: [&str; 4] = ["80", "90a", "100", "120"];
const PTX_TARGET: &str = "75";

/// An image's kind, architecture and bytes.
type Image = (u16, String, Vec<u8>);

pub(super) fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let images = compile(folder.path())?;

    for compression in [Compression::None, Compression::Lz4, Compression::Zstd] {
        let mut writer = FatbinWriter::new();
        for (kind, arch, bytes) in &images {
            let kind = Kind(*kind);
            let version = if kind == Kind::PTX { Version::new(9, 0) } else { Version::new(1, 8) };
            writer.push(
                &NewImage::new(kind, arch.parse()?).with_version(version),
                bytes,
                compression,
            )?;
        }
        let extracted = cuobjdump(&writer.to_vec()?).with_context(|| compression.name())?;
        ensure!(
            extracted == images,
            "cuobjdump extracts other images from our {compression} fatbin"
        );
    }
    println!(
        "fatbin: cuobjdump extracts {} images from our plain, LZ4 and zstd fatbins",
        images.len()
    );

    let modes =
        ["--compress-mode=none", "--compress-mode=speed", "--compress-mode=size", "--concat"];
    for mode in modes {
        let theirs = pack(folder.path(), mode)?;
        let extracted = cuobjdump(&theirs)?;
        ensure!(extracted.len() == images.len(), "with {mode}, cuobjdump misses images");
        let (read, rewritten) = read_and_rewrite(&theirs).context(mode)?;
        ensure!(read == extracted, "with {mode}, we read other images than cuobjdump");
        ensure!(cuobjdump(&rewritten)? == extracted, "with {mode}, recompressing changes an image");
    }
    println!(
        "fatbin: we read and recompress {} of fatbinary's files as cuobjdump reads them",
        modes.len()
    );
    Ok(())
}

/// Leaves a generated PTX file and its cubins in `folder`, and gives them in sorted order.
fn compile(folder: &Path) -> Result<Vec<Image>> {
    let mut ptx = format!(".version 9.0\n.target sm_{PTX_TARGET}\n.address_size 64\n");
    for index in 0..20 {
        ptx += &format!(
            ".visible .entry store{index}(.param .u64 out)\n{{\n.reg .b64 %rd<2>;\n\
             ld.param.u64 %rd1, [out];\nst.global.u32 [%rd1], {index};\nret;\n}}\n"
        );
    }
    fs::write(folder.join("k.ptx"), &ptx)?;
    let mut images = vec![(Kind::PTX.0, format!("sm_{PTX_TARGET}"), ptx.into_bytes())];
    for sm in CUBIN_TARGETS {
        let (arch, name) = (format!("sm_{sm}"), format!("{sm}.cubin"));
        let mut ptxas = peers::cuda("ptxas")?;
        workspace::output(ptxas.args(["k.ptx", "-arch", &arch, "-o", &name]).current_dir(folder))?;
        images.push((Kind::CUBIN.0, arch, fs::read(folder.join(name))?));
    }
    images.sort();
    Ok(images)
}

fn pack(folder: &Path, mode: &str) -> Result<Vec<u8>> {
    let mut packer = peers::cuda("fatbinary")?;
    packer.args(["--64", "--create=theirs", mode]).current_dir(folder);
    packer.args((!mode.ends_with("none")).then_some("--compress-all"));
    packer.args(CUBIN_TARGETS.map(|sm| format!("--image3=kind=elf,sm={sm},file={sm}.cubin")));
    workspace::output(packer.arg(format!("--image3=kind=ptx,sm={PTX_TARGET},file=k.ptx")))?;
    Ok(fs::read(folder.join("theirs"))?)
}

/// The images that cuobjdump extracts, as files named `STEM.N.ARCH.KIND`, in sorted order.
fn cuobjdump(fatbin: &[u8]) -> Result<Vec<Image>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("input"), fatbin)?;
    for flag in ["-xelf", "-xptx"] {
        let mut tool = peers::cuda("cuobjdump")?;
        workspace::output(tool.args([flag, "all", "input"]).current_dir(&folder))?;
    }
    let mut images = Vec::new();
    for path in peers::files_in(folder.path())? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let [.., arch, extension] = name.split('.').collect::<Vec<_>>()[..] {
            let kind = if extension == "ptx" { Kind::PTX } else { Kind::CUBIN };
            images.push((kind.0, arch.to_owned(), fs::read(&path)?));
        }
    }
    images.sort();
    Ok(images)
}

/// The images of `fatbin` in sorted order, and a fatbin with each of them compressed anew.
fn read_and_rewrite(fatbin: &[u8]) -> Result<(Vec<Image>, Vec<u8>)> {
    let (mut decoder, mut buffer) = (Decoder::default(), Vec::new());
    let (mut images, mut writer) = (Vec::new(), FatbinWriter::new());
    for entry in Fatbin::parse(fatbin)?.entries() {
        let entry = entry?;
        let decoded = entry.decode(&mut decoder, &mut buffer)?;
        for image in entry.images() {
            let image = image?;
            let mut payload = image.payload(decoded)?;
            if image.kind() == Kind::CUBIN {
                payload = cubin::Cubin::parse(payload)?.as_bytes();
            }
            writer.push_image(&image, payload, Compression::Zstd)?;
            let arch = image.target().context("an image has no target")?;
            images.push((image.kind().0, arch.to_string(), payload.to_vec()));
        }
    }
    images.sort();
    Ok((images, writer.to_vec()?))
}
