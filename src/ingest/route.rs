//! The hot path: records are decoded, evaluated and encoded into one buffer for each folder.

use std::ops::Range;

use bumpalo::Bump;
use bytes::Bytes;

use super::report::REJECTIONS_SHOWN;
use super::{DeadLetter, Rejection};
use crate::data::{BadRecord, Metadata, Reason};
use crate::error::Result;
use crate::expr::Evaluator;
use crate::format::{DecodeError, RecordDecoder, RowEncoder, StagedRows};
use crate::job::Job;
use crate::limits::MAX_RECORD_BYTES;
use crate::source::{LaneBatch, Origin};
use crate::state::{FolderId, Lane, LayoutId, Totals};
use crate::target::Target;

/// An event time further than this ahead of its record's own time moves no watermark.
const PLAUSIBLE_AHEAD_MS: i64 = 60 * 60 * 1000;

/// Buffers are sized by this share of a lane's records, which comes first.
const SAMPLES_PER_LANE: u64 = 16;
const MAX_RESERVED_BYTES: usize = 16 << 20;

/// What one lane's records became.
#[derive(Debug, Clone, Default)]
pub struct Routed {
    pub slices: Vec<(FolderId, StagedRows)>,
    pub totals: Totals,
    pub watermark_ms: Option<i64>,
    pub rejections: Vec<Rejection>,
}

pub struct Router {
    decoder: RecordDecoder,
    evaluator: Evaluator,
    encoder: RowEncoder,
    arena: Bump,
    /// By the evaluator's folder numbers.
    buffers: Vec<Buffer>,
    /// The folder of each row of the current record, and its buffer's length before the row.
    undo: Vec<(usize, usize)>,
    layouts: (LayoutId, LayoutId),
    lateness_ms: i64,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    rows: u64,
}

impl Router {
    pub fn new(job: &Job, target: &Target) -> Result<Self> {
        Ok(Self {
            decoder: RecordDecoder::new(&job.source.format),
            evaluator: Evaluator::new(&job.program),
            encoder: RowEncoder::new(&job.sink.format, &job.sink.columns),
            arena: Bump::new(),
            buffers: Vec::new(),
            undo: Vec::new(),
            layouts: (target.rows.id()?, target.dead_letters.id()?),
            lateness_ms: job.sink.markers.as_ref().map_or(0, |rule| rule.lateness_ms),
        })
    }

    /// Routes the records at these indexes. Only an outage is an error.
    pub fn route(
        &mut self,
        batch: &LaneBatch<'_>,
        fresh: &[Range<usize>],
        now_ms: i64,
    ) -> Result<Routed> {
        self.evaluator.forget_folders();
        self.buffers.clear();
        let (mut routed, mut dead_letters) = (Routed::default(), Vec::new());
        let sample_records = fresh.iter().map(Range::len).sum::<usize>() as u64 / SAMPLES_PER_LANE;
        for index in fresh.iter().cloned().flatten() {
            if routed.totals.records == sample_records {
                self.reserve_for_the_rest();
            }
            let renumbered;
            // Copying each record would take 3% of the time on small ones.
            let (topic, partition, record) = match batch.origin {
                Origin::Partition { topic, partition } => (topic, partition, &batch.records[index]),
                Origin::PerRecord(_) => {
                    renumbered = batch.original(index);
                    (renumbered.0, renumbered.1, &renumbered.2)
                }
            };
            let metadata = Metadata { topic, partition, record, now_ms };
            routed.totals.records += 1;
            let Some(value) = record.value else {
                routed.totals.tombstones += 1;
                continue;
            };
            match self.write_rows(value, &metadata) {
                Ok(_) if self.undo.is_empty() => routed.totals.filtered += 1,
                Ok(watermark_ms) => routed.watermark_ms = routed.watermark_ms.max(watermark_ms),
                Err(DecodeError::Bad(fault)) => {
                    self.take_back_rows();
                    DeadLetter::new(&batch.lane, &metadata, &fault).write(&mut dead_letters)?;
                    routed.reject(&batch.lane, &metadata, &fault);
                }
                Err(DecodeError::Outage(error)) => return Err(error),
            }
        }
        self.cut_slices(&mut routed, dead_letters)?;
        Ok(routed)
    }

