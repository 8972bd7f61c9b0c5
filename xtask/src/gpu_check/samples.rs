//! Libraries and executables to slim. Each holds the probe kernel twice, as two modules.

use std::path::Path;

use anyhow::Result;

use super::CUBINS;
use super::nvcc::{Nvcc, gencode, source};

const PLAIN: &str = "--compress-mode=none";

/// The same objects are linked in each of the ways in which a pointer to a fatbin can be stored.
const EVERY_LINK: &[(&str, &str)] = &[
    (".so", "-shared"),
    ("-relr.so", "-shared -Xlinker=-z,pack-relative-relocs"),
    ("-pie", "-Xcompiler=-pie"),
    ("-no-pie", "-Xcompiler=-no-pie"),
];
const LIBRARY: &[(&str, &str)] = &[(".so", "-shared")];

struct Sample<'a> {
    name: &'a str,
    options: &'a str,
    /// What each module is built for.
    targets: [&'a str; 2],
    /// The end of the file's name and the linker's options, for each file.
    links: &'a [(&'a str, &'a str)],
}

pub(super) fn stage(nvcc: &Nvcc, scratch: &Path, out: &Path) -> Result<()> {
    let usual = &format!("{CUBINS} compute_75");
    let samples = [
        Sample { links: EVERY_LINK, ..Sample::new("plain", PLAIN, [usual; 2]) },
        Sample::new("lz4", "--compress-mode=speed -Xfatbin=-compress-all", [usual; 2]),
        Sample::new("zstd", "--compress-mode=size", [usual; 2]),
        Sample::new("rdc", "-rdc=true", [usual; 2]),
        // On all but one GPU, the driver has to compile and link the relocatable fatbins.
        Sample::new("rdc-ptx", "-rdc=true", ["sm_75 sm_86 compute_75"; 2]),
        Sample::new(
            "ptx",
            PLAIN,
            ["sm_75 sm_86 compute_75 compute_80", "sm_75 compute_75 compute_90 compute_90a"],
        ),
        Sample::new(
            "suffix",
            PLAIN,
            [
                "sm_75 sm_80 sm_90 sm_90a sm_100 sm_100a sm_120f",
                "sm_120a sm_120 sm_100f sm_90a sm_90 sm_80 sm_75",
            ],
        ),
        Sample::new("partial", PLAIN, ["sm_75 sm_86", CUBINS]),
        Sample::new("foreign", PLAIN, ["sm_75 sm_86"; 2]),
    ];
    samples.iter().try_for_each(|sample| sample.build(nvcc, scratch, out))
}

/// It has no PTX, because an nvcc that writes groups may be newer than the driver.
pub(super) fn stage_groups(nvcc: &Nvcc, scratch: &Path, out: &Path) -> Result<()> {
    Sample::new("concat", "--concat --compress-mode=size", [CUBINS; 2]).build(nvcc, scratch, out)
}

impl<'a> Sample<'a> {
    fn new(name: &'a str, options: &'a str, targets: [&'a str; 2]) -> Self {
        Self { name, options, targets, links: LIBRARY }
    }

    fn build(&self, nvcc: &Nvcc, scratch: &Path, out: &Path) -> Result<()> {
        eprintln!("building the sample {}", self.name);
        let mut inputs = vec![source("sample.cc")];
        for (module, targets) in self.targets.iter().enumerate() {
            let object = scratch.join(format!("{module}.o"));
            let options = format!("-c -DMODULE={module} {} {}", self.options, gencode(targets));
            nvcc.build(&options, &[source("probe.cu")], &object)?;
            inputs.push(object);
        }
        let device_link = match self.options.contains("-rdc") {
            true => gencode(self.targets[0]),
            false => "--no-device-link".to_owned(),
        };
        self.links.iter().try_for_each(|(ending, link)| {
            let file = out.join(format!("{}{ending}", self.name));
            nvcc.build(&format!("{link} {device_link}"), &inputs, &file)
        })
    }
}
