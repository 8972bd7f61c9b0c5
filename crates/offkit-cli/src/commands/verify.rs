//! `offkit verify`

use std::io::{self, Write};

use anyhow::Result;
use offkit::ProblemKind;

use crate::Status;
use crate::global::Global;
use crate::output::report::{self, ImageJson, ImagesJson};
use crate::output::{self, counted, human_size};
use crate::selection::Selection;

#[derive(Debug, clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    selection: Selection,
}

impl Verify {
    pub(crate) fn run(self, global: &Global) -> Result<Status> {
        let (inputs, options) = (self.selection.paths.inputs()?, self.selection.options(global)?);
        let report = output::with_progress(&options, || offkit::verify(&inputs, &options));
        if global.json {
            output::json(&ImagesJson::new(&report, ImageJson::from))?;
        } else {
            let (opaque, checked): (Vec<_>, Vec<_>) =
                report.items.iter().partition(|image| image.is_opaque);
            let size = human_size(checked.iter().map(|image| image.size).sum());
            let opaque = if opaque.is_empty() {
                String::new()
            } else {
                format!(", {} opaque and not checked", opaque.len())
            };
            let problems = counted(report.problems.len(), "problem");
            writeln!(
                io::stdout(),
                "{} sound ({size}){opaque}, {problems}",
                counted(checked.len(), "image")
            )?;
        }
        // Finding damage is this command's answer, not its failure.
        let is_only_damage =
            report.problems.iter().all(|problem| problem.kind == ProblemKind::Damaged);
        Ok(report::tell(&report).min(if is_only_damage { Status::No } else { Status::Failed }))
    }
}
