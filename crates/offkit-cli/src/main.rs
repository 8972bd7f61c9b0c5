//! The `offkit` command: arguments, tables, JSON and exit codes. It knows no file format.

mod commands;
mod files;
mod global;
mod output;
mod selection;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Look inside GPU libraries, wheels, kernel caches, ART profiles and traces.
#[derive(Debug, Parser)]
#[command(name = "offkit", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    global: global::Global,
}

/// How a command ended. A later variant outranks an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    /// The answer is no: a gate failed, a lookup missed, or damage was found.
    No = 1,
    /// Wrong usage, or input that could not be read.
    Failed = 2,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = cli.global.start_threads().and_then(|()| cli.command.run(&cli.global));
    let status = outcome.unwrap_or_else(|error| {
        let io_error = error.root_cause().downcast_ref::<io::Error>();
        if io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::Done;
        }
        output::error(format_args!("{error:#}"));
        Status::Failed
    });
    ExitCode::from(status as u8)
}
