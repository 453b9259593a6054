//! One run of the CLI: the functions' ingest and rollover.

pub mod summary;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use summary::Summary;

use super::output::{Output, note};
use super::print::Printer;
use crate::context::Context;
use crate::error::Result;
use crate::ingest::{Ingest, IngestReport, Routed};
use crate::rollover::{Evidence, Request, Rollover};
use crate::setup::Setup;
use crate::source::LaneBatch;
use crate::state::State;

const DEFAULT_CHECK_INTERVAL: Duration = Duration::from_secs(60);

pub struct Session {
    pub setup: Setup,
    sink: Sink,
    summary: Summary,
    rolled_at: Instant,
}

enum Sink {
    Files { context: Arc<Context>, ingest: Box<Ingest>, rollover: Rollover },
    Screen(Box<Printer>),
}

impl Session {
    pub fn writing(setup: Setup, context: Arc<Context>) -> Result<Self> {
        let ingest = Box::new(Ingest::new(context.clone(), &setup.job, &setup.target)?);
        let rollover = Rollover::new(context.clone(), setup.job.clone());
        Ok(Self::new(setup, Sink::Files { context, ingest, rollover }))
    }

    pub fn printing(setup: Setup) -> Result<Self> {
        let printer = Box::new(Printer::new(&setup)?);
        Ok(Self::new(setup, Sink::Screen(printer)))
    }

    fn new(setup: Setup, sink: Sink) -> Self {
        Self { setup, sink, summary: Summary::default(), rolled_at: Instant::now() }
    }

    /// `None` when printing.
    pub fn context(&self) -> Option<&Arc<Context>> {
        match &self.sink {
            Sink::Files { context, .. } => Some(context),
            Sink::Screen(_) => None,
        }
    }

    pub async fn state(&self) -> Result<Option<State<'_>>> {
        match self.context() {
            Some(context) => State::open(context).await.map(Some),
            None => Ok(None),
        }
    }

    /// After an error, the same batch may be given again.
    pub async fn ingest(&mut self, batch: &[LaneBatch<'_>]) -> Result<()> {
        self.summary.ingested.add(match &mut self.sink {
            Sink::Files { ingest, .. } => ingest.commit(batch).await?,
            Sink::Screen(printer) => printer.print(batch)?,
        });
        Ok(())
    }

    /// Counts records that the source knows to be committed, and did not read.
    pub fn skip(&mut self, records: u64) {
        self.summary.ingested.already_written += records;
    }

    /// Counts records that were routed, and are not to be committed.
    pub fn count_uncommitted(&mut self, routed: Routed) {
        self.summary.ingested.add_routed(&routed.totals, routed.rejections);
    }

    /// Whether the schedule calls for [`Self::roll`].
    pub fn is_time_to_roll(&self) -> bool {
        let rolling = &self.setup.job.sink.rolling;
        let period = rolling.check_interval.unwrap_or(DEFAULT_CHECK_INTERVAL);
        self.rolled_at.elapsed() >= period.min(rolling.rollover_interval)
    }

    /// Publishes what is due. What fails is left for the next time.
    pub async fn roll(&mut self, evidence: Evidence) {
        if let Err(error) = self.run_rollover(Request { evidence, ..Request::default() }).await {
            tracing::warn!("{error}");
        }
    }

    pub async fn publish_everything(&mut self, evidence: Evidence) -> Result<()> {
        self.run_rollover(Request { flush: true, evidence, ..Request::default() }).await
    }

    async fn run_rollover(&mut self, request: Request<'_>) -> Result<()> {
        self.rolled_at = Instant::now();
        let Sink::Files { rollover, .. } = &mut self.sink else { return Ok(()) };
        self.summary.rolled.add(rollover.run(&request).await?);
        self.summary.rolled.check()
    }

    /// As [`Self::close`], for a run that fails if it rejected every record.
    pub async fn finish(
        self,
        read: Result<()>,
        evidence: Evidence,
        output: Output,
    ) -> Result<ExitCode> {
        if self.close(read, evidence, output).await?.rejected_everything() {
            note("error: every record was rejected");
            return Ok(ExitCode::FAILURE);
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Publishes whatever was committed, also after reading has failed, and shows the summary.
    pub async fn close(
        mut self,
        read: Result<()>,
        evidence: Evidence,
        output: Output,
    ) -> Result<IngestReport> {
        let published = self.publish_everything(evidence).await;
        if self.context().is_none() {
            note(self.summary.describe_shown().join("\n"));
        } else if read.is_ok() || self.summary.ingested.delivered() > 0 {
            self.summary.rolled.first_files.sort();
            output.show(&self.summary, |it| it.describe(published.is_ok(), &self.setup.target))?;
        }
        read.and(published).map(|()| self.summary.ingested)
    }
}
