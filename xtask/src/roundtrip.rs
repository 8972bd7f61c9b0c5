//! Runs the `roundtrip` module of every crate's tests.

use anyhow::Result;

use crate::workspace;

#[derive(Debug, clap::Args)]
pub(crate) struct Roundtrip {
    /// Cases for each property [default: what each crate's tests ask for]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cases: Option<u32>,
    /// The same seed gives the same cases
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

impl Roundtrip {
    pub(crate) fn run(self) -> Result<()> {
        let mut cargo = workspace::cargo();
        cargo.args(["test", "--workspace", "--test", "it", "--", "roundtrip::"]);
        cargo.env("PROPTEST_RNG_SEED", self.seed.to_string());
        cargo.envs(self.cases.map(|cases| ("PROPTEST_CASES", cases.to_string())));
        workspace::run(&mut cargo)
    }
}
