//! A range of committed offsets, and the evidence by which it knows its own records again.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::data::Record;

const SAMPLES_KEPT: usize = 8;
/// A timestamp further ahead than this would hide every later recreation of the topic.
const PLAUSIBLE_AHEAD_MS: i64 = 10 * 60 * 1000;

/// Offsets that committed batches spanned, with evidence of the records that were there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub generation: u32,
    /// Ascending. The first and last are the span's ends.
    samples: Vec<Sample>,
    pub earliest_ms: Option<i64>,
    /// The least and greatest implausible timestamp. The clock that judged them may be wrong.
    implausible_ms: Option<(i64, i64)>,
    /// Whether some offset inside had no record.
    sparse: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Sample {
    offset: i64,
    fingerprint: u32,
    /// The greatest plausible timestamp from the span's start to here.
    latest_ms: Option<i64>,
}

/// What a span says about the records of a batch that lie in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Possible,
    Different,
}

impl Span {
    /// `records` is not empty.
    pub fn of(generation: u32, records: &[Record<'_>], now_ms: i64) -> Self {
        let plausible = |time: &i64| *time <= now_ms.saturating_add(PLAUSIBLE_AHEAD_MS);
        let (mut plausible_ms, mut implausible_ms) = (None, None);
        for time in records.iter().filter_map(|record| record.timestamp_ms) {
            let bounds = if plausible(&time) { &mut plausible_ms } else { &mut implausible_ms };
            *bounds = widest(*bounds, Some((time, time)));
        }
        let (first, last) = (&records[0], &records[records.len() - 1]);
        let sample = |record: &Record<'_>, latest_ms: Option<i64>| Sample {
            offset: record.offset,
            fingerprint: fingerprint(record),
            latest_ms,
        };
        let mut samples = vec![sample(last, plausible_ms.map(|(_, latest)| latest))];
        if first.offset < last.offset {
            let at_first = records.iter().take_while(|record| record.offset == first.offset);
            let latest_ms =
                at_first.filter_map(|record| record.timestamp_ms).filter(plausible).max();
            samples.insert(0, sample(first, latest_ms));
        }
        Self {
            generation,
            samples,
            earliest_ms: plausible_ms.or(implausible_ms).map(|(earliest, _)| earliest),
            implausible_ms,
            sparse: last.offset - first.offset >= records.len() as i64,
        }
    }

    pub fn first(&self) -> i64 {
        self.samples.first().map_or(0, |sample| sample.offset)
    }

    pub fn last(&self) -> i64 {
        self.samples.last().map_or(-1, |sample| sample.offset)
    }

    fn latest_ms(&self) -> Option<i64> {
        self.samples.last().and_then(|sample| sample.latest_ms)
    }

    pub fn locate(&self, records: &[Record<'_>]) -> Range<usize> {
        records.partition_point(|record| record.offset < self.first())
            ..records.partition_point(|record| record.offset <= self.last())
    }

    pub fn judge(&self, records: &[Record<'_>]) -> Verdict {
        let mut verdict = Verdict::Possible;
        for sample in &self.samples {
            let start = records.partition_point(|record| record.offset < sample.offset);
            let end = records.partition_point(|record| record.offset <= sample.offset);
            if records[start..end].iter().any(|record| fingerprint(record) == sample.fingerprint) {
                verdict = Verdict::Same;
            } else if start < end {
                return Verdict::Different;
            }
        }
        // A filter on the mapping may have hidden a record, and its time, from a sparse span.
        let excused = self.sparse && verdict == Verdict::Same;
        if !excused && records.iter().any(|record| self.rules_out(record)) {
            return Verdict::Different;
        }
        verdict
    }

    fn rules_out(&self, record: &Record<'_>) -> bool {
        let Some(time) = record.timestamp_ms else { return false };
        let bound = self.samples.iter().find(|sample| sample.offset >= record.offset);
        let too_late = bound.is_none_or(|sample| sample.latest_ms < Some(time))
            && self.implausible_ms.is_none_or(|(least, greatest)| time < least || time > greatest);
        too_late || (!self.sparse && Some(time) < self.earliest_ms)
    }

    /// Spans grow only upwards and forwards in time. Anything else may be another life of the
    /// topic, whose times would blunt this span's evidence.
    pub fn leads_to(&self, next: &Self) -> bool {
        let goes_back = next.latest_ms().is_some_and(|latest| Some(latest) < self.earliest_ms);
        self.generation == next.generation && self.last() == next.first() - 1 && !goes_back
    }

    pub fn joined(mut self, next: Self) -> Self {
        let latest_ms = self.latest_ms();
        self.samples.extend(
            (next.samples.into_iter())
                .map(|sample| Sample { latest_ms: sample.latest_ms.max(latest_ms), ..sample }),
        );
        // A new topic comes in at the span's start and a redelivery at its end: keep both ends.
        let excess = self.samples.len().saturating_sub(SAMPLES_KEPT);
        self.samples.drain(2..2 + excess);
        self.earliest_ms = self.earliest_ms.into_iter().chain(next.earliest_ms).min();
        self.implausible_ms = widest(self.implausible_ms, next.implausible_ms);
        self.sparse |= next.sparse;
        self
    }
}

fn widest(left: Option<(i64, i64)>, right: Option<(i64, i64)>) -> Option<(i64, i64)> {
    match (left, right) {
        (Some(left), Some(right)) => Some((left.0.min(right.0), left.1.max(right.1))),
        _ => left.or(right),
    }
}

fn fingerprint(record: &Record<'_>) -> u32 {
    let time = record.timestamp_ms.unwrap_or(-1) as u64;
    let key = xxh3_64_with_seed(record.key.unwrap_or_default(), time);
    xxh3_64_with_seed(record.value.unwrap_or_default(), key) as u32
}
