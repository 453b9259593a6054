//! Where a job stands, and why anything is not yet published.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat};
use serde::Serialize;

use crate::context::Context;
use crate::data::Reason;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::rollover::{Evidence, Progress, due_at_ms};
use crate::state::{Backlog, FolderId, Head, Lane, Layout, LayoutId, Scan, State, Totals};

#[derive(Debug, Default, Serialize)]
pub struct Status {
    pub lanes: Vec<LaneStatus>,
    pub pending: Vec<PendingFolder>,
    pub open_uploads: Vec<UploadStatus>,
    pub waiting_markers: Vec<WaitingMarker>,
    pub dead_letters_by_reason: BTreeMap<Reason, u64>,
    /// Those that no redrive has committed.
    pub dead_letters_left: u64,
    /// Staged for a ledger that is gone.
    pub foreign_segments: u64,
}

#[derive(Debug, Serialize)]
pub struct LaneStatus {
    pub lane: String,
    /// The greatest that is committed.
    pub offset: Option<i64>,
    pub records: u64,
    /// How often the topic was found to have been recreated.
    pub generation: u32,
    pub watermark: Option<String>,
    pub last_commit: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct PendingFolder {
    pub folder: String,
    pub rows: u64,
    pub bytes: u64,
    pub age_seconds: u64,
    pub why: String,
}

#[derive(Debug, Serialize)]
pub struct UploadStatus {
    pub file: String,
    pub started: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct WaitingMarker {
    pub folder: String,
    pub why: String,
}

pub async fn status(context: &Context, job: &Job, evidence: &Evidence) -> Result<Status> {
    let state = State::find(context).await?;
    let foreign_segments = context.staging.count_foreign(state.map(|state| state.id)).await?;
    let mut status = Status { foreign_segments, ..Status::default() };
    let Some(state) = state else { return Ok(status) };
    let heads = state.all_heads().await?;
    status.lanes = heads.iter().map(LaneStatus::of).collect();
    let totals = Totals::of(&heads);
    let redrives = heads.iter().filter(|head| matches!(head.lane, Lane::Redrive { .. }));
    let redriven = redrives.map(|head| head.totals.records).sum();
    status.dead_letters_left = totals.dead_letters().saturating_sub(redriven);
    status.dead_letters_by_reason = totals.dead_letters_by_reason;
    let (uploads, unmarked) = (state.upload_items("").await?, state.unmarked().await?);
    let layouts = state.all_layouts().await?;

    let (mut scan, mut pending) = (Scan::up_to(state, &heads), BTreeMap::new());
    while scan.has_more() {
        for backlog in scan.window(context.tuning.window_slices).await.take_backlogs(state).await? {
            let (folder, now_ms) = (url(&layouts, &backlog.id, "")?, context.host.now_ms());
            let sum = pending.entry(folder.clone()).or_insert_with(|| PendingFolder {
                folder,
                age_seconds: (now_ms - backlog.oldest_ms().unwrap_or(now_ms)).max(0) as u64 / 1000,
                why: explain(&backlog, job, now_ms),
                ..PendingFolder::default()
            });
            sum.rows += backlog.rows();
            sum.bytes += backlog.bytes();
        }
    }
    scan.check()?;

    for open in uploads.into_iter().filter_map(|item| item.upload) {
        let file = url(&layouts, &open.folder, &open.name)?;
        status.open_uploads.push(UploadStatus { file, started: time(open.started_ms) });
    }
    let progress = Progress::new(job, &heads, evidence);
    for flag in unmarked {
        let closes_ms =
            job.sink.markers.as_ref().and_then(|rule| rule.closes_at_ms(&flag.folder.path));
        let (Some(closes_ms), folder) = (closes_ms, url(&layouts, &flag.folder, "")?) else {
            continue;
        };
        let why = match progress.holds_back(closes_ms) {
            Some(why) => why,
            None if pending.contains_key(&folder) => {
                "it has rows that are not yet published".into()
            }
            None => "it is finished, and the next rollover writes its marker".into(),
        };
        status.waiting_markers.push(WaitingMarker { folder, why });
    }
    status.waiting_markers.sort_by(|left, right| left.folder.cmp(&right.folder));
    Ok(Status { pending: pending.into_values().collect(), ..status })
}

fn explain(backlog: &Backlog, job: &Job, now_ms: i64) -> String {
    let wait_seconds = (due_at_ms(backlog, &job.sink.rolling).unwrap_or(now_ms) - now_ms) / 1000;
    if backlog.folder.plan.is_some() {
        "a rollover has begun to publish it: if this stays, that rollover failed, and its log says why".into()
    } else if wait_seconds > 0 {
        format!("it is collecting rows, and is due in {wait_seconds} s or when a file is full")
    } else {
        format!("it has been due for {} s, and no rollover has taken it up yet", -wait_seconds)
    }
}

fn url(layouts: &BTreeMap<LayoutId, Layout>, folder: &FolderId, name: &str) -> Result<String> {
    let missing = || Error::Missing(format!("layout {} is not in the ledger", folder.layout));
    Ok(layouts.get(&folder.layout).ok_or_else(missing)?.url_of(&folder.file_key(name)))
}

fn time(ms: i64) -> Option<String> {
    Some(DateTime::from_timestamp_millis(ms)?.to_rfc3339_opts(SecondsFormat::Secs, true))
}

impl LaneStatus {
    fn of(head: &Head) -> Self {
        Self {
            lane: head.lane.to_string(),
            offset: head.coverage.last_offset(),
            records: head.totals.records,
            generation: head.coverage.generation(),
            watermark: head.watermark_ms.and_then(time),
            last_commit: head.committed_ms.and_then(time),
        }
    }
}
