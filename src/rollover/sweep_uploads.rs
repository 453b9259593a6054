//! Aborts the uploads that no plan can use, and deletes the records of their parts. A mistake
//! here costs only work: a file whose upload is gone is built again from its slices.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures::{TryStreamExt, stream};

use super::{Left, Pass};
use crate::error::Result;
use crate::state::{Folder, FolderKey, Head, LaneId, LaneParts, UploadItem};

impl Pass<'_> {
    pub(super) async fn sweep_uploads(
        &self,
        heads: &[Head],
        left: &Left,
        is_deep: bool,
    ) -> Result<()> {
        let items = self.state.upload_items("").await?;
        let folders = self.read_folders(items.iter().map(|item| item.folder)).await?;
        let is_young = |it: &&UploadItem| {
            it.upload.as_ref().is_some_and(|it| !self.is_abandoned(it.started_ms))
        };
        let active: HashSet<FolderKey> =
            items.iter().filter(is_young).map(|item| item.folder).collect();
        let (live, stale): (Vec<&UploadItem>, Vec<&UploadItem>) = items.iter().partition(|item| {
            let is_in_use = active.contains(&item.folder) || left.folders.contains(&item.folder);
            is_live(item, &folders[&item.folder], is_in_use)
        });
        stream::iter(stale.iter().filter_map(|item| item.upload.as_ref()).map(Ok))
            .try_for_each_concurrent(self.concurrency(), |open| async move {
                self.place(&open.folder).await?.store.abort(&open.upload()).await
            })
            .await?;
        if is_deep || !stale.is_empty() {
            stream::iter(heads.iter().map(Ok))
                .try_for_each_concurrent(self.concurrency(), |head| {
                    self.sweep_lane(head.lane.id(), is_deep)
                })
                .await?;
        }
        let keys: Vec<_> = stale.iter().map(|item| item.key.clone()).collect();
        self.state.context.ledger.delete(&keys).await?;

        if is_deep {
            let known: HashSet<&str> =
                live.iter().filter_map(|it| Some(&*it.upload.as_ref()?.id)).collect();
            let layouts = self.state.all_layouts().await?.into_values();
            for url in layouts.map(|layout| layout.destination).collect::<BTreeSet<_>>() {
                // The job may have left this place for good, and its permissions with it.
                if let Err(error) = self.abort_strays(&url, &known).await {
                    tracing::warn!(%error, url, "abandoned uploads could not be looked for");
                }
            }
        }
        Ok(())
    }

    async fn sweep_lane(&self, lane: LaneId, is_deep: bool) -> Result<()> {
        let items = self.state.lane_parts(lane, None).await?;
        let folders = self.read_folders(items.iter().map(|(_, parts)| parts.folder)).await?;
        let is_stale = |parts: &LaneParts| {
            let folder = &folders[&parts.folder];
            parts.epoch < folder.epoch || folder.marks.get(&lane) >= Some(&parts.through)
        };
        let mut keys: Vec<_> =
            items.into_iter().filter(|(_, parts)| is_stale(parts)).map(|(key, _)| key).collect();
        if is_deep {
            keys.extend(self.state.obsolete_part_keys(lane).await?);
        }
        self.state.context.ledger.delete(&keys).await
    }

    /// Uploads of this ledger that were started, and never registered or finished.
    async fn abort_strays(&self, url: &str, known: &HashSet<&str>) -> Result<()> {
        let (store, prefix) =
            (self.state.context.stores.open(url).await?, self.state.file_name_prefix());
        for (upload, started_ms) in store.list_uploads().await? {
            let is_ours =
                upload.key.rsplit('/').next().is_some_and(|name| name.starts_with(&prefix));
            if is_ours && !known.contains(&*upload.id) && self.is_abandoned(started_ms) {
                store.abort(&upload).await?;
            }
        }
        Ok(())
    }

    async fn read_folders(
        &self,
        keys: impl Iterator<Item = FolderKey>,
    ) -> Result<BTreeMap<FolderKey, Folder>> {
        let keys: Vec<FolderKey> = keys.collect::<BTreeSet<_>>().into_iter().collect();
        let folders = self.state.folders(&keys).await?;
        Ok(keys.into_iter().zip(folders).collect())
    }
}

fn is_live(item: &UploadItem, folder: &Folder, is_in_use: bool) -> bool {
    let upload = item.upload.as_ref();
    let is_planned =
        |id: &String| folder.planned_files().iter().any(|it| it.upload_id.as_ref() == Some(id));
    let is_open =
        item.epoch == folder.epoch && upload.is_none_or(|it| it.index >= folder.first_upload);
    (is_open && is_in_use) || upload.is_some_and(|it| is_planned(&it.id))
}
