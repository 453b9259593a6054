//! Reads and writes the packs: items that hold the spans for which a head has no room.

use super::{Admission, Coverage, Span};
use crate::data::Record;
use crate::error::Result;
use crate::ledger::{Expect, Write};
use crate::state::{LaneId, State, codec};

/// Packs sort by their greatest offset.
fn pack_prefix(generation: u32, offset: i64) -> String {
    format!("ranges|{generation:08x}|{offset:016x}|")
}

impl State<'_> {
    /// Decides which records are new. It reads packs only for a batch that goes back that far.
    pub async fn admit(
        &self,
        lane: LaneId,
        coverage: &Coverage,
        records: &[Record<'_>],
    ) -> Result<Admission> {
        let first = records.first().map_or(i64::MAX, |record| record.offset);
        let last = records.last().map_or(0, |record| record.offset);
        let mut packed = Vec::new();
        for generation in &coverage.generations {
            let Some((_, width)) = generation.packed.filter(|(top, _)| first <= *top) else {
                continue;
            };
            let mut from = self.lane_key(lane, pack_prefix(generation.number, first));
            let to = pack_prefix(generation.number, last.saturating_add(width)) + "~";
            loop {
                let limit = self.context.tuning.page_items;
                let page = self.context.ledger.query(&from.pk, &from.sk..=&to, limit).await?;
                for item in &page {
                    let spans = codec::decode_item::<Vec<Span>>(item)?.into_iter();
                    packed.extend(spans.filter(|span| !span.locate(records).is_empty()));
                }
                let Some(item) = page.get(limit - 1) else { break };
                from.sk = format!("{}!", item.key.sk);
            }
        }
        Ok(coverage.admit(&packed, records))
    }

    /// Covers admitted records in a head that is about to be committed as `version`. The packs
    /// that this gives must be written in the same transaction.
    pub fn cover(
        &self,
        (lane, version): (LaneId, u64),
        coverage: &mut Coverage,
        admission: &Admission,
        records: &[Record<'_>],
    ) -> Result<Vec<Write>> {
        let (now_ms, max_spans) = (self.context.host.now_ms(), self.context.tuning.head_ranges);
        let mut writes = Vec::new();
        for pack in coverage.cover(admission, records, now_ms, max_spans) {
            let Some(top) = pack.last() else { continue };
            let sk = format!("{}{version:x}", pack_prefix(top.generation, top.last()));
            writes.push(Write::Put(
                codec::item(self.lane_key(lane, sk), 1, &pack)?,
                Expect::Anything,
            ));
        }
        Ok(writes)
    }
}
