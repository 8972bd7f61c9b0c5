//! `offkit bundle create`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use offkit::fs::InputFile;
use offload_bundle::{BundleWriter, Comment, EntryId, Form};

use super::Destination;
use super::compression::Settings;
use super::stream::Releasing;
use crate::global::{Global, parse_size};
use crate::{Status, files};

#[derive(Debug, clap::Args)]
#[command(mut_group("Settings", |group| group.requires("compress")))]
pub(crate) struct Create {
    /// An entry, such as hipv4-amdgcn-amd-amdhsa--gfx90a=a.co. Without FILE it is empty
    #[arg(long = "entry", required = true, num_args = 1.., value_name = "ID=FILE")]
    #[arg(value_parser = parse_entry)]
    entries: Vec<NewEntry>,
    /// Start each payload of a binary bundle at a multiple of this; clang uses 4096 for HIP
    #[arg(long, value_name = "N", default_value = "1", value_parser = parse_alignment)]
    align: u64,
    /// The type of the payloads: bc, o, gch or ast for a binary bundle; i, ii, cui, hipi, d, s or
    /// ll for a text one
    #[arg(long = "type", value_name = "TYPE", default_value = "bc", value_parser = parse_type)]
    form: Form,
    /// Compress the bundle
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    destination: Destination,
}

#[derive(Debug, Clone)]
struct NewEntry {
    id: String,
    path: Option<PathBuf>,
}

impl NewEntry {
    fn id(&self) -> EntryId<'_> {
        EntryId::new(self.id.as_bytes())
    }
}

impl Create {
    pub(super) fn run(self, global: &Global) -> Result<Status> {
        self.check_entries()?;
        let paths = self.entries.iter().filter_map(|entry| entry.path.as_deref());
        let inputs = paths.map(files::open).collect::<Result<Vec<InputFile>>>()?;

        let mut writer = BundleWriter::new().with_form(self.form).with_alignment(self.align);
        let mut payloads = inputs.iter();
        for entry in &self.entries {
            let payload = entry.path.as_ref().and_then(|_| payloads.next());
            writer.push(entry.id(), payload.map_or(&[], |file| file));
        }
        let write = |out: &mut dyn Write| Ok(writer.write_to(Releasing { inputs: &inputs, out })?);
        self.destination.write(global, |out| {
            if self.compress {
                Ok(vec![self.settings.compress(out, writer.size()?, write)?])
            } else {
                write(out).map(|()| Vec::new())
            }
        })
    }

    fn check_entries(&self) -> Result<()> {
        let is_stdin = |entry: &&NewEntry| entry.path.as_deref() == Some(Path::new("-"));
        let from_stdin = self.entries.iter().filter(is_stdin).count();
        ensure!(from_stdin <= 1, "only one entry can come from standard input");
        for (index, id) in self.entries.iter().map(NewEntry::id).enumerate() {
            let mut earlier = self.entries[..index].iter().map(NewEntry::id);
            match earlier.find(|other| other.conflicts_with(id)) {
                Some(other) if other.matches(id) => bail!("duplicate targets: {other} and {id}"),
                Some(other) => {
                    bail!("conflicting targets: one bundle cannot hold {other} and {id}")
                }
                None => {}
            }
        }
        Ok(())
    }
}

fn parse_entry(text: &str) -> Result<NewEntry, &'static str> {
    let (id, path) = text.split_once('=').ok_or("expected ID=FILE")?;
    let id = id.trim();
    // The ID is stored as given, and a runtime would pass over a mistyped one in silence.
    if id.contains(|c: char| !c.is_ascii_graphic() || c.is_ascii_uppercase()) {
        return Err("an ID is lower-case ASCII without spaces");
    } else if !EntryId::new(id.as_bytes()).triple().contains('-') {
        return Err("an ID has a kind and a triple, as in hipv4-amdgcn-amd-amdhsa--gfx90a");
    }
    Ok(NewEntry { id: id.to_owned(), path: (!path.is_empty()).then(|| path.into()) })
}

fn parse_alignment(text: &str) -> Result<u64, String> {
    let alignment = Some(parse_size(text)?).filter(|size| (1..=1 << 30).contains(size));
    alignment.ok_or_else(|| "the alignment must be from 1 to 1G".to_owned())
}

fn parse_type(text: &str) -> Result<Form, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "bc" | "o" | "gch" | "ast" => Ok(Form::Binary),
        other => (Comment::for_type(other).map(Form::Text))
            .ok_or("expected bc, o, gch, ast, i, ii, cui, hipi, d, s or ll"),
    }
}
