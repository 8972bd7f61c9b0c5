//! Independent checks, of which one may fail without hiding the others.

use anyhow::{Result, ensure};

#[derive(Default)]
pub(crate) struct Checklist {
    failures: usize,
}

impl Checklist {
    /// Prints how a check went, with what it found.
    pub(crate) fn record(&mut self, name: &str, outcome: Result<String>) {
        match outcome {
            Ok(finding) => println!("PASS    {name}: {finding}"),
            Err(error) => {
                println!("FAIL    {name}: {error:#}");
                self.failures += 1;
            }
        }
    }

    pub(crate) fn skip(&self, name: &str, reason: &str) {
        println!("SKIPPED {name}: {reason}");
    }

    pub(crate) fn finish(self) -> Result<()> {
        ensure!(self.failures == 0, "{} of the checks failed", self.failures);
        Ok(())
    }
}
