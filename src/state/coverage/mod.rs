//! Which of a lane's offsets are committed, and whether a record at such an offset is the one
//! that was committed there or belongs to a recreated topic.

mod packs;
mod span;
#[cfg(test)]
mod tests;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use span::{Span, Verdict};

use crate::data::Record;

const GENERATIONS_KEPT: usize = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// Oldest first.
    generations: Vec<Generation>,
    /// Most recently committed last. Older ones are packed into items of their own.
    spans: Vec<Span>,
}

/// One life of a topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Generation {
    number: u32,
    /// The earliest timestamp in the batch that began it.
    began_ms: Option<i64>,
    /// The greatest offset in any pack, and the most offsets that one pack stretches over.
    packed: Option<(i64, i64)>,
}

/// The records of a batch that are to be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Admission {
    generation: u32,
    /// Indexes into the batch, ascending.
    pub fresh: Vec<Range<usize>>,
}

impl Coverage {
    /// The greatest offset committed in the topic's present life.
    pub fn last_offset(&self) -> Option<i64> {
        let current = self.generations.last()?;
        let spans = self.spans.iter().filter(|span| span.generation == current.number);
        spans.map(Span::last).chain(current.packed.map(|(greatest, _)| greatest)).max()
    }

    /// How often the topic was found to have been recreated.
    pub fn generation(&self) -> u32 {
        self.generations.last().map_or(0, |generation| generation.number)
    }

    /// `records` ascend by offset; `packed` holds every packed span that they may touch.
    fn admit(&self, packed: &[Span], records: &[Record<'_>]) -> Admission {
        let touched: Vec<(&Span, Range<usize>, Verdict)> = (self.spans.iter().chain(packed))
            .map(|span| (span, span.locate(records)))
            .filter(|(_, inside)| !inside.is_empty())
            .map(|(span, inside)| (span, inside.clone(), span.judge(&records[inside])))
            .collect();
        let says = |number: u32, verdict: Verdict| {
            touched.iter().any(|(span, _, said)| span.generation == number && *said == verdict)
        };
        let generation = self.choose_generation(records, says);
        let mut covered: Vec<Range<usize>> = (touched.iter())
            .filter(|(span, _, said)| *said == Verdict::Same || span.generation == generation)
            .map(|(_, inside, _)| inside.clone())
            .collect();
        covered.sort_by_key(|inside| inside.start);
        covered.push(records.len()..records.len());
        let (mut fresh, mut next) = (Vec::new(), 0);
        for inside in covered {
            if inside.start > next {
                fresh.push(next..inside.start);
            }
            next = next.max(inside.end);
        }
        Admission { generation, fresh }
    }

    /// An earlier generation needs evidence in its favour: taking new records for a replay of
    /// old ones would lose them.
    fn choose_generation(
        &self,
        records: &[Record<'_>],
        says: impl Fn(u32, Verdict) -> bool,
    ) -> u32 {
        let current = self.generation();
        let possible = |number: &u32| !says(*number, Verdict::Different);
        let numbers = self.generations.iter().rev().map(|generation| generation.number);
        if let Some(same) = numbers.filter(possible).find(|number| says(*number, Verdict::Same)) {
            return same;
        }
        let continues = self
            .last_offset()
            .zip(records.first())
            .is_some_and(|(last, record)| last.checked_add(1) == Some(record.offset));
        if continues {
            return current;
        }
        let latest_ms = records.iter().filter_map(|record| record.timestamp_ms).max();
        let predates = |later: &Generation| {
            latest_ms.zip(later.began_ms).is_some_and(|(latest, began)| latest < began)
        };
        // The batch is older than the generation that followed, and has not been seen in that one.
        let earlier = self.generations.windows(2).rev().find(|pair| {
            predates(&pair[1])
                && !says(pair[1].number, Verdict::Possible)
                && possible(&pair[0].number)
        });
        match earlier {
            Some(pair) => pair[0].number,
            None if possible(&current) => current,
            None => current + 1,
        }
    }

    /// Covers the admitted records, and gives the packs of spans that no longer fit the head.
    fn cover(
        &mut self,
        admission: &Admission,
        records: &[Record<'_>],
        now_ms: i64,
        max_spans: usize,
    ) -> Vec<Vec<Span>> {
        let number = admission.generation;
        let spans =
            (admission.fresh.iter()).map(|run| Span::of(number, &records[run.clone()], now_ms));
        for span in spans {
            if self.generations.last().is_none_or(|last| last.number < number) {
                self.begin_generation(number, span.earliest_ms);
            }
            let merged = match self.spans.iter().position(|lower| lower.leads_to(&span)) {
                Some(lower) => self.spans.remove(lower).joined(span),
                None => span,
            };
            self.spans.push(merged);
        }
        if self.spans.len() <= max_spans {
            return Vec::new();
        }
        let older: Vec<Span> =
            self.spans.drain(..self.spans.len() - max_spans.div_ceil(4)).collect();
        self.generations.iter_mut().filter_map(|generation| generation.pack(&older)).collect()
    }

    fn begin_generation(&mut self, number: u32, began_ms: Option<i64>) {
        self.generations.push(Generation { number, began_ms, packed: None });
        if self.generations.len() > GENERATIONS_KEPT {
            let dropped = self.generations.remove(0).number;
            self.spans.retain(|span| span.generation != dropped);
        }
    }
}

impl Generation {
    fn pack(&mut self, spans: &[Span]) -> Option<Vec<Span>> {
        let mut pack: Vec<Span> =
            spans.iter().filter(|span| span.generation == self.number).cloned().collect();
        pack.sort_by_key(Span::last);
        let (least, greatest) = (pack.iter().map(Span::first).min()?, pack.last()?.last());
        let (top, width) = self.packed.unwrap_or_default();
        self.packed = Some((top.max(greatest), width.max(greatest - least)));
        Some(pack)
    }
}
