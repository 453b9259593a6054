//! A folder on this machine.
//!
//! Writes and large reads wait for the disk, so each takes one hop to a blocking thread. For a small
//! read, the hop would cost more than the wait.

mod direct;
mod draft;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use bytes::Bytes;

use self::draft::{Draft, scratch_folders, sync_folder};
use super::appending::{MULTIPART, SCRATCH, Uploads, leftover, scratch_name};
use super::tree;
use super::{Multipart, Object, Store, Upload};
use crate::error::{Error, Result};

pub struct LocalStore {
    root: PathBuf,
    /// Off in the tests of what macOS and NFS do instead.
    unnamed_drafts: bool,
    uploads: Uploads<Draft>,
}

impl LocalStore {
    /// `root` is absolute. It is made by the first write.
    pub fn new(root: PathBuf) -> Self {
        Self { root, unnamed_drafts: true, uploads: Uploads::new() }
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        tree::check_key(key)?;
        Ok(self.root.join(key))
    }

    fn draft(&self, target: &Path, name: &str) -> Result<Draft> {
        let unnamed = self.unnamed_drafts.then(|| Draft::unnamed(target)).flatten();
        unnamed
            .map_or_else(|| Draft::named(&self.root, name), Ok)
            .map_err(|error| failure("writing", target, error))
    }

    fn read_folder(&self, key: &str) -> Result<Vec<(String, Option<()>)>> {
        let folder = self.root.join(key);
        let read = || {
            let mut names = Vec::new();
            for entry in if_present(fs::read_dir(&folder))?.into_iter().flatten() {
                let entry = entry?;
                // A name that is not UTF-8 is no key.
                if let Ok(name) = entry.file_name().into_string()
                    && !(key.is_empty() && name == SCRATCH)
                    && let Some(kind) = if_present(entry.file_type())?
                {
                    names.push((name, (!kind.is_dir()).then_some(())));
                }
            }
            Ok(names)
        };
        read().map_err(|error| failure("listing", &folder, error))
    }
}

#[async_trait]
impl Store for LocalStore {
    fn multipart(&self) -> Multipart {
        MULTIPART
    }

    async fn create(&self, key: &str, body: Vec<Bytes>) -> Result<()> {
        let path = self.path(key)?;
        let mut draft = self.draft(&path, &scratch_name(key))?;
        blocking("writing", path, move |path| {
            draft.append(&body)?;
            draft.publish(path)
        })
        .await
    }

    async fn replace(&self, key: &str, body: Vec<Bytes>, etag: &str) -> Result<()> {
        let (root, name, etag) = (self.root.clone(), scratch_name(key), etag.to_owned());
        let replaced = blocking("replacing", self.path(key)?, move |path| {
            let Some(folder) = if_present(File::open(path.parent().unwrap_or(path)))? else {
                return Ok(false);
            };
            // Held until the rename is done, so that two writers cannot both pass the check.
            folder.lock()?;
            if if_present(fs::metadata(path))?.is_none_or(|found| etag_of(&found) != etag) {
                return Ok(false);
            }
            let mut draft = Draft::named(&root, &name)?;
            draft.append(&body)?;
            draft.overwrite(path).map(|()| true)
        });
        replaced.await?.then_some(()).ok_or_else(|| Error::Conflict(format!("{key} has changed")))
    }

    async fn stat(&self, key: &str) -> Result<Option<Object>> {
        let path = self.path(key)?;
        let found = if_present(fs::metadata(&path)).map_err(|e| failure("reading", &path, e))?;
        Ok(found.filter(Metadata::is_file).map(|found| Object {
            key: key.to_owned(),
            bytes: found.len(),
            modified_ms: modified_ms(&found),
            etag: etag_of(&found),
        }))
    }

    async fn read(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let path = self.path(key)?;
        let failed = |error| failure("reading", &path, error);
        let file = if_present(File::open(&path)).map_err(failed)?;
        let file =
            file.ok_or_else(|| Error::Missing(format!("{} does not exist", path.display())))?;
        let range = range.start..range.end.min(file.metadata().map_err(failed)?.len());
        // Allocated here, or each blocking thread would come to keep a heap of its own.
        let room = direct::room_for(&range);
        if room.len() < direct::MIN_DIRECT_BYTES {
            return direct::read_at(&file, range, room).map_err(failed);
        }
        blocking("reading", path, move |_| direct::read_at(&file, range, room)).await
    }

