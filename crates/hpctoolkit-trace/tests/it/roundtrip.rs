//! Made-up traces are read back through tiny pages, and searched beside a plain scan.

use std::num::NonZeroU32;
use std::ops::{Bound, RangeBounds};

use hpctoolkit_trace::paged_file::{Access, Options};
use hpctoolkit_trace::{MergeWriter, Trace};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use crate::build::{Pair, hpctrace, pairs, trace, trace_db};

/// Mostly close together, so that repeats and ties are common.
fn time() -> impl Strategy<Value = u64> {
    prop_oneof![8 => 0..60u64, 1 => any::<u64>(), 1 => u64::MAX - 2..]
}

fn records() -> impl Strategy<Value = Vec<Pair>> {
    vec((time(), any::<u32>()), 0..40).prop_map(|mut records| {
        records.sort_by_key(|record| record.0);
        records
    })
}

fn window() -> impl Strategy<Value = (Bound<u64>, Bound<u64>)> {
    let bound = || {
        let (included, excluded) =
            (time().prop_map(Bound::Included), time().prop_map(Bound::Excluded));
        prop_oneof![included, excluded, Just(Bound::Unbounded)]
    };
    (bound(), bound())
}

fn paging() -> impl Strategy<Value = Options> {
    (1..100usize, 0..300u64, prop_oneof![Just(Access::Map), Just(Access::Read)]).prop_map(
        |(size, budget, access)| Options::new().page_size(size).budget(budget).access(access),
    )
}

fn paged(bytes: &[u8], options: &Options) -> Trace {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    Trace::new(options.open_file(file).unwrap()).unwrap()
}

proptest! {
    #[test]
    fn merged_ranks_come_back(
        ranks in btree_map((0..3u32, 0..999u32), (any::<Option<u64>>(), records()), 0..5),
        options in paging(),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut writer = MergeWriter::new();
        for ((process, thread), (flags, records)) in &ranks {
            let path = folder.path().join(format!("a-{process:06}-{thread:03}-7f-1-0.hpctrace"));
            std::fs::write(&path, hpctrace(*flags, records)).unwrap();
            writer.add(path).unwrap();
        }
        let trace = paged(&writer.to_vec().unwrap(), &options);

        prop_assert_eq!(trace.ranks().len(), ranks.len());
        for (rank, (ids, (flags, records))) in trace.ranks().map(Result::unwrap).zip(ranks) {
            let info = rank.info();
            prop_assert_eq!((info.process.zip(info.thread), info.flags), (Some(ids), flags));
            prop_assert_eq!(pairs(rank.records()), records);
            let has_metric = flags.is_some_and(|flags| flags & 1 == 1);
            for record in rank.records().map(Result::unwrap) {
                prop_assert_eq!(record.metric, has_metric.then_some(!record.id));
                prop_assert_eq!(rank.get(record.index).unwrap(), Some(record));
            }
        }
    }

    #[test]
    fn database_ranks_come_back(
        ranks in vec(records(), 0..5),
        stride in 24u8..,
        step in 1..4usize,
        options in paging(),
    ) {
        let trace = paged(&trace_db(stride, &ranks), &options);
        prop_assert_eq!(trace.ranks().len(), ranks.len());
        for (rank, records) in trace.ranks().map(Result::unwrap).zip(ranks) {
            let expected: Vec<_> = records.into_iter().step_by(step).collect();
            prop_assert_eq!(pairs(rank.records().step_by(step)), expected);
        }
    }

    #[test]
    fn searches_agree_with_a_scan(records in records(), time in time(), window in window()) {
        let trace = trace(&hpctrace(None, &records)).unwrap();
        let rank = trace.rank(0).unwrap().unwrap();

        let before = records.iter().rposition(|record| record.0 <= time);
        let found = rank.at_or_before(time).unwrap();
        prop_assert_eq!(found.map(|record| record.index as usize), before);

        let times = records.iter().map(|record| record.0);
        let nearest = times.min_by_key(|&found| (found.abs_diff(time), !found));
        prop_assert_eq!(rank.nearest(time).unwrap().map(|record| record.time), nearest);

        let inside: Vec<_> = records.into_iter().filter(|record| window.contains(&record.0)).collect();
        prop_assert_eq!(pairs(rank.window(window).unwrap()), inside);
    }

    #[test]
    fn samples_are_few_true_and_cover_the_window(
        records in records(),
        window in window(),
        pixels in 2..30u32,
    ) {
        let trace = trace(&hpctrace(None, &records)).unwrap();
        let rank = trace.rank(0).unwrap().unwrap();
        let samples = pairs(rank.sample(window, NonZeroU32::new(pixels).unwrap()).unwrap());

        prop_assert!(samples.len() <= pixels as usize + 2);
        prop_assert!(samples.is_sorted_by(|earlier, later| earlier.0 < later.0));
        prop_assert!(samples.iter().all(|sample| records.contains(sample)));

        let times_inside = |records: &[Pair]| -> Vec<u64> {
            records.iter().map(|record| record.0).filter(|time| window.contains(time)).collect()
        };
        let (mut all, sampled) = (times_inside(&records), times_inside(&samples));
        prop_assert_eq!((sampled.first(), sampled.last()), (all.first(), all.last()));
        if all.len() <= pixels as usize {
            all.dedup();
            prop_assert_eq!(sampled, all);
        }
    }
}
