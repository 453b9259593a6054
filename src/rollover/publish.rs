//! Publishes one planned file. Whoever does it, and by whichever way, the bytes are the same.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};
use tokio::sync::SemaphorePermit;

use super::{Pass, Place, send};
use crate::error::{Error, Result};
use crate::format::OutputFormat;
use crate::state::{
    Digest, FolderId, LaneId, Pending, PlannedFile, PublishedFile, Run, Scan, State,
};
use crate::store::Upload;

/// What streaming a file of any size holds: slices read ahead, and parts on their way.
const STREAM_MIB: u32 = 64;

/// A folder's slices by lane and entry, to look up a plan's runs.
pub(super) struct Slices(BTreeMap<(LaneId, u64), Pending>);

impl Slices {
    pub fn new(slices: &[Pending]) -> Self {
        Self(slices.iter().map(|slice| ((slice.lane, slice.seq), *slice)).collect())
    }

    /// In file order. `None` unless every slice is known.
    fn of(&self, runs: &[Run]) -> Option<Vec<Pending>> {
        let within = |run: &Run| self.0.range((run.lane, run.first)..=(run.lane, run.last));
        let mut slices: Vec<Pending> = runs.iter().flat_map(within).map(|(_, it)| *it).collect();
        slices.sort_by_key(Pending::order);
        (slices.len() as u64 == runs.iter().map(|run| run.slices).sum::<u64>()).then_some(slices)
    }

    /// The slices of each part and of the tail. Each group is encoded by itself.
    fn groups(&self, file: &PlannedFile) -> Option<Vec<Vec<Pending>>> {
        let runs = file.parts.iter().map(|part| &part.runs).chain([&file.tail]);
        runs.map(|runs| self.of(runs)).collect()
    }
}

/// Reads the entries that these runs lie in, once, and keeps the slices of the wanted folders.
pub(super) async fn read_runs<'r>(
    state: State<'_>,
    runs: impl Iterator<Item = &'r Run>,
    wanted: &BTreeSet<&FolderId>,
) -> Result<BTreeMap<FolderId, Vec<Pending>>> {
    let mut ranges: BTreeMap<LaneId, (u64, u64)> = BTreeMap::new();
    for run in runs {
        let range = ranges.entry(run.lane).or_insert((run.first, run.last));
        *range = (range.0.min(run.first), range.1.max(run.last));
    }
    let ranges = ranges.into_iter().map(|(lane, (first, last))| (lane, first, last));
    let (mut scan, mut found) = (Scan::of_ranges(state, ranges), BTreeMap::<_, Vec<_>>::new());
    while scan.has_more() {
        let folders = scan.window(state.context.tuning.window_slices).await.folders;
        for (id, slices) in folders.into_iter().filter(|(id, _)| wanted.contains(id)) {
            found.entry(id).or_default().extend(slices);
        }
    }
    scan.check().map(|()| found)
}

impl Pass<'_> {
    /// `false` if the time ran out first. A file of a plan that `is_new` cannot be there yet.
    pub(super) async fn publish(
        &self,
        place: &Place,
        roll: u64,
        file: &PlannedFile,
        known: &Slices,
        is_new: bool,
    ) -> Result<bool> {
        let _memory = self.reserve_memory(place, file.tail_bytes).await;
        if self.is_out_of_time() {
            return Ok(false);
        }
        let key = place.id.file_key(&file.name);
        let found = if is_new { None } else { Digest::read(&*place.store, &key).await? };
        let digest = match found {
            Some(digest) => digest,
            None => self.write_file(place, &key, file, known).await?,
        };
        let (folder, name, rows) = (place.id.clone(), file.name.clone(), file.rows());
        self.state
            .record_file(place.directory, &PublishedFile { folder, roll, name, rows, digest })
            .await?;
        let mut report = self.report.borrow_mut();
        if place.layout.holds_dead_letters {
            report.dead_letter_files += 1;
        } else {
            report.count_file(place.layout.url_of(&key), rows, digest.bytes);
        }
        Ok(true)
    }

    async fn write_file(
        &self,
        place: &Place,
        key: &str,
        file: &PlannedFile,
        known: &Slices,
    ) -> Result<Digest> {
        let (store, groups) = (&*place.store, self.groups(place, file, known).await?);
        let part_bytes = self.part_bytes(place, file);
        let ahead = file.parts.iter().fold(Digest::default(), |sum, part| sum.then(part.digest));
        let digest = Cell::new(ahead);
        let encode = |slices| send::encode(self, &place.layout, slices, &digest);
        if let (Some(id), Some(tail)) = (&file.upload_id, groups.last()) {
            let upload = Upload { key: key.to_owned(), id: id.clone() };
            match send::finish(store, &upload, &file.parts, encode(tail), part_bytes).await {
                Ok(()) => return Ok(digest.get()),
                Err(error) => match Digest::read(store, key).await? {
                    Some(digest) => return Ok(digest),
                    None => tracing::warn!(%error, "an upload failed: its file is built again"),
                },
            }
        }
        digest.set(Digest::default());
        let chunks = stream::iter(&groups).flat_map(|slices| encode(slices));
        match send::create(store, key, chunks, part_bytes).await {
            Ok(()) => Ok(digest.get()),
            // Another rollover came first, or only the reply was lost.
            Err(error) => Digest::read(store, key).await.ok().flatten().ok_or(error),
        }
    }

    async fn groups(
        &self,
        place: &Place,
        file: &PlannedFile,
        known: &Slices,
    ) -> Result<Vec<Vec<Pending>>> {
        if let Some(groups) = known.groups(file) {
            return Ok(groups);
        }
        let mut read = read_runs(self.state, file.runs(), &[&place.id].into()).await?;
        let gone = || Error::Missing(format!("entries that {} is made of are gone", file.name));
        Slices::new(&read.remove(&place.id).unwrap_or_default()).groups(file).ok_or_else(gone)
    }

    fn part_bytes(&self, place: &Place, file: &PlannedFile) -> u64 {
        let rules = place.store.multipart();
        if !rules.shared {
            return rules.part_bytes;
        }
        let bytes = file.tail_bytes + file.parts.iter().map(|part| part.digest.bytes).sum::<u64>();
        // With room to spare in the part numbers, for a file that comes out larger than its slices.
        rules.part_bytes.max(self.state.context.tuning.rollover_part_bytes).max(bytes / 2500)
    }

    pub(super) async fn reserve_memory(
        &self,
        place: &Place,
        staged_bytes: u64,
    ) -> Option<SemaphorePermit<'_>> {
        let all = self.state.context.tuning.writing_mib;
        let (copies, most) = match place.layout.format {
            OutputFormat::Parquet(_) => (3, all),
            _ => (2, all.min(STREAM_MIB)),
        };
        let mebibytes = (1 + ((copies * staged_bytes) >> 20)).min(most.into());
        self.memory.acquire_many(mebibytes as u32).await.ok()
    }
}