    async fn list(&self, prefix: &str, after: Option<&str>) -> Result<Vec<Object>> {
        let mut after = after.map(str::to_owned);
        // An empty answer means the end, so go on if a whole page was deleted meanwhile.
        loop {
            let read_folder = |key: String| std::future::ready(self.read_folder(&key));
            let mut page = tree::list_page(prefix, after.as_deref(), read_folder).await?;
            let mut objects = Vec::with_capacity(page.len());
            for (key, ()) in &page {
                objects.extend(self.stat(key).await?);
            }
            after = page.pop().map(|(key, ())| key);
            if after.is_none() || !objects.is_empty() {
                return Ok(objects);
            }
        }
    }

    async fn delete(&self, keys: &[String]) -> Result<()> {
        let paths = keys.iter().map(|key| self.path(key)).collect::<Result<Vec<_>>>()?;
        blocking("deleting from", self.root.clone(), move |root| {
            for path in &paths {
                if_present(fs::remove_file(path))?;
            }
            for folder in paths.iter().filter_map(|path| path.parent()).collect::<BTreeSet<_>>() {
                if_present(sync_folder(folder))?;
                // As in a bucket, a folder goes with its last file.
                let mut levels = folder.ancestors().take_while(|level| *level != root);
                let _ = levels.try_for_each(fs::remove_dir);
            }
            Ok(())
        })
        .await
    }

    async fn start_upload(&self, key: &str) -> Result<Upload> {
        let upload = Upload { key: key.to_owned(), id: scratch_name(key) };
        self.uploads.start(&upload, self.draft(&self.path(key)?, &upload.id)?).await;
        Ok(upload)
    }

    async fn upload_part(&self, upload: &Upload, number: u16, body: Vec<Bytes>) -> Result<String> {
        let path = self.path(&upload.key)?;
        let write = |mut draft: Draft| {
            blocking("writing", path, move |_| draft.append(&body).map(|()| draft))
        };
        self.uploads.append(upload, number, write).await
    }

    async fn complete(&self, upload: &Upload, parts: &[(u16, String)]) -> Result<()> {
        let draft = self.uploads.finish(upload, parts).await?;
        blocking("writing", self.path(&upload.key)?, move |path| draft.publish(path)).await
    }

    async fn abort(&self, upload: &Upload) -> Result<()> {
        self.uploads.forget(upload).await;
        let Some(Upload { id: name, .. }) = leftover(&upload.id) else { return Ok(()) };
        for folder in scratch_folders(&self.root) {
            let path = folder.join(&name);
            if_present(fs::remove_file(&path)).map_err(|e| failure("deleting", &path, e))?;
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    async fn list_uploads(&self) -> Result<Vec<(Upload, i64)>> {
        let mut files = Vec::new();
        for folder in scratch_folders(&self.root) {
            let entries = if_present(fs::read_dir(&folder));
            let entries = entries.map_err(|error| failure("listing", &folder, error))?;
            files.extend(entries.into_iter().flatten().flatten().filter_map(|entry| {
                Some((entry.file_name().into_string().ok()?, modified_ms(&entry.metadata().ok()?)))
            }));
        }
        Ok(self.uploads.list(files).await)
    }
}

async fn blocking<T: Send + 'static>(
    action: &'static str,
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(move || work(&path).map_err(|error| failure(action, &path, error)))
        .await
        .map_err(|error| Error::unavailable(action, error))?
}

fn failure(action: &str, path: &Path, error: io::Error) -> Error {
    let action = format!("{action} {}", path.display());
    match error.kind() {
        ErrorKind::AlreadyExists => Error::Conflict(format!("{action}: it exists")),
        ErrorKind::PermissionDenied
        | ErrorKind::ReadOnlyFilesystem
        | ErrorKind::NotADirectory
        | ErrorKind::IsADirectory
        | ErrorKind::InvalidFilename
        | ErrorKind::InvalidInput => Error::invalid(action, error),
        _ => Error::unavailable(action, error),
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn modified_ms(file: &Metadata) -> i64 {
    file.mtime() * 1000 + file.mtime_nsec() / 1_000_000
}

fn etag_of(file: &Metadata) -> String {
    format!("{:x}-{:x}.{:x}", file.len(), file.mtime(), file.mtime_nsec())
}
