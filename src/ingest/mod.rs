//! Commits batches: one staged PUT, then one conditional ledger write.

mod dead_letter;
mod hints;
mod parts;
mod recent;
mod report;
mod route;
mod stage;

use std::sync::Arc;
use std::time::Duration;

pub use dead_letter::DeadLetter;
use futures::{StreamExt, stream};
use parts::PartUploader;
use recent::RecentSlices;
pub use report::{IngestReport, Rejection};
pub use route::{Routed, Router};
use stage::{LaneAttempt, Staged};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::ledger::{MAX_WRITES, Write};
use crate::mistake::Mistake;
use crate::source::LaneBatch;
use crate::state::{Head, LaneId, LedgerId, SegmentId, State, Totals};
use crate::target::Target;

/// Losing a race is routine. An outage has already been retried by the client, and is better
/// waited out by whoever delivers the batch.
const MAX_CONFLICTS: u32 = 10;
const MAX_OUTAGES: u32 = 2;

/// Keeps nothing between batches that safety depends on.
pub struct Ingest {
    context: Arc<Context>,
    target: Target,
    file_bytes: u64,
    router: Router,
    recent: RecentSlices,
    /// The ledger last seen, in which the target's layouts are registered.
    ledger: Option<LedgerId>,
}

/// A lane that has been staged, and whose commit may or may not have happened.
struct InDoubt {
    lane: LaneId,
    segment: SegmentId,
    totals: Totals,
    rejections: Vec<Rejection>,
}

#[derive(Default)]
struct Progress {
    report: IngestReport,
    in_doubt: Vec<InDoubt>,
}

impl Ingest {
    pub fn new(context: Arc<Context>, job: &Job, target: &Target) -> Result<Self> {
        let (router, file_bytes) = (Router::new(job, target)?, job.sink.rolling.file_bytes);
        let recent = RecentSlices::default();
        Ok(Self { context, target: target.clone(), file_bytes, router, recent, ledger: None })
    }

