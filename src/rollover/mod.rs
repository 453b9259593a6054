//! Turns committed slices into files, writes markers, and cleans up. Any number of rollovers may
//! run at once, and any may stop at any point.

mod due;
mod evidence;
mod hand_over;
mod markers;
mod plan;
mod publish;
mod report;
mod roll;
mod send;
mod sweep_segments;
mod sweep_uploads;
mod waves;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use due::Due;
pub use due::due_at_ms;
pub use evidence::{Evidence, Progress};
pub use hand_over::{HandOver, Helpers};
pub use report::RolloverReport;
use sweep_segments::Retired;
use tokio::sync::Semaphore;

use crate::context::Context;
use crate::error::Result;
use crate::format::StagedRows;
use crate::job::Job;
use crate::state::{
    Backlog, Directory, FolderId, FolderKey, Layout, Layouts, LedgerId, Scan, SegmentId, State,
};
use crate::store::Store;

/// A deep sweep lists staging and the open uploads, for leftovers that no ledger item names. A
/// listing costs as much as a PUT, so it is done this seldom.
const DEEP_SWEEP_EVERY_MS: u64 = 60 * 60 * 1000;

#[derive(Default)]
pub struct Request<'a> {
    /// Publish everything that is pending, due or not.
    pub flush: bool,
    /// No further file is begun after this time.
    pub stop_at_ms: Option<i64>,
    /// Gathered before the run began.
    pub evidence: Evidence,
    pub helpers: Option<&'a dyn Helpers>,
}

pub struct Rollover {
    context: Arc<Context>,
    job: Arc<Job>,
    /// The ledger and time of the last deep sweep.
    deep_sweep: Option<(LedgerId, i64)>,
    /// Whether the last run finished, failed nowhere and found no foreign segment.
    was_clean: bool,
}

/// One run.
struct Pass<'a> {
    state: State<'a>,
    job: &'a Job,
    request: &'a Request<'a>,
    started_ms: i64,
    layouts: Layouts,
    /// In MiB, shared by the files that are being written.
    memory: Semaphore,
    /// The present wave's slices, by their address.
    held: RefCell<HashMap<(SegmentId, u64), StagedRows>>,
    report: RefCell<RolloverReport>,
}

/// Where one folder's files go.
struct Place {
    id: FolderId,
    layout: Arc<Layout>,
    store: Arc<dyn Store>,
    directory: Directory,
}

/// What a run leaves unpublished.
#[derive(Default)]
struct Left {
    folders: HashSet<FolderKey>,
    directories: HashSet<Directory>,
}

impl Rollover {
    pub fn new(context: Arc<Context>, job: Arc<Job>) -> Self {
        Self { context, job, deep_sweep: None, was_clean: false }
    }

    /// A folder that fails does not stop the others: see [`RolloverReport::check`].
    pub async fn run(&mut self, request: &Request<'_>) -> Result<RolloverReport> {
        let was_clean = std::mem::take(&mut self.was_clean);
        let pass = Pass::begin(&self.context, &self.job, request).await?;
        let heads = pass.state.all_heads().await?;
        let mut scan = Scan::up_to(pass.state, &heads);
        let (mut left, mut retired) = (Left::default(), Retired::default());
        while scan.has_more() && !pass.is_out_of_time() {
            let mut window = scan.window(self.context.tuning.window_slices).await;
            let mut backlogs = window.take_backlogs(pass.state).await?;
            // Waiting for more would keep the rest of the scan from being published.
            let is_urgent = request.flush || scan.has_more();
            pass.roll_all(&mut backlogs, &left, is_urgent).await;
            pass.note_left(&backlogs, &mut left).await?;
            pass.note("retiring entries", retired.retire(pass.state, window, &backlogs).await);
        }
        let saw_everything = !scan.has_more() && scan.failures.is_empty();
        scan.failures.into_iter().for_each(|error| pass.note("reading a lane", Err(error)));

        if saw_everything {
            pass.note("writing markers", pass.write_markers(&heads, &left).await);
        }
        if saw_everything && !pass.is_out_of_time() {
            let every_ms = DEEP_SWEEP_EVERY_MS.min(pass.grace_ms());
            let is_recent = |(ledger, ms): (LedgerId, i64)| {
                ledger == pass.state.id && ms.abs_diff(pass.started_ms) < every_ms
            };
            let is_deep = request.flush || !self.deep_sweep.is_some_and(is_recent);
            if is_deep || !was_clean || retired.has_loose_segments() {
                pass.note("sweeping staging", pass.sweep_segments(&retired).await);
            }
            pass.note("sweeping uploads", pass.sweep_uploads(&heads, &left, is_deep).await);
            if is_deep {
                self.deep_sweep = Some((pass.state.id, pass.started_ms));
            }
        }
        let report = pass.report.into_inner();
        self.was_clean =
            !report.stopped_early && report.check().is_ok() && report.foreign_segments == 0;
        Ok(report)
    }