    /// Growing step by step would copy the rows once more.
    #[cold]
    fn reserve_for_the_rest(&mut self) {
        let sample_bytes: usize = self.buffers.iter().map(|buffer| buffer.bytes.len()).sum();
        let times = (MAX_RESERVED_BYTES / sample_bytes.max(1)).min(SAMPLES_PER_LANE as usize);
        for Buffer { bytes, .. } in &mut self.buffers {
            bytes.reserve_exact(bytes.len() * times);
        }
    }

    /// Gives the record's watermark.
    #[inline]
    fn write_rows(
        &mut self,
        value: &[u8],
        metadata: &Metadata<'_>,
    ) -> Result<Option<i64>, DecodeError> {
        self.arena.reset();
        self.undo.clear();
        let record = metadata.record;
        if value.len() + record.key.map_or(0, <[u8]>::len) > MAX_RECORD_BYTES {
            let message = format!("the record is larger than {} MiB", MAX_RECORD_BYTES >> 20);
            return Err(DecodeError::Bad(BadRecord::new(Reason::OverLimit, message)));
        }
        let mut watermark_ms = None;
        for row in self.decoder.decode(record.key, value, record.headers, &self.arena)? {
            let output = self.evaluator.evaluate(row, metadata, &self.arena);
            let Some(output) = output.map_err(DecodeError::Bad)? else { continue };
            if output.folder >= self.buffers.len() {
                self.buffers.resize_with(output.folder + 1, Buffer::default);
            }
            let buffer = &mut self.buffers[output.folder];
            self.undo.push((output.folder, buffer.bytes.len()));
            buffer.rows += 1;
            self.encoder.encode(output.row, &mut buffer.bytes).map_err(DecodeError::Bad)?;
            watermark_ms = watermark_ms.max(output.watermark_ms.filter(|watermark| {
                let own_time =
                    record.timestamp_ms.map_or(metadata.now_ms, |it| it.min(metadata.now_ms));
                watermark.saturating_add(self.lateness_ms) <= own_time + PLAUSIBLE_AHEAD_MS
            }));
        }
        Ok(watermark_ms)
    }

    /// A record is written whole or not at all, or a redrive would repeat its good rows.
    fn take_back_rows(&mut self) {
        for (folder, length) in self.undo.drain(..).rev() {
            self.buffers[folder].bytes.truncate(length);
            self.buffers[folder].rows -= 1;
        }
    }

    fn cut_slices(&mut self, routed: &mut Routed, dead_letters: Vec<u8>) -> Result<()> {
        for (index, Buffer { mut bytes, rows }) in self.buffers.drain(..).enumerate() {
            if rows == 0 {
                continue;
            }
            let folder = self.evaluator.folder(index);
            routed.totals.rows += rows;
            routed.totals.default_partition_rows += if folder.is_default { rows } else { 0 };
            // A slice may be kept for the next part.
            bytes.shrink_to_fit();
            let packed = self.encoder.pack(&bytes)?;
            let staged = StagedRows {
                packed: packed.is_some(),
                bytes: packed.unwrap_or(bytes).into(),
                rows,
            };
            routed
                .slices
                .push((FolderId { layout: self.layouts.0, path: (*folder.path).into() }, staged));
        }
        if !dead_letters.is_empty() {
            let rows = routed.totals.dead_letters();
            let staged = StagedRows { bytes: Bytes::from(dead_letters), rows, packed: false };
            routed.slices.push((FolderId { layout: self.layouts.1, path: "".into() }, staged));
        }
        Ok(())
    }
}

impl Routed {
    #[cold]
    fn reject(&mut self, lane: &Lane, metadata: &Metadata<'_>, fault: &BadRecord) {
        *self.totals.dead_letters_by_reason.entry(fault.reason).or_default() += 1;
        if self.rejections.len() < REJECTIONS_SHOWN {
            let Metadata { topic, partition, record, .. } = metadata;
            let record = match lane {
                Lane::File { .. } => format!("{lane} line {}", record.offset + 1),
                _ => format!("{}-{partition} offset {}", topic.escape_debug(), record.offset),
            };
            self.rejections.push(Rejection { record, error: fault.to_string() });
        }
    }
}
