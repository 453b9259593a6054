//! Uploads a multipart part as soon as a folder has enough, so that the rollover moves only tails.
//!
//! A part is built and uploaded while its newest slices are still being committed, and is
//! recorded afterwards. Only a recorded part is ever used, and no failure here fails the batch.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;

use super::hints;
use super::recent::RecentSlices;
use super::stage::{LaneAttempt, Staged};
use crate::error::{Error, Result};
use crate::format::{StagedRows, file_writer};
use crate::state::{
    AHEAD_PART_NUMBERS, Digest, FolderId, FolderKey, LaneId, LaneParts, Layout, OpenUpload, Part,
    Pending, Run, Scan, State,
};
use crate::store::{Store, Upload};

/// A part of more slices than this is left to the rollover, which is not keeping Kafka waiting.
const MAX_EARLIER_SLICES: usize = 2048;

pub struct PartUploader<'a> {
    state: State<'a>,
    layout: &'a Layout,
    store: Arc<dyn Store>,
    part_bytes: u64,
    file_bytes: u64,
}

pub struct UploadedPart {
    folder: FolderKey,
    epoch: u64,
    part: Part,
    latest: BTreeMap<LaneId, LaneParts>,
}

impl<'a> PartUploader<'a> {
    /// `None` where the format, the store or the size of files rules parts out.
    pub async fn new(state: State<'a>, layout: &'a Layout, file_bytes: u64) -> Option<Self> {
        if !layout.format.joins() {
            return None;
        }
        let store = state.context.stores.open(&layout.destination).await.ok()?;
        let rules = store.multipart();
        let part_bytes = rules.part_bytes;
        let file_bytes = file_bytes.min(part_bytes * u64::from(AHEAD_PART_NUMBERS));
        (rules.shared && file_bytes >= 2 * part_bytes).then_some(Self {
            state,
            layout,
            store,
            part_bytes,
            file_bytes,
        })
    }

