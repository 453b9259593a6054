//! What silt stores in the ledger and in staging, and how it is read and written.
//! `docs/design.md` lists the items.

mod ahead;
pub(crate) mod codec;
mod coverage;
mod digest;
mod entry;
mod files;
mod folder;
mod head;
mod ids;
mod layout;
mod scan;
mod segment;
mod staging;
#[cfg(test)]
mod tests;

pub use ahead::{AHEAD_PART_NUMBERS, LaneParts, OpenUpload, Part, UploadItem};
pub use coverage::{Admission, Coverage};
pub use digest::Digest;
pub use entry::{Entry, Index, Pending, Slice};
pub use files::{PublishedFile, Unmarked};
pub use folder::{Folder, Plan, PlannedFile, Run};
pub use head::{Head, Lane, MAX_LANES, ReadMark, Totals, Unparted};
pub use ids::{Directory, FolderId, FolderKey, LaneId, LayoutId, LedgerId, SegmentId};
pub use layout::{Layout, Layouts};
pub use scan::{Backlog, Scan, Window};
pub use segment::{Extent, Manifest, SegmentBuilder, StagedLane};
pub use staging::Staging;

use serde::de::DeserializeOwned;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::ledger::{Expect, Item, Key, Write};

/// One job's view of the ledger.
///
/// Every key carries the ledger's id. After a table is lost and made again, a writer that still
/// holds the old id therefore finds none of its items, and none of its conditions can hold.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub context: &'a Context,
    pub id: LedgerId,
}

impl<'a> State<'a> {
    /// `None` if the job has never run.
    pub async fn find(context: &'a Context) -> Result<Option<Self>> {
        let Some(root) = context.ledger.get(&[root_key(context)]).await?.pop().flatten() else {
            return Ok(None);
        };
        codec::decode_item::<()>(&root)?;
        Ok(Some(Self { context, id: LedgerId(root.version) }))
    }

    /// Sets the ledger up on first use.
    pub async fn open(context: &'a Context) -> Result<Self> {
        if let Some(state) = Self::find(context).await? {
            return Ok(state);
        }
        let id = LedgerId(random_version(context));
        let root = codec::item(root_key(context), id.0, &())?;
        match context.ledger.write(&[Write::Put(root, Expect::Absent)]).await {
            Ok(()) => Ok(Self { context, id }),
            Err(lost @ Error::Conflict(_)) => Self::find(context).await?.ok_or(lost),
            Err(error) => Err(error),
        }
    }

    /// Holds only while the table is the one in which this id was made.
    fn check_root(&self) -> Write {
        Write::Check(root_key(self.context), Expect::Version(self.id.0))
    }

    pub(crate) fn partition(&self, name: impl std::fmt::Display) -> String {
        format!("{}|{}|{name}", self.context.staging.location(), self.id)
    }

    fn lane_key(&self, lane: LaneId, sk: impl Into<String>) -> Key {
        Key { pk: self.partition(format_args!("lane|{lane}")), sk: sk.into() }
    }

    async fn read<T: DeserializeOwned>(&self, keys: &[Key]) -> Result<Vec<Option<(u64, T)>>> {
        let items = self.context.ledger.get(keys).await?;
        let decode = |item: Item| Ok((item.version, codec::decode_item(&item)?));
        items.into_iter().map(|item| item.map(decode).transpose()).collect()
    }

    async fn put(&self, item: Item, expect: Expect) -> Result<()> {
        self.context.ledger.write(&[Write::Put(item, expect)]).await
    }

    /// The next items whose sort key has this prefix. All sort keys are ASCII below `~`.
    async fn page(&self, pk: &str, prefix: &str, after: Option<&str>) -> Result<Vec<Item>> {
        let first = after.map_or_else(|| format!("{prefix}!"), |last| format!("{last}!"));
        let last = format!("{prefix}~");
        self.context.ledger.query(pk, &first..=&last, self.context.tuning.page_items).await
    }

    async fn all(&self, pk: &str, prefix: &str) -> Result<Vec<Item>> {
        let mut items: Vec<Item> = Vec::new();
        loop {
            let page = self.page(pk, prefix, items.last().map(|item| &*item.key.sk)).await?;
            let is_last = page.len() < self.context.tuning.page_items;
            items.extend(page);
            if is_last {
                return Ok(items);
            }
        }
    }
}

fn root_key(context: &Context) -> Key {
    Key { pk: format!("{}|root", context.staging.location()), sk: "id".into() }
}

fn random_version(context: &Context) -> u64 {
    context.host.random() as u64 >> 1
}

fn expect_version(version: u64) -> Expect {
    if version == 0 { Expect::Absent } else { Expect::Version(version) }
}
