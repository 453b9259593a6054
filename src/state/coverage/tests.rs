use std::collections::BTreeSet;

use super::*;
use crate::state::codec;

const NOW_MS: i64 = 1_000_000;

/// A head's coverage with its packs.
#[derive(Default)]
struct Ledger {
    coverage: Coverage,
    packed: Vec<Span>,
}

impl Ledger {
    /// Gives the offsets that are written.
    fn deliver(&mut self, records: &[Record<'_>]) -> Vec<i64> {
        let admission = self.coverage.admit(&self.packed, records);
        self.packed.extend(self.coverage.cover(&admission, records, NOW_MS, 4).concat());
        admission.fresh.into_iter().flatten().map(|index| records[index].offset).collect()
    }
}

/// Records of a topic that was made at `born_ms`, one for each millisecond.
fn life(born_ms: i64, offsets: impl IntoIterator<Item = i64>) -> Vec<Record<'static>> {
    let record =
        |offset| Record { offset, timestamp_ms: Some(born_ms + offset), ..Record::default() };
    offsets.into_iter().map(record).collect()
}

#[test]
fn new_batch_edges_write_each_offset_once() {
    let mut ledger = Ledger::default();
    assert_eq!(ledger.deliver(&life(0, 0..5)), [0, 1, 2, 3, 4]);
    assert_eq!(ledger.deliver(&life(0, 0..8)), [5, 6, 7]);
    assert_eq!(ledger.deliver(&life(0, 3..10)), [8, 9]);
    assert_eq!(ledger.deliver(&life(0, 1..3)), [0; 0]);
    assert_eq!((ledger.coverage.spans.len(), ledger.coverage.last_offset()), (1, Some(9)));
}

#[test]
fn a_backfill_and_a_skipped_batch_are_written() {
    let mut ledger = Ledger::default();
    ledger.deliver(&life(0, 100..102));
    ledger.deliver(&life(0, 104..106));
    assert_eq!(ledger.deliver(&life(0, 98..107)), [98, 99, 102, 103, 106]);
    assert_eq!(ledger.coverage.generation(), 0);
}

#[test]
fn a_recreated_topic_is_written_and_both_lives_can_be_replayed() {
    let mut ledger = Ledger::default();
    ledger.deliver(&life(0, 0..1000));
    assert_eq!(ledger.deliver(&life(5000, 0..3)), [0, 1, 2]);
    assert_eq!(ledger.deliver(&life(5000, 2..5)), [3, 4]);
    assert_eq!(ledger.deliver(&life(0, 0..1000)), [0; 0]);
    assert_eq!(ledger.deliver(&life(0, 500..600)), [0; 0]);
    assert_eq!((ledger.coverage.generation(), ledger.coverage.last_offset()), (1, Some(4)));
}

#[test]
fn a_recreated_topic_is_known_by_its_times_where_no_record_was_sampled() {
    let mut ledger = Ledger::default();
    let mut first = life(0, 0..1000);
    first[7].timestamp_ms = Some(i64::MAX);
    ledger.deliver(&first);
    assert_eq!(ledger.deliver(&first[5..9]), [0; 0]);
    assert_eq!(ledger.deliver(&life(5000, 400..402)), [400, 401]);
}

#[test]
fn a_recreated_topic_is_known_although_the_clock_was_far_behind() {
    let mut ledger = Ledger::default();
    ledger.deliver(&life(9 * NOW_MS, 0..1000));
    assert_eq!(ledger.deliver(&life(9 * NOW_MS, 400..402)), [0; 0]);
    assert_eq!(ledger.deliver(&life(10 * NOW_MS, 400..402)), [400, 401]);
}

#[test]
fn a_recreated_topic_without_timestamps_is_known_by_its_contents() {
    let of = |value: &'static [u8]| -> Vec<Record<'_>> {
        (0..3).map(|offset| Record { offset, value: Some(value), ..Record::default() }).collect()
    };
    let mut ledger = Ledger::default();
    ledger.deliver(&of(b"old"));
    assert_eq!(ledger.deliver(&of(b"old")), [0; 0]);
    assert_eq!(ledger.deliver(&of(b"new")), [0, 1, 2]);
}

#[test]
fn any_order_of_batches_with_gaps_writes_each_offset_once_and_keeps_the_head_small() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut log = life(0, (0..200).filter(|_| rng.u8(..4) > 0));
        // Producers' clocks differ.
        log.iter_mut()
            .for_each(|record| record.timestamp_ms = Some(record.offset + rng.i64(0..50)));
        let (mut ledger, mut written) = (Ledger::default(), BTreeSet::new());
        for _ in 0..60 {
            let start = rng.usize(..log.len());
            let batch = &log[start..log.len().min(start + rng.usize(1..12))];
            for offset in ledger.deliver(batch) {
                assert!(written.insert(offset), "seed {seed}: {offset} is written twice");
            }
            assert!(batch.iter().all(|record| written.contains(&record.offset)), "seed {seed}");
            assert!(codec::stored_bytes(&ledger.coverage).unwrap() < 500);
        }
    }
}
