//! Copying a folder, with its files slimmed and its links kept.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use offkit_core::wire::refusal;
use walkdir::WalkDir;

use super::{Saving, Settings, unprivileged, unread, unwritten, with_plan, write};
use crate::context::Context;
use crate::fs::folder_of;
use crate::walk::{Reach, largest_first};
use crate::{Input, Report};

/// What is in a folder, by paths relative to it and in sorted order.
#[derive(Default)]
struct Tree {
    /// The folder itself is the first.
    folders: Vec<(PathBuf, Metadata)>,
    files: Vec<(PathBuf, Metadata)>,
    symbolic_links: Vec<PathBuf>,
    /// Further names of `files`, each with the first.
    hard_links: Vec<(PathBuf, PathBuf)>,
}

pub(super) fn estimate(
    context: &Context<'_>,
    root: &Path,
    settings: &Settings,
) -> io::Result<Report<Saving>> {
    Tree::of(root)?.each_file(|path, _| {
        with_plan(context, &Input::path(root.join(path)), Reach::Found, settings, |_, _| Ok(()))
    })
}

/// The copy grows beside `output`, and is renamed once it is whole.
pub(super) fn copy(
    context: &Context<'_>,
    root: &Path,
    output: &Path,
    settings: &Settings,
) -> io::Result<Report<Saving>> {
    let is_vacant = output.symlink_metadata().is_err()
        || output.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if !is_vacant {
        return Err(refusal(format!(
            "{} already exists, and a folder is never written over anything",
            output.display()
        )));
    }
    let tree = Tree::of(root)?;
    let draft = tempfile::Builder::new().prefix(".offkit-").tempdir_in(folder_of(output));
    let draft = draft.map_err(|error| unwritten(output, &error))?;
    let at = |path: &Path| draft.path().join(path);
    let failed = |path: &Path, error| unwritten(&output.join(path), &error);

    for (path, _) in tree.folders.iter().skip(1) {
        fs::create_dir(at(path)).map_err(|error| failed(path, error))?;
    }
    let report = tree.each_file(|path, metadata| {
        let file = File::options().read(true).write(true).create_new(true).open(at(path));
        let file = file.map_err(|error| failed(path, error))?;
        let report = with_plan(
            context,
            &Input::path(root.join(path)),
            Reach::Found,
            settings,
            |unit, plan| write(unit, plan, &file, &output.join(path)),
        )?;
        // Python, for one, tells by the time whether its compiled files are still good.
        let dated = metadata.modified().and_then(|time| file.set_modified(time));
        dated
            .and_then(|()| file.set_permissions(unprivileged(metadata.permissions())))
            .map_err(|error| failed(path, error))?;
        Ok(report)
    })?;
    for (path, first) in &tree.hard_links {
        fs::hard_link(at(first), at(path)).map_err(|error| failed(path, error))?;
    }
    for path in &tree.symbolic_links {
        copy_link(&root.join(path), &at(path)).map_err(|error| failed(path, error))?;
    }
    // Last, since a folder may be read-only.
    for (path, metadata) in tree.folders.iter().rev() {
        fs::set_permissions(at(path), metadata.permissions())
            .map_err(|error| failed(path, error))?;
    }
    fs::rename(draft.path(), output).map_err(|error| unwritten(output, &error))?;
    let _ = draft.keep();
    Ok(report)
}

impl Tree {
    fn of(root: &Path) -> io::Result<Self> {
        let (mut tree, mut first_names) = (Self::default(), HashMap::new());
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.map_err(|error| unread(root, error.into()))?;
            let metadata =
                if entry.depth() == 0 { root.metadata() } else { entry.path().symlink_metadata() };
            let metadata = metadata.map_err(|error| unread(entry.path(), error))?;
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_owned();
            if metadata.is_dir() {
                tree.folders.push((path, metadata));
            } else if metadata.is_symlink() {
                tree.symbolic_links.push(path);
            } else if !metadata.is_file() {
                return Err(refusal(format!(
                    "{} is no file, folder or link",
                    entry.path().display()
                )));
            } else {
                match first_names
                    .entry(crate::walk::identity(entry.path(), &metadata))
                    .or_insert_with(|| path.clone())
                {
                    first if *first == path => tree.files.push((path, metadata)),
                    first => tree.hard_links.push((path, first.clone())),
                }
            }
        }
        Ok(tree)
    }

    fn each_file(
        &self,
        work: impl Fn(&Path, &Metadata) -> io::Result<Report<Saving>> + Sync,
    ) -> io::Result<Report<Saving>> {
        let reports = largest_first(
            &self.files,
            |(_, metadata)| metadata.len(),
            |(path, metadata)| work(path, metadata),
        );
        reports.into_iter().collect::<io::Result<Vec<_>>>().map(Report::concat)
    }
}

#[cfg(unix)]
fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(from.read_link()?, to)
}

#[cfg(windows)]
fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if from.is_dir() {
        symlink_dir(from.read_link()?, to)
    } else {
        symlink_file(from.read_link()?, to)
    }
}

#[cfg(not(any(unix, windows)))]
fn copy_link(_from: &Path, _to: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
