//! Where staged and published bytes live.

mod appending;
mod backends;
#[cfg(test)]
pub(crate) mod conformance;
mod hdfs;
pub mod local;
mod location;
mod s3;
mod settings;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

pub use self::backends::Backends;
pub use self::location::is_s3_url;
pub use self::settings::{Encryption, HdfsSettings, Identity, S3Settings, StoreSettings};
use crate::error::Result;

/// The objects under one URL. Keys are relative to it, with `/` between levels.
///
/// Whatever a reader can see under the URL is whole, and durable once a call has returned.
/// Bodies are lists of chunks so that slices reach a file without being copied together first.
#[async_trait]
pub trait Store: Send + Sync {
    fn multipart(&self) -> Multipart;

    /// Writes a new object. `Conflict` if the key exists.
    async fn create(&self, key: &str, body: Vec<Bytes>) -> Result<()>;

    /// Overwrites an object. `Conflict` unless it still has this ETag, where the store can check.
    async fn replace(&self, key: &str, body: Vec<Bytes>, etag: &str) -> Result<()>;

    async fn stat(&self, key: &str) -> Result<Option<Object>>;

    /// Reads a non-empty range that starts inside the object, cut at its end. `Missing` if absent.
    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes>;

    /// The next objects after the key `after`, at any depth, in byte order. Empty at the end.
    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<Object>>;

    /// Takes any number of keys. An absent one counts as deleted.
    async fn delete(&self, keys: &[String]) -> Result<()>;

    async fn start_upload(&self, key: &str) -> Result<Upload>;

    /// Gives the part's ETag. `Missing` if the upload is gone.
    async fn upload_part(&self, upload: &Upload, number: u16, body: Vec<Bytes>) -> Result<String>;

    /// Makes the listed parts, in ascending order, a new object. `Conflict` if the key exists,
    /// `Missing` if the upload or one of these parts is gone.
    async fn complete(&self, upload: &Upload, parts: &[(u16, String)]) -> Result<()>;

    /// An absent upload counts as aborted.
    async fn abort(&self, upload: &Upload) -> Result<()>;

    /// Every open upload under the URL, with the time it was started.
    async fn list_uploads(&self) -> Result<Vec<(Upload, i64)>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Multipart {
    /// The least size of any part but the last.
    pub part_bytes: u64,
    /// Whether several processes may add parts of any size and number to one upload. If not,
    /// one task sends parts 1, 2, 3… of exactly `part_bytes`, each after the one before.
    pub shared: bool,
    /// How many parts of one file to have in flight. 1 unless `shared`.
    pub concurrency: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    pub key: String,
    pub bytes: u64,
    pub modified_ms: i64,
    pub etag: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Upload {
    pub key: String,
    pub id: String,
}

/// Opens stores by URL. What was staged names its destination, which may not be today's.
#[async_trait]
pub trait Stores: Send + Sync {
    /// Cheap to repeat. `url` comes from [`StoreSettings::normalize`].
    async fn open(&self, url: &str) -> Result<Arc<dyn Store>>;
}
