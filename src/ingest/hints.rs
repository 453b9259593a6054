//! The counts in the heads by which ingest knows, without a request, when a folder fills a part.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::stage::LaneAttempt;
use crate::error::Result;
use crate::state::{FolderId, Layout, Unparted};

const FOLDERS_HINTED: usize = 4;
const PARTS_PER_BATCH: usize = 2;

/// Counts the batch in, and gives the folders that reach `part_bytes`. Their counts start again.
pub fn add_batch(
    layout: &Layout,
    part_bytes: u64,
    lanes: &mut [LaneAttempt<'_>],
) -> Result<Vec<FolderId>> {
    let layout_id = layout.id()?;
    let mut sums: BTreeMap<u64, (u64, FolderId)> = BTreeMap::new();
    for LaneAttempt { head, routed, .. } in lanes.iter_mut() {
        let (earlier, mut hints) = (&head.unparted, Vec::new());
        for (id, staged) in &routed.slices {
            if id.layout == layout_id && layout.format.copies(staged.packed) {
                let folder = short_key(id);
                let before = find(earlier, folder).map_or(0, |hint| hint.bytes);
                let bytes = before + staged.bytes.len() as u64;
                hints.push(Unparted { folder, bytes });
                sums.entry(folder).or_insert_with(|| (0, id.clone())).0 += bytes;
            }
        }
        // This batch's folders come first, so that those of hours ago drop out.
        hints.sort_by_key(|hint| Reverse(hint.bytes));
        for hint in earlier {
            if find(&hints, hint.folder).is_none() {
                hints.push(*hint);
            }
        }
        hints.truncate(FOLDERS_HINTED);
        head.unparted = hints;
    }
    let filled = sums.into_iter().filter(|(_, (bytes, _))| *bytes >= part_bytes);
    let filled: BTreeMap<u64, (u64, FolderId)> = filled.take(PARTS_PER_BATCH).collect();
    for lane in lanes {
        lane.head.unparted.retain(|hint| !filled.contains_key(&hint.folder));
    }
    Ok(filled.into_values().map(|(_, id)| id).collect())
}

/// The batch's folders that are the next to fill a part.
pub fn hinted_folders<'a>(lanes: &'a [LaneAttempt<'_>]) -> impl Iterator<Item = &'a FolderId> {
    let hinted = lanes.iter().flat_map(|LaneAttempt { head, routed, .. }| {
        let folders = routed.slices.iter().map(|(id, _)| id);
        folders.filter(|id| find(&head.unparted, short_key(id)).is_some())
    });
    hinted.collect::<BTreeSet<_>>().into_iter().take(FOLDERS_HINTED)
}

fn find(hints: &[Unparted], folder: u64) -> Option<&Unparted> {
    hints.iter().find(|hint| hint.folder == folder)
}

fn short_key(id: &FolderId) -> u64 {
    id.key().0 as u64
}
