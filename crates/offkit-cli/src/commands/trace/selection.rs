//! Ranks and times, as people type them.

use std::ops::RangeInclusive;

/// The ranks of one `--rank` option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct RankList(pub(super) Vec<RangeInclusive<u32>>);

/// Reads a list such as `0,4-7`, split by commas, semicolons or spaces.
pub(super) fn parse_ranks(text: &str) -> Result<RankList, String> {
    let joined = text.split('-').map(str::trim).collect::<Vec<_>>().join("-");
    let items = joined.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
    let ranges = items.filter(|item| !item.is_empty()).map(|item| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    });
    let ranges = ranges.collect::<Option<Vec<_>>>().filter(|ranges| !ranges.is_empty());
    ranges
        .map(RankList)
        .ok_or_else(|| "expected rank numbers and rising ranges, such as 0,4-7".into())
}

/// Reads a time. A float is refused, since it would be off by hundreds of nanoseconds.
pub(super) fn parse_time(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim().replace('_', "");
    digits.parse().map_err(|_| "expected a whole number of ticks, as `offkit trace ls` prints them")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_and_times_are_read_as_people_type_them() {
        for text in ["0,4-7", " 0; 4 - 7,\r", "0 4-7"] {
            assert_eq!(parse_ranks(text), Ok(RankList(vec![0..=0, 4..=7])), "{text}");
        }
        for wrong in ["", ",", "7-4", "-1", "1-", "1-2-3", "one"] {
            assert!(parse_ranks(wrong).is_err(), "{wrong}");
        }
        assert_eq!(parse_time(" 1_700_000_000_000_000_001\r"), Ok(1_700_000_000_000_000_001));
        assert!(parse_time("1.7E+18").is_err());
    }
}
