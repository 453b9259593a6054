//! Shows that every committed record is in a file that is as it was written, or still staged.

use std::collections::HashMap;

use futures::{StreamExt, TryStreamExt};
use serde::Serialize;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::state::{Digest, FolderId, Layouts, PublishedFile, Scan, State, Totals};

/// A running job can publish between two reads, which looks like a fault until it is read again.
const ATTEMPTS: u32 = 3;

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub records: u64,
    pub tombstones: u64,
    pub filtered: u64,
    pub dead_letters: u64,
    /// These count rows and dead letters together.
    pub committed_rows: u64,
    pub published_rows: u64,
    pub pending_rows: u64,
    pub files: u64,
    pub problems: Vec<String>,
}

/// With `sizes_only`, published files are not read.
pub async fn verify(context: &Context, sizes_only: bool) -> Result<Verification> {
    let state = super::existing_state(context).await?;
    let mut found = account(state).await?;
    for _ in 1..ATTEMPTS {
        if !found.problems.is_empty() {
            found = account(state).await?;
        }
    }
    let layouts = &Layouts::default();
    let mut checks = Box::pin(
        (state.all_files())
            .map(|file| async move { check_file(state, layouts, &file?, sizes_only).await })
            .buffered(context.tuning.concurrency / 2),
    );
    while let Some(problem) = checks.try_next().await? {
        found.files += 1;
        found.problems.extend(problem);
    }
    match context.staging.count_foreign(Some(state.id)).await? {
        0 => {}
        count => {
            found.problems.push(format!("{count} staged segments belong to a ledger that is gone"))
        }
    }
    Ok(found)
}

async fn account(state: State<'_>) -> Result<Verification> {
    let heads = state.all_heads().await?;
    let totals = Totals::of(&heads);
    let Totals { records, tombstones, filtered, .. } = totals;
    let (dead_letters, committed_rows) = (totals.dead_letters(), totals.staged_rows());
    let mut found = Verification {
        records,
        tombstones,
        filtered,
        dead_letters,
        committed_rows,
        ..Default::default()
    };

    // Rows in a later plan than this were counted as pending.
    let mut rolls: HashMap<FolderId, u64> = HashMap::new();
    let mut scan = Scan::up_to(state, &heads);
    while scan.has_more() {
        for backlog in
            scan.window(state.context.tuning.window_slices).await.take_backlogs(state).await?
        {
            found.pending_rows += backlog.rows();
            let slices = state.read_slices(&backlog.slices, |_| None);
            match slices.try_for_each(|_| async { Ok(()) }).await {
                Err(fault @ (Error::Missing(_) | Error::Invalid(_))) => {
                    let folder = &backlog.id.path;
                    found.problems.push(format!("staged rows of {folder}/ are lost: {fault}"));
                }
                outcome => outcome?,
            }
            rolls.insert(backlog.id, backlog.folder.rolls);
        }
    }
    scan.check()?;
    let is_settled =
        |file: &PublishedFile| rolls.get(&file.folder).is_none_or(|rolls| file.roll < *rolls);
    let rows = state.all_files().map_ok(|file| if is_settled(&file) { file.rows } else { 0 });
    found.published_rows = rows.try_fold(0, |sum, rows| async move { Ok(sum + rows) }).await?;

    let committed_since = Totals::of(&state.all_heads().await?).staged_rows();
    let accounted = found.published_rows + found.pending_rows;
    if !(committed_rows..=committed_since).contains(&accounted) {
        found.problems.push(format!(
            "{committed_rows} rows are committed, but {accounted} are accounted for"
        ));
    }
    Ok(found)
}

async fn check_file(
    state: State<'_>,
    layouts: &Layouts,
    file: &PublishedFile,
    sizes_only: bool,
) -> Result<Option<String>> {
    let layout = layouts.get(state, file.folder.layout).await?;
    let (store, key) =
        (state.context.stores.open(&layout.destination).await?, file.folder.file_key(&file.name));
    let found = if sizes_only {
        store.stat(&key).await?.map(|object| Digest { bytes: object.bytes, ..file.digest })
    } else {
        Digest::read(&*store, &key).await?
    };
    Ok(file.fault(found).map(|fault| format!("{} {fault}", layout.url_of(&key))))
}
