//! Options that every command takes.

use std::num::NonZeroUsize;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Global {
    /// Print one JSON object in place of a table
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Threads to use [default: one for each core]
    #[arg(long, short = 'j', global = true, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// The most that one compressed stream may expand to, such as 512M [default: 16G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    pub(crate) max_expanded: Option<u64>,
}

impl Global {
    pub(crate) fn start_threads(&self) -> anyhow::Result<()> {
        if let Some(jobs) = self.jobs {
            rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
        }
        Ok(())
    }

    pub(crate) fn limits(&self) -> offkit::Limits {
        let limits = offkit::Limits::default();
        limits.with_max_expanded(self.max_expanded.unwrap_or(limits.max_expanded))
    }

    /// The library's options, with nothing filtered out.
    pub(crate) fn options(&self) -> offkit::Options {
        offkit::Options::default().with_limits(self.limits())
    }
}

/// Reads a byte count such as `4096`, `64K`, `1.5 GiB` or `2gb`. Every unit is a power of 1024.
pub(crate) fn parse_size(text: &str) -> Result<u64, String> {
    let typed = text.trim().to_ascii_lowercase();
    let number = typed.trim_end_matches(char::is_alphabetic);
    let shift = match &typed[number.len()..] {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        unit => return Err(format!("`{unit}` is not a unit; use K, M, G or T")),
    };
    let number = number.trim_end();
    let bytes = match number.parse::<u64>() {
        Ok(whole) => whole.checked_mul(1 << shift),
        Err(_) => (number.parse::<f64>().ok().map(|units| units * (1u64 << shift) as f64))
            .filter(|bytes| (0.0..u64::MAX as f64).contains(bytes))
            .map(|bytes| bytes as u64),
    };
    bytes.ok_or_else(|| "expected a size such as 4096, 512M or 1.5G".to_owned())
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        assert_eq!(parse_size("4096"), Ok(4096));
        assert_eq!(parse_size(" 1.5 GiB\r"), Ok(3 << 29));
        assert_eq!(parse_size("2mb"), Ok(2 << 20));
        for wrong in ["", "-1", "1,5G", "3 furlongs", "99999999999T", "nan"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
    }
}
