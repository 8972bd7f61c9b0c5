//! `offkit bundle compress` and `offkit bundle decompress`.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Context, Result, ensure};
use offkit::fs::InputFile;
use offload_bundle::{Decoder, Stored};

use super::Destination;
use super::compression::{self, Report, Settings};
use super::input::{self, Module};
use super::stream::{Releasing, Sink};
use crate::global::Global;
use crate::{Status, files, output};

#[derive(Debug, clap::Args)]
pub(crate) struct Compress {
    /// A bundle, or several in a row, each of which is compressed on its own
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Decompress {
    /// A compressed bundle, or several in a row. Plain ones among them are copied
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

impl Compress {
    pub(super) fn run(self, global: &Global) -> Result<Status> {
        let mut decoder = Decoder::new(global.limits());
        convert(&self.input, &self.destination, global, |file, module, out| {
            let size = match &module.value {
                Stored::Compressed(bundle) => bundle.size(),
                _ => input::stored_bytes(module).unwrap_or_default().len() as u64,
            };
            let produce =
                |out: &mut dyn Write| copy_plain(file, module, &mut decoder, out).map(drop);
            self.settings.compress(out, size, produce).map(Some)
        })
    }
}

impl Decompress {
    pub(super) fn run(self, global: &Global) -> Result<Status> {
        let (mut decoder, mut was_compressed) = (Decoder::new(global.limits()), false);
        let status = convert(&self.input, &self.destination, global, |file, module, out| {
            was_compressed |= matches!(module.value, Stored::Compressed(_));
            copy_plain(file, module, &mut decoder, out)
        })?;
        if !was_compressed {
            output::note(format_args!("{} was not compressed", self.input.display()));
        }
        Ok(status)
    }
}

/// Has `write` convert each bundle of the file at `path`.
fn convert(
    path: &Path,
    destination: &Destination,
    global: &Global,
    mut write: impl FnMut(&InputFile, &Module<'_>, &mut Sink<'_>) -> Result<Option<Report>>,
) -> Result<Status> {
    let (file, name) = (files::open(path)?, || path.display().to_string());
    let modules = input::modules(&file).into_iter().collect::<Result<Vec<_>>>();
    let modules = modules.with_context(name)?;
    ensure!(input::is_bare(&file), "{} is a host file, not a bare bundle", name());

    destination.write(global, |out| {
        let (mut reports, mut end) = (Vec::new(), 0);
        for module in &modules {
            if module.offset > end {
                pad_like(module.offset, out)?;
            }
            reports.extend(write(&file, module, out).with_context(name)?);
            end = module.offset + input::stored_bytes(module).unwrap_or_default().len() as u64;
        }
        Ok(reports)
    })
}

/// Aligns the next bundle as a linker had aligned it at `offset`, to at most a page.
fn pad_like(offset: u64, out: &mut Sink<'_>) -> io::Result<()> {
    let alignment = 1 << (offset | 4096).trailing_zeros();
    let position = out.stream_position()?;
    io::copy(&mut io::repeat(0).take(position.next_multiple_of(alignment) - position), out)
        .map(drop)
}

/// Writes the plain form of `module`.
fn copy_plain(
    file: &InputFile,
    module: &Module<'_>,
    decoder: &mut Decoder,
    out: impl Write,
) -> Result<Option<Report>> {
    if let Stored::Compressed(bundle) = &module.value {
        return compression::decode(bundle, (file, module.offset), decoder, out).map(Some);
    }
    let bytes = input::stored_bytes(module).unwrap_or_default();
    Releasing { inputs: slice::from_ref(file), out }.write_all(bytes)?;
    Ok(None)
}
