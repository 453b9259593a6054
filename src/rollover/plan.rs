//! Decides a folder's next files: the parts that ingest uploaded, then the other slices.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};

use futures::{StreamExt, TryStreamExt, stream};

use super::due::Due;
use super::{Pass, Place, send};
use crate::error::Result;
use crate::mistake::Mistake;
use crate::state::codec::stored_bytes;
use crate::state::{Backlog, Folder, LaneId, OpenUpload, Part, Pending, Plan, PlannedFile, Run};

/// How much is encoded on trial, to learn how large a file of unpacked slices comes out.
const SAMPLE_BYTES: u64 = 4 << 20;

#[derive(Default)]
struct Draft {
    upload: Option<OpenUpload>,
    parts: Vec<Part>,
    tail: Vec<Pending>,
    /// Of the finished file, as far as that is known.
    bytes: u64,
}

type Queues = BTreeMap<LaneId, VecDeque<Pending>>;

impl Pass<'_> {
    /// Gives the folder with a plan, or `None` if no file is full after all.
    pub(super) async fn plan(
        &self,
        place: &Place,
        backlog: &Backlog,
        due: Due,
    ) -> Result<Option<Folder>> {
        let mut queues = Queues::new();
        for slice in &backlog.slices {
            queues.entry(slice.lane).or_default().push_back(*slice);
        }
        let mut drafts = self.take_parts(place, backlog, &mut queues).await?;
        let mut tail: Vec<Pending> = queues.into_values().flatten().collect();
        tail.sort_by_key(Pending::order);
        self.add_tail(place, &mut drafts, &tail).await?;

        let count = drafts.len();
        drafts
            .pop_if(|last| due == Due::FullFiles && last.bytes < self.job.sink.rolling.file_bytes);
        let (mut files, mut plan_bytes, mut last_upload) = (Vec::new(), 0, None);
        for draft in drafts {
            let index = draft.upload.as_ref().map(|upload| upload.index);
            let file = self.planned_file(place, draft);
            plan_bytes += stored_bytes(&file)?;
            if plan_bytes > self.state.context.tuning.plan_bytes && !files.is_empty() {
                break;
            }
            files.push(file);
            last_upload = index.or(last_upload);
        }
        if files.is_empty() {
            return Ok(None);
        }

        let mut folder = backlog.folder.clone();
        // No upload may be in two plans: the second would find its file there, and lose its rows.
        let later_uploads_hold = files.len() < count && files.iter().all(|it| it.tail.is_empty());
        match last_upload.filter(|_| later_uploads_hold) {
            _ if Mistake::NoUploadCondition.is_made() => {}
            Some(index) => folder.first_upload = index + 1,
            None => (folder.epoch, folder.first_upload) = (folder.epoch + 1, 0),
        }
        Ok(Some(Folder { plan: Some(Plan { files }), ..folder }))
    }

    /// One draft for each upload with parts that continue their lanes, whose slices are taken.
    async fn take_parts(
        &self,
        place: &Place,
        backlog: &Backlog,
        queues: &mut Queues,
    ) -> Result<Vec<Draft>> {
        let (rules, folder, key) = (place.store.multipart(), &backlog.folder, place.id.key());
        if !(place.layout.format.joins() && rules.shared && backlog.bytes() >= rules.part_bytes) {
            return Ok(Vec::new());
        }
        let mut uploads = self.state.open_uploads(key, folder.epoch).await?;
        uploads.retain(|upload| upload.index >= folder.first_upload);
        if uploads.is_empty() {
            return Ok(Vec::new());
        }
        let recorded: Vec<_> = stream::iter(queues.keys())
            .map(|lane| self.state.lane_parts(*lane, Some(key)))
            .buffered(self.concurrency())
            .try_concat()
            .await?;
        let parts: BTreeMap<(u64, u16), Part> = (recorded.into_iter())
            .filter(|(_, it)| it.epoch == folder.epoch)
            .flat_map(|(_, it)| it.parts)
            .map(|part| ((part.upload_index, part.number), part))
            .collect();

        let mut drafts = Vec::new();
        for upload in uploads {
            let (mut draft, mut plan_bytes) = (Draft::default(), 0);
            for (_, part) in parts.range((upload.index, 0)..=(upload.index, u16::MAX)) {
                let has_room = plan_bytes < self.state.context.tuning.plan_bytes / 2;
                if has_room && take_slices(queues, part) {
                    plan_bytes += stored_bytes(part)?;
                    draft.bytes += part.digest.bytes;
                    draft.parts.push(part.clone());
                }
            }
            if !draft.parts.is_empty() {
                drafts.push(Draft { upload: Some(upload), ..draft });
            }
        }
        Ok(drafts)
    }

    async fn add_tail(
        &self,
        place: &Place,
        drafts: &mut Vec<Draft>,
        tail: &[Pending],
    ) -> Result<()> {
        let is_final = |slice: &Pending| slice.packed || place.layout.format.copies(false);
        let unpacked: Vec<Pending> =
            tail.iter().filter(|slice| !is_final(slice)).copied().collect();
        let ratio = self.encoded_ratio(place, &unpacked).await?;
        for slice in tail {
            let open = drafts.pop_if(|last| last.bytes < self.job.sink.rolling.file_bytes);
            let mut draft = open.unwrap_or_default();
            let scale = if is_final(slice) { 1.0 } else { ratio };
            draft.bytes += (slice.extent.bytes as f64 * scale).ceil() as u64;
            draft.tail.push(*slice);
            drafts.push(draft);
        }
        Ok(())
    }

    /// Bytes in a file for each staged byte. It is measured only where it could split a file.
    async fn encoded_ratio(&self, place: &Place, slices: &[Pending]) -> Result<f64> {
        let file_bytes = self.job.sink.rolling.file_bytes;
        if slices.iter().map(|slice| slice.extent.bytes).sum::<u64>() < file_bytes {
            return Ok(1.0);
        }
        let (mut staged, mut count) = (0, 0);
        while count < slices.len() && staged < SAMPLE_BYTES {
            (staged, count) = (staged + slices[count].extent.bytes, count + 1);
        }
        let _memory = self.reserve_memory(place, staged).await;
        let encoded = Cell::default();
        send::encode(self, &place.layout, &slices[..count], &encoded)
            .try_for_each(|_| async { Ok(()) })
            .await?;
        Ok(encoded.get().bytes as f64 / staged.max(1) as f64)
    }

    fn planned_file(&self, place: &Place, draft: Draft) -> PlannedFile {
        let (name, upload_id) = match draft.upload {
            Some(upload) => (upload.name, Some(upload.id)),
            None => (self.state.new_file_name(&place.layout), None),
        };
        let tail_bytes = draft.tail.iter().map(|slice| slice.extent.bytes).sum();
        PlannedFile {
            name,
            upload_id,
            parts: draft.parts,
            tail: Run::covering(&draft.tail),
            tail_bytes,
        }
    }
}

/// Takes a part's slices if they are the very next of each of its lanes.
fn take_slices(queues: &mut Queues, part: &Part) -> bool {
    let is_next = |run: &Run| {
        let seq_at = |index: u64| Some(queues.get(&run.lane)?.get(index as usize)?.seq);
        seq_at(0) == Some(run.first) && seq_at(run.slices - 1) == Some(run.last)
    };
    if !part.runs.iter().all(is_next) && !Mistake::PartOutOfTurn.is_made() {
        return false;
    }
    for run in &part.runs {
        let queue = queues.entry(run.lane).or_default();
        let index_of = |seq: u64| queue.partition_point(|slice| slice.seq < seq);
        let taken = index_of(run.first)..index_of(run.last + 1);
        queue.drain(taken);
    }
    true
}
