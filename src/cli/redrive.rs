//! `silt redrive`. A job's dead letters are one lane, numbered in the order of their files, so the
//! ledger keeps each from going through twice.
//!
//! A commit covers a whole batch, so those of it that fail again must become new dead letters. A
//! batch in which all fail is not committed, or each redrive would add a copy of it.

use std::process::ExitCode;

use bumpalo::Bump;

use super::output::{Output, count, note};
use super::place::Place;
use super::session::Session;
use crate::data::Record;
use crate::error::{Error, Result};
use crate::ingest::{DeadLetter, Router};
use crate::inspect::existing_state;
use crate::rollover::Evidence;
use crate::setup::Setup;
use crate::source::input::Input;
use crate::source::lines::Lines;
use crate::source::{LaneBatch, Origin};
use crate::state::{Digest, FolderId, Lane, State};

const BATCH_BYTES: usize = 4 << 20;

const EXAMPLES: &str = "\
Give the --output and --state that the job ran with. Dead letters' files stay where they are. The \
exit code is 1 if any is still rejected: the next redrive tries those again.

Examples:
  silt redrive corrected.sql
  silt redrive corrected.sql --stack orders";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    place: Place,
}

struct Redrive<'a> {
    state: State<'a>,
    /// Tries each batch before the session commits it.
    router: Router,
    session: Session,
}

struct DeadFile {
    lane: Lane,
    url: String,
    /// The lane's offset for its first line.
    first_number: i64,
}

pub async fn run(Arguments { mut place }: Arguments, output: Output) -> Result<ExitCode> {
    let setup = place.load().await?;
    let context = place.open_existing(&setup).await?;
    let state = existing_state(&context).await?;
    let router = Router::new(&setup.job, &setup.target)?;
    let mut redrive = Redrive { state, router, session: Session::writing(setup, context.clone())? };
    redrive.session.publish_everything(Evidence::default()).await?;
    let files = dead_files(state).await?;
    let read = redrive.files(&files).await;
    let report = redrive.session.close(read, Evidence::default(), output).await?;
    if report.delivered() == 0 {
        note("There are no dead letters left to redrive.");
    }
    let rejected = report.totals.dead_letters();
    if rejected > 0 {
        let records = count(rejected, "record");
        note(format_args!("error: the job still rejects {records}, kept for the next redrive"));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Only files of finished plans, since no file can later come before those.
async fn dead_files(state: State<'_>) -> Result<Vec<DeadFile>> {
    let mut found = Vec::new();
    for (id, layout) in
        state.all_layouts().await?.into_iter().filter(|(_, it)| it.holds_dead_letters)
    {
        let folder = FolderId { layout: id, path: "".into() };
        let rolls = state.folder(folder.key()).await?.rolls;
        let mut files = state.files_in(layout.directory(&folder)).await?;
        files.retain(|file| file.folder == folder && file.roll < rolls);
        files.sort_by(|left, right| (left.roll, &left.name).cmp(&(right.roll, &right.name)));
        let mut first_number = 0;
        for file in files {
            let (store, url) =
                (state.context.stores.open(&layout.destination).await?, layout.url_of(&file.name));
            let digest = Digest::read(&*store, &file.name).await?;
            match file.fault(digest) {
                None => {
                    found.push(DeadFile { lane: Lane::Redrive { layout: id }, url, first_number })
                }
                Some(fault) if digest.is_none() => tracing::warn!("{url} {fault}, and is skipped"),
                Some(fault) => {
                    return Err(Error::Invalid(format!("{url} {fault}: restore or remove it")));
                }
            }
            first_number += file.rows as i64;
        }
    }
    Ok(found)
}

impl Redrive<'_> {
    async fn files(&mut self, files: &[DeadFile]) -> Result<()> {
        for file in files {
            let Setup { job, stores, .. } = &self.session.setup;
            for input in Input::find(&file.url, &job.stores, &**stores).await? {
                let (mut lines, mut arena) = (Lines::open(&input, None).await?, Bump::new());
                while let Some(read) = lines.next("", BATCH_BYTES).await? {
                    for letters in &read {
                        arena.reset();
                        self.batch(file.originals(&letters.records, &arena)?).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn batch(&mut self, batch: LaneBatch<'_>) -> Result<()> {
        let (state, lane) = (self.state, batch.lane.id());
        let head = state.heads(&[lane]).await?.pop().flatten();
        let coverage = head.map(|head| head.coverage).unwrap_or_default();
        let fresh = state.admit(lane, &coverage, &batch.records).await?.fresh;
        let routed = self.router.route(&batch, &fresh, state.context.host.now_ms())?;
        if routed.totals.dead_letters() < routed.totals.records {
            return self.session.ingest(&[batch]).await;
        }
        self.session.count_uncommitted(routed);
        Ok(())
    }
}

impl DeadFile {
    /// The records that these lines of the file hold.
    fn originals<'a>(&self, lines: &[Record<'_>], arena: &'a Bump) -> Result<LaneBatch<'a>> {
        let unreadable = || Error::invalid(&self.url, "it holds dead letters of a newer silt");
        let (mut records, mut places) = (Vec::new(), Vec::new());
        for line in lines {
            let letter = line.value.and_then(DeadLetter::parse).ok_or_else(unreadable)?;
            let record = letter.record(arena).ok_or_else(unreadable)?;
            records.push(Record { offset: self.first_number + line.offset, ..record });
            places.push((&*arena.alloc_str(&letter.topic), letter.partition, letter.offset));
        }
        let origin = Origin::PerRecord(places);
        Ok(LaneBatch { lane: self.lane.clone(), records, origin, read_mark: None })
    }
}
