//! Finding and sampling times.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use hpctoolkit_trace::Trace;
use hpctoolkit_trace::paged_file::{Access, Options};

use crate::build::{hpctrace, timeline};

fn nearest(times: &[u64], time: u64) -> Option<u64> {
    timeline(times).rank(0).unwrap().unwrap().nearest(time).unwrap().map(|record| record.index)
}

fn sample(trace: &Trace, times: RangeInclusive<u64>, pixels: u32) -> Vec<u64> {
    let rank = trace.rank(0).unwrap().unwrap();
    let samples = rank.sample(times, NonZeroU32::new(pixels).unwrap()).unwrap();
    samples.map(|record| record.unwrap().time).collect()
}

#[test]
fn the_nearest_record_is_the_later_on_a_tie_and_an_end_outside_the_rank() {
    let found = [0, 14, 15, 99].map(|time| nearest(&[10, 20], time));
    assert_eq!(found, [0, 0, 1, 1].map(Some));
    assert_eq!(nearest(&[], 5), None);
}

#[test]
fn equal_times_and_gaps_past_32_bits_are_searched_rightly() {
    assert_eq!(nearest(&[7, 7, 7], 7), Some(2));
    assert_eq!(nearest(&[0, (1 << 32) + 11], 10), Some(0));
    assert_eq!(nearest(&[0, u64::MAX], 1 << 63), Some(1));
}

#[test]
fn a_sparse_window_gives_every_new_time_and_a_record_on_either_side() {
    let trace = timeline(&[1, 2, 10, 11, 11, 19, 30, 40]);
    assert_eq!(sample(&trace, 10..=20, 4), [2, 10, 11, 19, 30]);
    assert_eq!(sample(&trace, 21..=29, 4), [19, 30]);
}

#[test]
fn a_dense_window_gives_the_record_nearest_to_each_pixel() {
    let trace = timeline(&(0..100).map(|index| index * 10).collect::<Vec<_>>());
    assert_eq!(sample(&trace, 100..=200, 4), [90, 100, 130, 170, 200, 210]);
    assert_eq!(sample(&trace, 0..=u64::MAX, 3), [0, 990]);

    let open_ended = trace.rank(0).unwrap().unwrap().sample(.., NonZeroU32::new(3).unwrap());
    let times: Vec<_> = open_ended.unwrap().map(|record| record.unwrap().time).collect();
    assert_eq!(times, [0, 500, 990]);
}

#[test]
fn sampling_leaves_most_of_the_file_unread() {
    let records: Vec<_> = (0..200_000).map(|index| (index * 10, 0)).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, hpctrace(Some(0), &records)).unwrap();
    // Nothing is ever evicted, so what is resident is all that was read.
    let options = Options::new().access(Access::Read).page_size(64).budget(u64::MAX);
    let trace = Trace::new(options.open(&file).unwrap()).unwrap();

    assert_eq!(sample(&trace, 5..=1_900_000, 50).len(), 52);
    assert!(trace.file().resident() < trace.file().len() / 50);
}
