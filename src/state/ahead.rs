//! The record of multipart work that ingest does ahead of the rollover. None of it is needed for
//! safety: any item here may be lost or deleted, and the rollover then does the work again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Digest, FolderId, FolderKey, LaneId, Run, State, codec};
use crate::error::{Error, Result};
use crate::ledger::{Expect, Item, Key, MAX_WRITES, Write};
use crate::store::Upload;

/// Ingest's parts are numbered up to here. The rest of S3's 10,000 are kept for the tail.
pub const AHEAD_PART_NUMBERS: u16 = 5000;

/// Names the item that a lane is adding parts to. Full ones are named by their last entry.
const LATEST: &str = "latest";

/// The upload for a folder's `index`th file in an epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenUpload {
    pub folder: FolderId,
    pub index: u64,
    pub name: String,
    pub id: String,
    pub started_ms: i64,
}

/// An open upload or, without one, an epoch's counter of reserved bytes.
#[derive(Debug, Clone)]
pub struct UploadItem {
    pub key: Key,
    pub folder: FolderKey,
    pub epoch: u64,
    pub upload: Option<OpenUpload>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub upload_index: u64,
    pub number: u16,
    pub etag: String,
    pub digest: Digest,
    pub runs: Vec<Run>,
}

/// A lane's parts for one folder. They gather in one item, so that a part costs one write and no
/// deletion of its own. Lanes have their own, so that they do not write to one place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LaneParts {
    pub folder: FolderKey,
    pub epoch: u64,
    /// The lane's last entry that is in a part.
    pub through: u64,
    /// A part is kept with the first of its lanes.
    pub parts: Vec<Part>,
}

impl OpenUpload {
    pub fn upload(&self) -> Upload {
        Upload { key: self.folder.file_key(&self.name), id: self.id.clone() }
    }
}

fn epoch_prefix(folder: FolderKey, epoch: u64) -> String {
    format!("{folder}|{epoch:x}|")
}

impl State<'_> {
    fn upload_key(&self, folder: FolderKey, epoch: u64, name: impl std::fmt::Display) -> Key {
        Key { pk: self.partition("uploads"), sk: format!("{}{name}", epoch_prefix(folder, epoch)) }
    }

    fn parts_key(&self, lane: LaneId, folder: FolderKey, name: impl std::fmt::Display) -> Key {
        self.lane_key(lane, format!("parts|{folder}|{name}"))
    }

    /// Gives the position of `bytes` among all that ingest has reserved in this epoch. An atomic
    /// add, unlike a conditional write, does not make lanes contend.
    pub async fn reserve(&self, folder: FolderKey, epoch: u64, bytes: u64) -> Result<u64> {
        let end =
            self.context.ledger.add(&self.upload_key(folder, epoch, "reserved"), bytes).await?;
        Ok(end.saturating_sub(bytes))
    }

    pub async fn open_upload(
        &self,
        folder: FolderKey,
        epoch: u64,
        index: u64,
    ) -> Result<Option<OpenUpload>> {
        let key = self.upload_key(folder, epoch, format_args!("{index:016x}"));
        Ok(self.read(&[key]).await?.pop().flatten().map(|(_, upload)| upload))
    }

    /// Gives the upload that holds the place, which is another lane's if that came first.
    pub async fn register_upload(&self, epoch: u64, upload: &OpenUpload) -> Result<OpenUpload> {
        let folder = upload.folder.key();
        let key = self.upload_key(folder, epoch, format_args!("{:016x}", upload.index));
        match self.put(codec::item(key, 1, upload)?, Expect::Absent).await {
            Ok(()) => Ok(upload.clone()),
            Err(lost @ Error::Conflict(_)) => {
                self.open_upload(folder, epoch, upload.index).await?.ok_or(lost)
            }
            Err(error) => Err(error),
        }
    }

    /// In order of their index.
    pub async fn open_uploads(&self, folder: FolderKey, epoch: u64) -> Result<Vec<OpenUpload>> {
        let items = self.upload_items(&epoch_prefix(folder, epoch)).await?;
        Ok(items.into_iter().filter_map(|item| item.upload).collect())
    }

    /// An empty prefix gives those of all folders.
    pub async fn upload_items(&self, prefix: &str) -> Result<Vec<UploadItem>> {
        let parse = |item: Item| {
            let mut fields = item.key.sk.split('|');
            let folder = fields.next().and_then(FolderKey::parse);
            let epoch = fields.next().and_then(|epoch| u64::from_str_radix(epoch, 16).ok());
            let Some((folder, epoch)) = folder.zip(epoch) else {
                return Err(Error::Invalid(format!(
                    "ledger item {} is not an upload",
                    item.key.sk
                )));
            };
            let upload = (!item.body.is_empty()).then(|| codec::decode_item(&item)).transpose()?;
            Ok(UploadItem { key: item.key, folder, epoch, upload })
        };
        self.all(&self.partition("uploads"), prefix).await?.into_iter().map(parse).collect()
    }

    /// The item that each lane is adding to, where there is one. It may be of an earlier epoch.
    pub async fn latest_parts(
        &self,
        lanes: &[LaneId],
        folder: FolderKey,
    ) -> Result<BTreeMap<LaneId, LaneParts>> {
        let keys: Vec<Key> = lanes.iter().map(|it| self.parts_key(*it, folder, LATEST)).collect();
        let stored = lanes.iter().zip(self.read(&keys).await?);
        Ok(stored.filter_map(|(lane, found)| Some((*lane, found?.1))).collect())
    }

    /// Only once every slice in the part is committed. `latest` are its lanes' items of this epoch.
    pub async fn record_part(
        &self,
        (folder, epoch): (FolderKey, u64),
        part: &Part,
        mut latest: BTreeMap<LaneId, LaneParts>,
    ) -> Result<()> {
        let mut items = Vec::new();
        for (index, run) in part.runs.iter().enumerate() {
            let mut parts = Vec::new();
            if let Some(before) = latest.remove(&run.lane) {
                // A write is billed for the whole item, so a full one is set aside.
                if codec::stored_bytes(&before)? > self.context.tuning.inline_index_bytes {
                    let key = self.parts_key(run.lane, folder, before.through);
                    items.push(codec::item(key, 1, &before)?);
                } else {
                    parts = before.parts;
                }
            }
            parts.extend((index == 0).then(|| part.clone()));
            let after = LaneParts { folder, epoch, through: run.last, parts };
            items.push(codec::item(self.parts_key(run.lane, folder, LATEST), 1, &after)?);
        }
        let writes: Vec<_> = items.into_iter().map(|it| Write::Put(it, Expect::Anything)).collect();
        for group in writes.chunks(MAX_WRITES) {
            self.context.ledger.write(group).await?;
        }
        Ok(())
    }

    /// A lane's items for one folder, or for all.
    pub async fn lane_parts(
        &self,
        lane: LaneId,
        folder: Option<FolderKey>,
    ) -> Result<Vec<(Key, LaneParts)>> {
        let start = folder.map_or(self.lane_key(lane, "parts|"), |it| self.parts_key(lane, it, ""));
        let decode = |item: Item| codec::decode_item(&item).map(|parts| (item.key, parts));
        self.all(&start.pk, &start.sk).await?.into_iter().map(decode).collect()
    }

    /// Release 0.1.0 had an item for each part. Their work is done again.
    pub async fn obsolete_part_keys(&self, lane: LaneId) -> Result<Vec<Key>> {
        let start = self.lane_key(lane, "work|");
        Ok(self.all(&start.pk, &start.sk).await?.into_iter().map(|item| item.key).collect())
    }
}
