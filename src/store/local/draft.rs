//! A local file that no reader sees until it is whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use rustix::fs::{Access, access};
use tempfile::TempPath;

use super::direct;
use crate::store::appending::SCRATCH;

/// Another writer may remove an empty folder between our making it and using it.
const FOLDER_ATTEMPTS: usize = 16;

pub(super) struct Draft {
    file: File,
    bytes: u64,
    /// `None` for a file without a name, which vanishes with the process.
    name: Option<TempPath>,
    /// Dropped after `name`.
    _scratch: Option<Scratch>,
}

/// Removes the folder of named drafts once it is empty.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// The places for named drafts, best first. A rename cannot cross file systems, so a root that is
/// a mount point, or whose parent is closed to us, has only the second.
pub(super) fn scratch_folders(root: &Path) -> [PathBuf; 2] {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    [root.with_file_name(format!(".{name}{SCRATCH}")), root.join(SCRATCH)]
}

impl Draft {
    /// `None` where the system or the file system has no `O_TMPFILE`.
    #[cfg(target_os = "linux")]
    pub fn unnamed(target: &Path) -> Option<Self> {
        use rustix::fs::{Mode, OFlags, open};

        // The nearest folder that exists is on the target's file system.
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let mut opened = target.ancestors().skip(1).map(|at| open(at, flags, Mode::from(0o666)));
        let file = opened.find(|file| !matches!(file, Err(rustix::io::Errno::NOENT)))?.ok()?;
        let draft = Self { file: file.into(), bytes: 0, name: None, _scratch: None };
        draft.proc_path().exists().then_some(draft)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn unnamed(_target: &Path) -> Option<Self> {
        None
    }

    pub fn named(root: &Path, name: &str) -> io::Result<Self> {
        sync_new_folders(root, make_folders(root)?)?;
        let [beside, inside] = scratch_folders(root);
        let parent = root.parent().unwrap_or(root);
        let usable = access(parent, Access::WRITE_OK).is_ok() && !is_mount_point(root, parent)?;
        let scratch = Scratch(if usable { beside } else { inside });
        let path = scratch.0.join(name);
        let (file, _) = in_folder(&scratch.0, || File::create_new(&path))?;
        Ok(Self {
            file,
            bytes: 0,
            name: Some(TempPath::try_from_path(path)?),
            _scratch: Some(scratch),
        })
    }

    pub fn append(&mut self, body: &[Bytes]) -> io::Result<()> {
        self.bytes = direct::write_at(&self.file, self.bytes, body)?;
        Ok(())
    }

    /// Fails with `AlreadyExists` if the target does.
    pub fn publish(mut self, target: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        let folder = target.parent().unwrap_or(target);
        let ((), new_folders) = in_folder(folder, || self.link(target))?;
        sync_folder(folder)?;
        sync_new_folders(folder, new_folders)
    }

    /// Takes the place of the target. Only a named draft can.
    pub fn overwrite(mut self, target: &Path) -> io::Result<()> {
        // The kernel's own time stamps are too coarse to tell two versions apart.
        self.file.set_modified(SystemTime::now())?;
        self.file.sync_all()?;
        self.name.take().ok_or(ErrorKind::Unsupported)?.persist(target)?;
        sync_folder(target.parent().unwrap_or(target))
    }

    fn link(&mut self, target: &Path) -> io::Result<()> {
        use rustix::fs::{AtFlags, CWD, linkat};

        let Some(name) = self.name.take() else {
            return Ok(linkat(CWD, self.proc_path(), CWD, target, AtFlags::SYMLINK_FOLLOW)?);
        };
        name.persist_noclobber(target).map_err(|failed| {
            self.name = Some(failed.path);
            failed.error
        })
    }

    fn proc_path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.file)).into()
    }
}

fn is_mount_point(folder: &Path, parent: &Path) -> io::Result<bool> {
    // A bind mount can share its parent's device.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

        let found = statx(CWD, folder, AtFlags::empty(), StatxFlags::empty());
        if found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)) {
            return Ok(true);
        }
    }
    Ok(fs::metadata(folder)?.dev() != fs::metadata(parent)?.dev())
}

/// Runs an action that needs a folder, and says how many levels of it had to be made.
fn in_folder<T>(
    folder: &Path,
    mut action: impl FnMut() -> io::Result<T>,
) -> io::Result<(T, usize)> {
    let mut new_folders = 0;
    for _ in 0..FOLDER_ATTEMPTS {
        match action() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            done => return Ok((done?, new_folders)),
        }
        match make_folders(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            made => new_folders = new_folders.max(made?),
        }
    }
    Err(io::Error::other("the file or its folder was removed while it was being written"))
}

fn make_folders(folder: &Path) -> io::Result<usize> {
    let missing = folder.ancestors().take_while(|level| !level.exists()).count();
    // `AlreadyExists` would read as "the key exists".
    fs::create_dir_all(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists if folder.symlink_metadata().is_err() => {
            ErrorKind::NotFound.into()
        }
        ErrorKind::AlreadyExists => ErrorKind::NotADirectory.into(),
        _ => error,
    })?;
    Ok(missing)
}

/// A new folder is durable once its parent is.
fn sync_new_folders(folder: &Path, count: usize) -> io::Result<()> {
    folder.ancestors().skip(1).take(count).try_for_each(sync_folder)
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
