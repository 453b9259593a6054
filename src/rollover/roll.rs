//! One folder's cycle: store a plan, publish its files, advance the marks.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::due::Due;
use super::publish::Slices;
use super::{Pass, Place};
use crate::error::Result;
use crate::state::{Backlog, Folder};

/// How often a folder is taken up again after another rollover has moved it on.
const MAX_RACES: u32 = 5;

/// Indexes into a plan's files.
pub(super) type FileSet = BTreeSet<usize>;

impl Pass<'_> {
    /// Rolls until nothing is due. `elsewhere` are files of the stored plan that were handed over.
    pub(super) async fn roll(
        &self,
        backlog: &mut Backlog,
        is_urgent: bool,
        elsewhere: Option<&FileSet>,
    ) -> Result<()> {
        let mut races = 0;
        while !self.is_out_of_time() {
            match self.roll_once(backlog, is_urgent, elsewhere).await {
                Ok(true) if elsewhere.is_none() => {}
                Ok(_) => break,
                Err(error) => {
                    let Ok(folder) = self.state.folder(backlog.id.key()).await else {
                        return Err(error);
                    };
                    if folder.version == backlog.folder.version || races == MAX_RACES {
                        return Err(error);
                    }
                    backlog.update(folder);
                    races += 1;
                }
            }
        }
        Ok(())
    }

    /// Says whether a plan was carried out to its end.
    async fn roll_once(
        &self,
        backlog: &mut Backlog,
        is_urgent: bool,
        elsewhere: Option<&FileSet>,
    ) -> Result<bool> {
        let is_new = self.store_plan(backlog, is_urgent).await?;
        if backlog.folder.plan.is_none() {
            return Ok(false);
        }
        let is_ours = |index: usize| elsewhere.is_none_or(|files| !files.contains(&index));
        self.carry_out(backlog, is_new, is_ours).await
    }

    /// Says whether it stored one: a folder may have a plan already, or not be due.
    pub(super) async fn store_plan(&self, backlog: &mut Backlog, is_urgent: bool) -> Result<bool> {
        let Some(due) = self.due(backlog, is_urgent).filter(|_| backlog.folder.plan.is_none())
        else {
            return Ok(false);
        };
        let place = self.place(&backlog.id).await?;
        let Some(planned) = self.plan(&place, backlog, due).await? else { return Ok(false) };
        backlog.update(self.state.advance_folder(backlog.id.key(), planned).await?);
        Ok(true)
    }

    pub(super) fn due(&self, backlog: &Backlog, is_urgent: bool) -> Option<Due> {
        Due::of(backlog, &self.job.sink.rolling, self.now_ms(), is_urgent)
    }

    /// Publishes our share of the plan's files, and ends the plan if then all are there.
    pub(super) async fn carry_out(
        &self,
        backlog: &mut Backlog,
        is_new: bool,
        is_ours: impl Fn(usize) -> bool,
    ) -> Result<bool> {
        let (place, folder) = (&self.place(&backlog.id).await?, &backlog.folder);
        let files = folder.planned_files();
        let missing = if is_new {
            (0..files.len()).collect()
        } else {
            self.unrecorded(place, folder).await?
        };
        let (ours, theirs): (Vec<usize>, Vec<usize>) =
            missing.into_iter().partition(|it| is_ours(*it));
        let slices = &Slices::new(&backlog.slices);
        let outcomes: Vec<Result<bool>> = stream::iter(ours)
            .map(|index| self.publish(place, folder.rolls, &files[index], slices, is_new))
            .buffer_unordered(self.concurrency())
            .collect()
            .await;
        let all_published = outcomes.into_iter().collect::<Result<Vec<_>>>()?.iter().all(|it| *it);
        if !all_published
            || !(theirs.is_empty() || self.unrecorded(place, folder).await?.is_empty())
        {
            return Ok(false);
        }
        if self.closes_at_ms(place).is_some() {
            self.state.flag_unmarked(place.directory, &place.id).await?;
        }
        let settled = self.state.advance_folder(place.id.key(), folder.settled()).await?;
        backlog.update(settled);
        Ok(true)
    }

    pub(super) async fn unrecorded(&self, place: &Place, folder: &Folder) -> Result<FileSet> {
        let names: Vec<&str> = folder.planned_files().iter().map(|it| &*it.name).collect();
        let recorded = self.state.are_recorded(place.directory, &names).await?;
        Ok((0..names.len()).filter(|index| !recorded[*index]).collect())
    }
}
