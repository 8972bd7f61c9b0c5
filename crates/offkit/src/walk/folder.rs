//! The files of the inputs, in sorted order and each only once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::input::Source;
use crate::{Input, Origin, Problem, ProblemKind};

pub(super) struct File<'data> {
    /// The number of the input that leads to it.
    pub(super) input: usize,
    pub(super) path: PathBuf,
    pub(super) source: Source<'data>,
    pub(super) is_named: bool,
    pub(super) size: u64,
}

#[derive(Default)]
pub(super) struct Expansion<'data> {
    pub(super) files: Vec<File<'data>>,
    /// Each with the number of its input.
    pub(super) problems: Vec<(usize, Problem)>,
    /// The inputs that lead to something that an earlier input has.
    pub(super) repeats: Vec<usize>,
    /// The input that first led to each file or folder, and a file's place in `files`.
    seen: HashMap<Identity, (usize, Option<usize>)>,
}

impl<'data> Expansion<'data> {
    pub(super) fn of(inputs: &[Input<'data>]) -> Self {
        let mut expansion = Self::default();
        for (input, Input { path, source }) in inputs.iter().enumerate() {
            let file = File { input, path: path.clone(), source: *source, is_named: true, size: 0 };
            let is_path = matches!(source, Source::Path) && path.as_os_str() != "-";
            // A missing file is reported when it is opened.
            match is_path.then(|| path.metadata().ok()).flatten() {
                Some(metadata) if metadata.is_dir() => expansion.add_folder(input, path),
                Some(metadata) => expansion.add_file(file, &metadata),
                None => expansion.files.push(file),
            }
        }
        expansion
    }

    fn add_folder(&mut self, input: usize, folder: &Path) {
        let mut walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((metadata, path)) if metadata.is_dir() => {
                    if let Some((first_input, _)) =
                        self.seen.insert(identity(&path, &metadata), (input, None))
                    {
                        self.repeats.extend((first_input != input).then_some(input));
                        walk.skip_current_dir();
                    }
                }
                Ok((metadata, path)) if metadata.is_file() => {
                    self.add_file(
                        File { input, path, source: Source::Path, is_named: false, size: 0 },
                        &metadata,
                    );
                }
                // Devices and pipes could block.
                Ok(_) => {}
                // A link that leads nowhere, or back up, hides no file.
                Err(error)
                    if error
                        .io_error()
                        .is_none_or(|error| error.kind() == io::ErrorKind::NotFound) => {}
                Err(error) => {
                    let origin = Origin::of_file(error.path().unwrap_or(folder));
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    self.problems
                        .push((input, Problem::new(&origin, ProblemKind::Unreadable, cause)));
                }
            }
        }
    }

    fn add_file(&mut self, file: File<'data>, metadata: &Metadata) {
        match self.seen.entry(identity(&file.path, metadata)) {
            Entry::Vacant(slot) => {
                slot.insert((file.input, Some(self.files.len())));
                self.files.push(File { size: metadata.len(), ..file });
            }
            Entry::Occupied(slot) => {
                let &(first_input, place) = slot.get();
                self.repeats.extend((first_input != file.input).then_some(file.input));
                // `libx.so` sorts before `libx.so.1`, but the file itself is the better name.
                if let Some(first) = place.map(|place| &mut self.files[place])
                    && !first.is_named
                    && first.path.is_symlink()
                    && !file.path.is_symlink()
                {
                    first.path = file.path;
                }
            }
        }
    }
}

#[cfg(unix)]
type Identity = (u64, u64);

#[cfg(unix)]
pub(crate) fn identity(_path: &Path, metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
type Identity = PathBuf;

#[cfg(not(unix))]
pub(crate) fn identity(path: &Path, _metadata: &Metadata) -> Identity {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
