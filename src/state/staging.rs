//! Segments in the staging store: their keys, and reading them back with checks.

use std::sync::Arc;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::segment::locate_manifest;
use super::{Extent, LedgerId, Manifest, Pending, SegmentId, Slice, State, codec};
use crate::error::{Error, Result};
use crate::format::StagedRows;
use crate::store::{Object, Store};

/// Enough for the manifest of a usual segment.
const TAIL_BYTES: u64 = 16 << 10;
const MAX_READ_BYTES: u64 = 8 << 20;

pub struct Staging {
    store: Arc<dyn Store>,
    location: String,
    /// How many random characters begin each key, and the rest of the location after them.
    entropy: Option<(usize, String)>,
}

impl Staging {
    /// `location` names the job in the ledger.
    pub fn new(store: Arc<dyn Store>, location: String) -> Self {
        Self { store, location, entropy: None }
    }

    /// For a location with an entropy key: `store` is opened before the key, and `rest` follows it.
    pub fn with_entropy(self, length: usize, rest: &str) -> Self {
        Self { entropy: Some((length.clamp(1, 32), rest.to_owned())), ..self }
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// The random id comes first, so that S3 can spread the load over its partitions.
    fn key(&self, ledger: LedgerId, segment: SegmentId) -> String {
        let name = format!("segments/{segment}-{ledger}.seg");
        match &self.entropy {
            Some((length, rest)) => format!("{}{rest}/{name}", &segment.to_string()[..*length]),
            None => name,
        }
    }

    /// `None` for anything that is not a segment of this location.
    pub fn identify(&self, key: &str) -> Option<(LedgerId, SegmentId)> {
        let (segment, ledger) = key.rsplit('/').next()?.strip_suffix(".seg")?.split_once('-')?;
        let ids = (LedgerId::parse(ledger)?, SegmentId::parse(segment)?);
        (self.key(ids.0, ids.1) == key).then_some(ids)
    }

    pub async fn list(&self, after: Option<&str>) -> Result<Vec<Object>> {
        self.store.list(if self.entropy.is_some() { "" } else { "segments/" }, after).await
    }

    /// How many segments were staged for another ledger than this one, which may be none.
    pub async fn count_foreign(&self, ours: Option<LedgerId>) -> Result<u64> {
        let (mut count, mut page) = (0, self.list(None).await?);
        while let Some(last) = page.last() {
            let ledgers = page.iter().filter_map(|object| self.identify(&object.key));
            count += ledgers.filter(|(ledger, _)| Some(*ledger) != ours).count() as u64;
            page = self.list(Some(&last.key)).await?;
        }
        Ok(count)
    }

    pub async fn manifest(&self, object: &Object) -> Result<Manifest> {
        let start = object.bytes.saturating_sub(TAIL_BYTES);
        let tail = self.store.read(&object.key, start..object.bytes.max(1)).await?;
        let extent = locate_manifest(&tail, object.bytes, &object.key)?;
        let bytes = if extent.offset >= start {
            checked(&tail, start, extent, &object.key)?
        } else {
            self.read(&object.key, extent).await?
        };
        codec::decode(&bytes, format_args!("segment {}", object.key))
    }

    async fn read(&self, key: &str, extent: Extent) -> Result<Bytes> {
        let bytes = self.store.read(key, extent.offset..extent.end()).await?;
        checked(&bytes, extent.offset, extent, key)
    }
}

/// Cuts an extent out of bytes that were read from `start`.
fn checked(bytes: &Bytes, start: u64, extent: Extent, key: &str) -> Result<Bytes> {
    let range = (extent.offset - start) as usize..(extent.end() - start) as usize;
    match bytes.get(range.clone()) {
        Some(found) if crc32fast::hash(found) == extent.crc => Ok(bytes.slice(range)),
        _ => Err(Error::Invalid(format!(
            "segment {key} is damaged: the checksum fails at byte {}",
            extent.offset
        ))),
    }
}

impl<'a> State<'a> {
    pub async fn put_segment(&self, segment: SegmentId, body: Vec<Bytes>) -> Result<()> {
        let staging = &self.context.staging;
        let key = staging.key(self.id, segment);
        match staging.store.create(&key, body).await {
            // No other attempt has this key, so what is there is this request's own first try.
            Err(Error::Conflict(_)) if staging.store.stat(&key).await?.is_some() => Ok(()),
            outcome => outcome,
        }
    }

    pub async fn delete_segments(&self, segments: &[SegmentId]) -> Result<()> {
        if segments.is_empty() {
            return Ok(());
        }
        let staging = &self.context.staging;
        let keys: Vec<String> = segments.iter().map(|id| staging.key(self.id, *id)).collect();
        staging.store.delete(&keys).await
    }

    pub(super) async fn read_index(
        &self,
        segment: SegmentId,
        extent: Extent,
    ) -> Result<Vec<Slice>> {
        let key = self.context.staging.key(self.id, segment);
        codec::decode(
            &self.context.staging.read(&key, extent).await?,
            format_args!("segment {key}"),
        )
    }

    /// Reads slices in order, a bounded way ahead. Neighbours in a segment share a request.
    /// `held` gives those that the caller has in memory.
    pub fn read_slices(
        self,
        slices: &'a [Pending],
        held: impl Fn(&Pending) -> Option<StagedRows> + Copy,
    ) -> impl Stream<Item = Result<StagedRows>> {
        let adjoin = move |left: &Pending, right: &Pending| {
            left.segment == right.segment
                && left.extent.end() == right.extent.offset
                && left.extent.offset / MAX_READ_BYTES == right.extent.end() / MAX_READ_BYTES
                && held(left).is_some() == held(right).is_some()
        };
        let size = |run: &[Pending]| run.iter().map(|slice| slice.extent.bytes).sum::<u64>();
        let largest = slices.chunk_by(adjoin).map(size).max().unwrap_or(0).max(1);
        let tuning = &self.context.tuning;
        let in_flight = ((tuning.read_ahead_bytes / largest) as usize).clamp(1, tuning.concurrency);
        stream::iter(slices.chunk_by(adjoin))
            .map(move |run| async move {
                match run.iter().map(held).collect() {
                    Some(rows) => Ok(rows),
                    None => self.read_neighbours(run).await,
                }
            })
            .buffered(in_flight)
            .map_ok(|rows| stream::iter(rows.into_iter().map(Ok)))
            .try_flatten()
    }

    async fn read_neighbours(self, run: &[Pending]) -> Result<Vec<StagedRows>> {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { return Ok(Vec::new()) };
        let staging = &self.context.staging;
        let (key, start) = (staging.key(self.id, first.segment), first.extent.offset);
        let read = staging.store.read(&key, start..last.extent.end()).await?;
        let cut = |slice: &Pending| {
            let bytes = checked(&read, start, slice.extent, &key)?;
            Ok(StagedRows { bytes, rows: slice.rows, packed: slice.packed })
        };
        run.iter().map(cut).collect()
    }
}
