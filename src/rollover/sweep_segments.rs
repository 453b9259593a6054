//! Deletes the entries that are published, and the segments that nothing names or ever can.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures::{StreamExt, stream};

use super::Pass;
use crate::error::{Error, Result};
use crate::mistake::Mistake;
use crate::state::{Backlog, Head, LaneId, SegmentId, StagedLane, State, Window};
use crate::store::Object;

/// What a scan has learned about segments.
#[derive(Default)]
pub(super) struct Retired {
    /// How many of a segment's entries were deleted, while that is not all of them.
    partly: HashMap<SegmentId, u32>,
    /// Named by an entry with unpublished slices.
    needed: HashSet<SegmentId>,
}

struct Suspect {
    id: SegmentId,
    is_abandoned: bool,
    lanes: Vec<StagedLane>,
}

impl Retired {
    /// A segment whose every lane was committed and is now published needs no further check.
    pub async fn retire(
        &mut self,
        state: State<'_>,
        window: Window,
        backlogs: &[Backlog],
    ) -> Result<()> {
        let mut entries = window.entries;
        for slice in backlogs.iter().flat_map(|backlog| &backlog.slices) {
            entries.remove(&(slice.lane, slice.seq));
            self.needed.insert(slice.segment);
        }
        state.delete_entries(&entries.keys().copied().collect::<Vec<_>>()).await?;
        let mut finished = Vec::new();
        for (segment, lanes) in entries.into_values() {
            match self.partly.remove(&segment).unwrap_or(0) + 1 {
                count if count == lanes => finished.push(segment),
                count => drop(self.partly.insert(segment, count)),
            }
        }
        state.delete_segments(&finished).await
    }

    /// Whether a segment may have lost its last entry, having lost the others in an earlier run.
    pub fn has_loose_segments(&self) -> bool {
        self.partly.keys().any(|segment| !self.needed.contains(segment))
    }
}

impl Pass<'_> {
    pub(super) async fn sweep_segments(&self, retired: &Retired) -> Result<()> {
        let (staging, mut after) = (&self.state.context.staging, None);
        while !self.is_out_of_time() {
            let page = staging.list(after.as_deref()).await?;
            let Some(last) = page.last() else { break };
            after = Some(last.key.clone());
            let mut unnamed = Vec::new();
            for object in page {
                let Some((ledger, id)) = staging.identify(&object.key) else { continue };
                // A segment newer than the scan is almost surely in use, and not worth a read.
                let is_settled = object.modified_ms <= self.started_ms || self.request.flush;
                if ledger != self.state.id {
                    self.report.borrow_mut().foreign_segments += 1;
                } else if is_settled && !retired.needed.contains(&id) {
                    unnamed.push((id, object));
                }
            }
            let suspects = stream::iter(unnamed).map(|(id, object)| self.suspect(id, object));
            let suspects: Vec<Option<Suspect>> =
                suspects.buffered(self.concurrency()).collect().await;
            self.delete_orphans(suspects.into_iter().flatten().collect()).await?;
        }
        Ok(())
    }

    /// `None` for a segment that is gone, or that must be kept because it cannot be read.
    async fn suspect(&self, id: SegmentId, object: Object) -> Option<Suspect> {
        let is_abandoned = self.is_abandoned(object.modified_ms);
        match self.state.context.staging.manifest(&object).await {
            Ok(manifest) => return Some(Suspect { id, is_abandoned, lanes: manifest.lanes }),
            Err(Error::Missing(_)) => {}
            Err(error) => self.note("sweeping staging", Err(error)),
        }
        None
    }

    /// The heads come first: once a head has moved, the entry that would name a segment is final.
    async fn delete_orphans(&self, mut suspects: Vec<Suspect>) -> Result<()> {
        let mut named = None;
        if Mistake::EntriesBeforeHeads.is_made() {
            named = Some(self.named_segments(&suspects).await?);
        }
        let versions = self.fence(&suspects).await?;
        let has_moved = |it: &StagedLane| versions.get(&it.lane.id()) > Some(&it.head_version);
        suspects
            .retain(|suspect| suspect.lanes.iter().all(has_moved) || Mistake::NoFence.is_made());
        let named = match named {
            Some(named) => named,
            None => self.named_segments(&suspects).await?,
        };
        let orphans = suspects.iter().map(|suspect| suspect.id).filter(|id| !named.contains(id));
        self.state.delete_segments(&orphans.collect::<Vec<_>>()).await
    }

    /// Gives the heads' versions, after raising those that an abandoned segment still waits on.
    async fn fence(&self, suspects: &[Suspect]) -> Result<BTreeMap<LaneId, u64>> {
        let (mut lanes, mut waiting) = (BTreeSet::new(), BTreeSet::new());
        for suspect in suspects {
            for staged in &suspect.lanes {
                lanes.insert(staged.lane.id());
                waiting
                    .extend(suspect.is_abandoned.then(|| (staged.lane.id(), staged.head_version)));
            }
        }
        let heads = self.state.heads(&lanes.into_iter().collect::<Vec<_>>()).await?;
        let mut versions = BTreeMap::new();
        for head in heads.iter().flatten() {
            let is_raised =
                waiting.contains(&(head.lane.id(), head.version)) && self.raise(head).await?;
            versions.insert(head.lane.id(), head.version + u64::from(is_raised));
        }
        Ok(versions)
    }

    async fn raise(&self, head: &Head) -> Result<bool> {
        match self.state.context.ledger.write(&[self.state.advance_head(head)?]).await {
            Ok(()) => Ok(true),
            Err(Error::Conflict(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn named_segments(&self, suspects: &[Suspect]) -> Result<HashSet<SegmentId>> {
        let staged = suspects.iter().flat_map(|suspect| &suspect.lanes);
        let numbers: BTreeSet<(LaneId, u64)> = staged.map(|it| (it.lane.id(), it.seq)).collect();
        let entries = self.state.entries(&numbers.into_iter().collect::<Vec<_>>()).await?;
        Ok(entries.into_iter().flatten().map(|entry| entry.segment).collect())
    }
}