    /// Adds this batch to the heads' hints, and gives the folders that probably fill a part now.
    pub fn filled_folders(&self, lanes: &mut [LaneAttempt<'_>]) -> Result<Vec<FolderId>> {
        hints::add_batch(self.layout, self.part_bytes, lanes)
    }

    pub async fn upload_all(
        &self,
        folders: &[FolderId],
        lanes: &[LaneAttempt<'_>],
        staged: &Staged,
        recent: &RecentSlices,
    ) -> Vec<UploadedPart> {
        let mut uploaded = Vec::new();
        for id in folders {
            let outcome = self.upload(id, lanes, staged, recent).await;
            uploaded.extend(outcome.inspect_err(leave_to_rollover).ok().flatten());
        }
        uploaded
    }

    /// Only once the batch is committed. Gives how many were recorded.
    pub async fn record_all(&self, uploaded: Vec<UploadedPart>) -> u64 {
        let mut count = 0;
        for UploadedPart { folder, epoch, part, latest } in uploaded {
            let outcome = self.state.record_part((folder, epoch), &part, latest).await;
            count += u64::from(outcome.inspect_err(leave_to_rollover).is_ok());
        }
        count
    }

    /// Uploads what these lanes have for the folder beyond their last part, if it is enough.
    async fn upload(
        &self,
        id: &FolderId,
        lanes: &[LaneAttempt<'_>],
        staged: &Staged,
        recent: &RecentSlices,
    ) -> Result<Option<UploadedPart>> {
        let (state, key) = (self.state, id.key());
        let lane_ids: Vec<LaneId> = lanes.iter().map(|lane| lane.head.lane.id()).collect();
        let (folder, mut latest) =
            futures::try_join!(state.folder(key), state.latest_parts(&lane_ids, key))?;
        let (epoch, marks) = (folder.epoch, folder.settled().marks);
        latest.retain(|_, parts| parts.epoch == epoch);
        let ranges = lanes.iter().zip(lane_ids).map(|(attempt, lane)| {
            let parted = latest.get(&lane).map(|parts| parts.through);
            (lane, parted.max(marks.get(&lane).copied()).unwrap_or(0) + 1, attempt.head.seq)
        });
        let mut scan = Scan::of_ranges(state, ranges);
        let mut slices =
            scan.window(MAX_EARLIER_SLICES).await.folders.remove(id).unwrap_or_default();
        scan.check()?;
        let newest: Vec<_> = newest_slices(id, lanes, staged).collect();
        if !scan.has_more() {
            slices.extend(newest.iter().map(|(slice, _)| *slice));
        }
        let Some(count) = self.enough_for_a_part(&slices) else { return Ok(None) };
        slices.truncate(count);

        // The newest slices cannot be read back: their segment is still on its way.
        let held = |slice: &Pending| match newest.iter().find(|(it, _)| it == slice) {
            Some((_, rows)) => Some(rows.clone()),
            None => recent.get(slice),
        };
        let body = self.join(&slices, held).await?;
        let digest = Digest::of(&body);
        // Parts are at least `part_bytes` long, so no two that start in one file share a number.
        let position = state.reserve(key, epoch, digest.bytes).await?;
        let upload_index = position / self.file_bytes;
        let number = (position % self.file_bytes / self.part_bytes + 1) as u16;
        let upload = self.open(id, epoch, upload_index).await?;
        let etag = self.store.upload_part(&upload, number, body).await?;
        let part = Part { upload_index, number, etag, digest, runs: Run::covering(&slices) };
        Ok(Some(UploadedPart { folder: key, epoch, part, latest }))
    }

    /// Takes more than the least when there is more, so that ingest catches up after a roll.
    fn enough_for_a_part(&self, slices: &[Pending]) -> Option<usize> {
        let (mut certain, mut held, mut count) = (0, 0, 0);
        for slice in slices {
            let limit = if certain >= self.part_bytes { 2 } else { 3 } * self.part_bytes;
            if held + slice.extent.bytes > limit {
                break;
            }
            certain += if self.layout.format.copies(slice.packed) { slice.extent.bytes } else { 0 };
            (held, count) = (held + slice.extent.bytes, count + 1);
        }
        (certain >= self.part_bytes).then_some(count)
    }

    async fn join(
        &self,
        slices: &[Pending],
        held: impl Fn(&Pending) -> Option<StagedRows> + Copy,
    ) -> Result<Vec<Bytes>> {
        let mut writer = file_writer(&self.layout.format, &self.layout.columns)?;
        let (mut staged, mut body) = (pin!(self.state.read_slices(slices, held)), Vec::new());
        while let Some(rows) = staged.try_next().await? {
            writer.write(rows, &mut body)?;
        }
        writer.finish(&mut body)?;
        Ok(body)
    }

    async fn open(&self, folder: &FolderId, epoch: u64, index: u64) -> Result<Upload> {
        let state = self.state;
        let open = match state.open_upload(folder.key(), epoch, index).await? {
            Some(open) => open,
            None => {
                let name = state.new_file_name(self.layout);
                let started = self.store.start_upload(&folder.file_key(&name)).await?;
                let (folder, started_ms) = (folder.clone(), state.context.host.now_ms());
                let ours = OpenUpload { folder, index, name, id: started.id.clone(), started_ms };
                let registered = state.register_upload(epoch, &ours).await?;
                if registered.id != ours.id {
                    self.store.abort(&started).await?;
                }
                registered
            }
        };
        Ok(open.upload())
    }
}

fn leave_to_rollover(error: &Error) {
    tracing::warn!(%error, "a part is left to the rollover");
}

/// Keeps the slices of the folders that the heads hint at, which are the next to fill a part.
pub fn keep_for_next_parts(
    recent: &mut RecentSlices,
    filled: &[FolderId],
    lanes: &[LaneAttempt<'_>],
    staged: &Staged,
) {
    filled.iter().for_each(|folder| recent.forget(folder));
    for id in hints::hinted_folders(lanes) {
        newest_slices(id, lanes, staged).for_each(|(slice, rows)| recent.keep(id, &slice, rows));
    }
}

/// The folder's slices in the segment that is being committed, in file order.
fn newest_slices<'a>(
    id: &'a FolderId,
    lanes: &'a [LaneAttempt<'_>],
    staged: &'a Staged,
) -> impl Iterator<Item = (Pending, StagedRows)> {
    lanes.iter().zip(&staged.entries).filter_map(move |(lane, entry)| {
        let (entry, slices) = entry.as_ref()?;
        let slice = slices.iter().find(|slice| slice.folder == *id)?;
        let (_, rows) = lane.routed.slices.iter().find(|(folder, _)| folder == id)?;
        Some((entry.pending(lane.head.lane.id(), lane.head.seq + 1, slice), rows.clone()))
    })
}