    /// Returns `Ok` only when every record of the batch is durable.
    pub async fn commit(&mut self, batch: &[LaneBatch<'_>]) -> Result<IngestReport> {
        let (mut progress, mut conflicts, mut outages) = (Progress::default(), 0, 0);
        while !batch.is_empty() {
            match self.attempt(batch, &mut progress).await {
                Ok(()) => break,
                Err(Error::Conflict(_)) if conflicts < MAX_CONFLICTS => conflicts += 1,
                Err(Error::Unavailable(_))
                    if outages < MAX_OUTAGES && !progress.in_doubt.is_empty() =>
                {
                    outages += 1;
                }
                Err(error) => return Err(error),
            }
            let host = &self.context.host;
            host.pause(Duration::from_millis(host.random() as u64 % (4 << conflicts))).await;
        }
        let delivered: usize = batch.iter().map(|lane| lane.records.len()).sum();
        let already_written = (delivered as u64).saturating_sub(progress.report.totals.records);
        Ok(IngestReport { already_written, ..progress.report })
    }

    /// Never deletes what it staged: a commit that seems to have failed may have happened.
    async fn attempt(&mut self, batch: &[LaneBatch<'_>], progress: &mut Progress) -> Result<()> {
        let context = self.context.clone();
        let (state, heads) = self.read_heads(&context, batch).await?;
        let reusable = progress.settle(&heads);
        let mut lanes = Vec::new();
        for (batch, head) in batch.iter().zip(heads) {
            let admission = state.admit(head.lane.id(), &head.coverage, &batch.records).await?;
            if !admission.fresh.is_empty() {
                let routed = self.router.route(batch, &admission.fresh, context.host.now_ms())?;
                lanes.push(LaneAttempt { batch, head, admission, routed });
            }
        }
        if lanes.is_empty() {
            return Ok(());
        }

        let reused = reusable.filter(|(_, records)| {
            let fresh: u64 = lanes.iter().map(|lane| lane.routed.totals.records).sum();
            Mistake::ReuseSegment.is_made() && fresh == *records
        });
        let segment =
            reused.map_or_else(|| SegmentId(context.host.random()), |(segment, _)| segment);
        let mut staged = stage::build_segment(state, &self.target, segment, &lanes)?;
        let body = staged.body.take().filter(|_| reused.is_none());
        let uploader = PartUploader::new(state, &self.target.rows, self.file_bytes).await;
        let filled = match &uploader {
            Some(uploader) => uploader.filled_folders(&mut lanes)?,
            None => Vec::new(),
        };

        let commit = async {
            if let Some(body) = body {
                state.put_segment(segment, body).await?;
            }
            progress.in_doubt = lanes.iter().map(|lane| InDoubt::new(lane, segment)).collect();
            commit_lanes(state, segment, &lanes, &staged).await
        };
        let upload_parts = async {
            match &uploader {
                Some(uploader) => uploader.upload_all(&filled, &lanes, &staged, &self.recent).await,
                None => Vec::new(),
            }
        };
        let (committed, parts) = futures::join!(commit, upload_parts);
        committed?;
        for lane in progress.in_doubt.drain(..) {
            progress.report.add_routed(&lane.totals, lane.rejections);
        }
        if let Some(uploader) = &uploader {
            parts::keep_for_next_parts(&mut self.recent, &filled, &lanes, &staged);
            progress.report.parts_uploaded += uploader.record_all(parts).await;
        }
        Ok(())
    }

    /// A missing head is made before anything is staged, so that the sweep can fence its writer.
    async fn read_heads<'c>(
        &mut self,
        context: &'c Context,
        batch: &[LaneBatch<'_>],
    ) -> Result<(State<'c>, Vec<Head>)> {
        let lanes: Vec<LaneId> = batch.iter().map(|lane| lane.lane.id()).collect();
        if let Some(id) = self.ledger {
            let state = State { context, id };
            if let Some(heads) = state.heads(&lanes).await?.into_iter().collect() {
                return Ok((state, heads));
            }
        }
        // A head may be missing because the table is, so the ledger's id is read again.
        let state = State::open(context).await?;
        let is_known = self.ledger == Some(state.id);
        let register = |layout| async move {
            if is_known { Ok(()) } else { state.register_layout(layout).await }
        };
        let Target { rows, dead_letters } = &self.target;
        let (found, (), ()) =
            futures::try_join!(state.heads(&lanes), register(rows), register(dead_letters))?;
        self.ledger = Some(state.id);
        let (mut heads, mut missing) = (Vec::new(), Vec::new());
        for (head, LaneBatch { lane, .. }) in found.into_iter().zip(batch) {
            if head.is_none() {
                missing.push(Head::new(lane.clone()));
            }
            heads.push(head.unwrap_or_else(|| Head::new(lane.clone())));
        }
        state.create_heads(&missing).await?;
        Ok((state, heads))
    }
}

impl InDoubt {
    fn new(lane: &LaneAttempt<'_>, segment: SegmentId) -> Self {
        let (totals, rejections) = (lane.routed.totals.clone(), lane.routed.rejections.clone());
        Self { lane: lane.head.lane.id(), segment, totals, rejections }
    }
}

impl Progress {
    /// Counts the lanes that the last attempt did commit, so that a lost reply hides no dead
    /// letter from the metrics. Gives that attempt's segment and its number of records.
    fn settle(&mut self, heads: &[Head]) -> Option<(SegmentId, u64)> {
        let records = self.in_doubt.iter().map(|lane| lane.totals.records).sum();
        let segment = self.in_doubt.first()?.segment;
        for lane in self.in_doubt.drain(..) {
            if heads.iter().any(|head| head.last_attempt == segment && head.lane.id() == lane.lane)
            {
                self.report.add_routed(&lane.totals, lane.rejections);
            }
        }
        Some((segment, records))
    }
}

/// Each lane's writes are atomic. Lanes share transactions only to save requests.
async fn commit_lanes(
    state: State<'_>,
    segment: SegmentId,
    lanes: &[LaneAttempt<'_>],
    staged: &Staged,
) -> Result<()> {
    let mut transactions: Vec<Vec<Write>> = Vec::new();
    for (lane, entry) in lanes.iter().zip(&staged.entries) {
        let writes = lane.commit_writes(state, segment, entry.as_ref().map(|(entry, _)| entry))?;
        match transactions.last_mut().filter(|last| last.len() + writes.len() <= MAX_WRITES) {
            Some(last) => last.extend(writes),
            None => transactions.push(writes),
        }
    }
    let outcomes: Vec<Result<()>> = stream::iter(&transactions)
        .map(|writes| state.context.ledger.write(writes))
        .buffered(state.context.tuning.concurrency)
        .collect()
        .await;
    outcomes.into_iter().collect()
}
