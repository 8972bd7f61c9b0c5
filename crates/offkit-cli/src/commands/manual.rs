//! `offkit completions` and `offkit man`, both generated from the argument definitions.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::{Cli, Status, files, output};

#[derive(Debug, clap::Args)]
pub(crate) struct Completions {
    /// The shell that is to load the script
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<Status> {
        // The generators panic on a write error, which a closed pipe would cause.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "offkit", &mut script);
        let mut out = output::stdout();
        out.write_all(&script)?;
        out.flush()?;
        Ok(Status::Done)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Man {
    /// Write a page for every command to this folder, in place of printing the first page
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace existing pages
    #[arg(long, requires = "output")]
    force: bool,
}

impl Man {
    pub(crate) fn run(self) -> Result<Status> {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        if let Some(folder) = &self.output {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
            write_pages(&command, folder, self.force)?;
        } else {
            let mut out = output::stdout();
            page(&command).render(&mut out)?;
            out.flush()?;
        }
        Ok(Status::Done)
    }
}

fn page(command: &clap::Command) -> clap_mangen::Man {
    clap_mangen::Man::new(command.clone()).source(concat!("offkit ", env!("CARGO_PKG_VERSION")))
}

fn write_pages(command: &clap::Command, folder: &Path, force: bool) -> Result<()> {
    let page = page(command);
    files::write(&folder.join(page.get_filename()), force, |file| Ok(page.render(file)?))?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder, force))
}