    /// Publishes files that another rollover has planned and handed over.
    pub async fn help(&self, work: &HandOver, request: &Request<'_>) -> Result<RolloverReport> {
        let pass = Pass::begin(&self.context, &self.job, request).await?;
        pass.help(work).await?;
        Ok(pass.report.into_inner())
    }
}

impl<'a> Pass<'a> {
    async fn begin(context: &'a Context, job: &'a Job, request: &'a Request<'a>) -> Result<Self> {
        Ok(Self {
            started_ms: context.host.now_ms(),
            state: State::open(context).await?,
            job,
            request,
            layouts: Layouts::default(),
            memory: Semaphore::new(context.tuning.writing_mib as usize),
            held: RefCell::default(),
            report: RefCell::default(),
        })
    }

    async fn roll_all(&self, backlogs: &mut [Backlog], left: &Left, is_urgent: bool) {
        // Slices left in an earlier window come first, so these are no prefix of their lanes.
        let mut ready: Vec<&mut Backlog> =
            backlogs.iter_mut().filter(|it| !left.folders.contains(&it.id.key())).collect();
        // Folders that always time out must not always be first.
        let first = self.state.context.host.random() as usize % ready.len().max(1);
        ready.rotate_left(first);
        let handed = &self.hand_over(&mut ready, is_urgent).await;
        let reads_all = |it: &Backlog| {
            self.due(it, is_urgent) == Some(Due::Everything) && !handed.contains_key(&it.id)
        };
        let roll = async |backlog: &mut Backlog| {
            let outcome = self.roll(backlog, is_urgent, handed.get(&backlog.id)).await;
            self.note_folder(&backlog.id, outcome);
        };
        self.in_waves(ready, |it| if reads_all(it) { &it.slices } else { &[] }, roll).await;
    }

    async fn note_left(&self, backlogs: &[Backlog], left: &mut Left) -> Result<()> {
        for backlog in backlogs {
            let Some(oldest_ms) = backlog.oldest_ms() else { continue };
            let layout = self.layouts.get(self.state, backlog.id.layout).await?;
            left.folders.insert(backlog.id.key());
            left.directories.insert(layout.directory(&backlog.id));
            let age_seconds = (self.now_ms() - oldest_ms).max(0) as u64 / 1000;
            let mut report = self.report.borrow_mut();
            report.pending_folders = left.folders.len() as u64;
            report.oldest_unpublished_seconds = report.oldest_unpublished_seconds.max(age_seconds);
        }
        Ok(())
    }

    async fn place(&self, id: &FolderId) -> Result<Place> {
        let layout = self.layouts.get(self.state, id.layout).await?;
        let store = self.state.context.stores.open(&layout.destination).await?;
        Ok(Place { id: id.clone(), directory: layout.directory(id), layout, store })
    }

    /// Never before a file is published, so that even the shortest runs drain a backlog.
    fn is_out_of_time(&self) -> bool {
        let mut report = self.report.borrow_mut();
        report.stopped_early |= report.files + report.dead_letter_files > 0
            && self.request.stop_at_ms.is_some_and(|stop_ms| self.now_ms() >= stop_ms);
        report.stopped_early
    }

    fn note(&self, action: &str, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.report.borrow_mut().fail(format!("{action}: {error}"));
        }
    }

    fn note_folder(&self, id: &FolderId, outcome: Result<()>) {
        if outcome.is_err() {
            self.report.borrow_mut().failed_folders += 1;
            self.note(&format!("publishing {}/", id.path.escape_debug()), outcome);
        }
    }

    fn now_ms(&self) -> i64 {
        self.state.context.host.now_ms()
    }

    fn concurrency(&self) -> usize {
        self.state.context.tuning.concurrency
    }

    fn grace_ms(&self) -> u64 {
        self.job.sink.rolling.sweep_grace.as_millis() as u64
    }

    /// Whether whoever began something at this time has certainly stopped.
    fn is_abandoned(&self, since_ms: i64) -> bool {
        self.now_ms().saturating_sub(since_ms) >= self.grace_ms() as i64
    }
}
