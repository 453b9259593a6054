//! The CLI's inputs: files, folders, objects and standard input.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::error::{Error, Result};
use crate::store::{Store, StoreSettings, Stores};

/// How long a slow pipe may hold back what it has sent already.
const PIPE_PATIENCE: Duration = Duration::from_secs(1);
const PIPE_READ_BYTES: usize = 256 << 10;

/// One input, found but not yet opened.
pub struct Input {
    /// The same from any working directory, since it names the input's lane.
    pub name: String,
    /// `None` for a pipe.
    pub bytes: Option<u64>,
    object: Option<(Arc<dyn Store>, String)>,
}

impl Input {
    /// A folder gives its files at any depth, in order of name, but for the hidden ones.
    pub async fn find(
        path: &str,
        settings: &StoreSettings,
        stores: &dyn Stores,
    ) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        if path == "-" {
            found.push(Self { name: path.into(), bytes: None, object: None });
        } else if path.contains("://") && !path.starts_with("file://") {
            find_objects(&settings.normalize(path)?, stores, &mut found).await?;
        } else {
            find_files(Path::new(path.strip_prefix("file://").unwrap_or(path)), &mut found)?;
        }
        if found.is_empty() {
            return Err(Error::Invalid(format!("{path} holds no files")));
        }
        Ok(found)
    }

    pub fn open(&self) -> Result<Reader> {
        let open = || File::open(&self.name).map_err(|error| Error::invalid(&self.name, error));
        let source = match (&self.object, self.bytes) {
            (Some((store, key)), bytes) => {
                Source::Object { store: store.clone(), key: key.clone(), bytes: bytes.unwrap_or(0) }
            }
            (None, Some(_)) => Source::File(open()?),
            (None, None) if self.name == "-" => Source::Pipe(Pipe::new(io::stdin())),
            (None, None) => Source::Pipe(Pipe::new(open()?)),
        };
        Ok(Reader { name: self.name.clone(), source, position: 0 })
    }

    pub async fn read_all(&self, max_bytes: usize) -> Result<Vec<u8>> {
        let expected = self.bytes.unwrap_or(0).min(max_bytes as u64) as usize;
        let (mut reader, mut bytes) = (self.open()?, Vec::with_capacity(expected));
        reader.stop_spooling();
        while reader.read(&mut bytes, 8 << 20).await? != Some(0) {
            if bytes.len() > max_bytes {
                let limit = max_bytes >> 20;
                return Err(Error::Invalid(format!("{} is larger than {limit} MiB", self.name)));
            }
        }
        Ok(bytes)
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(if self.name == "-" { "standard input" } else { &self.name })
    }
}

/// What table readers skip too: `.crc` files, `_SUCCESS`, `.silt/`.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}

fn find_files(path: &Path, found: &mut Vec<Input>) -> Result<()> {
    let failed = |error: io::Error| Error::invalid(path.display(), error);
    let metadata = path.metadata().map_err(failed)?;
    if metadata.is_dir() {
        let children =
            path.read_dir().and_then(|children| children.collect::<io::Result<Vec<_>>>());
        let mut children = children.map_err(failed)?;
        children.retain(|child| !is_hidden(&child.file_name().to_string_lossy()));
        children.sort_by_key(std::fs::DirEntry::file_name);
        return children.iter().try_for_each(|child| find_files(&child.path(), found));
    }
    let is_file = metadata.is_file();
    let name = if is_file { path.canonicalize().map_err(failed)? } else { path.to_owned() };
    let name = name.into_os_string().into_string();
    let name = name.map_err(|_| Error::invalid(path.display(), "the name is not UTF-8"))?;
    found.push(Input { name, bytes: is_file.then_some(metadata.len()), object: None });
    Ok(())
}

async fn find_objects(url: &str, stores: &dyn Stores, found: &mut Vec<Input>) -> Result<()> {
    let object = |base: &str, store: &Arc<dyn Store>, key: String, bytes: u64| Input {
        name: format!("{base}/{key}"),
        bytes: Some(bytes),
        object: Some((store.clone(), key)),
    };
    if let Some((parent, key)) = url.rsplit_once('/').filter(|(parent, _)| !parent.ends_with('/')) {
        let store = stores.open(parent).await?;
        if let Some(single) = store.stat(key).await? {
            found.push(object(parent, &store, single.key, single.bytes));
            return Ok(());
        }
    }
    let (store, mut after) = (stores.open(url).await?, None);
    loop {
        let page = store.list("", after.as_deref()).await?;
        let Some(last) = page.last() else { return Ok(()) };
        after = Some(last.key.clone());
        let visible =
            page.into_iter().filter(|it| it.bytes > 0 && !it.key.split('/').any(is_hidden));
        found.extend(visible.map(|it| object(url, &store, it.key, it.bytes)));
    }
}

pub struct Reader {
    name: String,
    source: Source,
    position: u64,
}

enum Source {
    File(File),
    Object { store: Arc<dyn Store>, key: String, bytes: u64 },
    Pipe(Pipe),
}

impl Reader {
    /// Appends about `want` bytes and says how many: 0 at the end, `None` if a pipe is quiet.
    pub async fn read(&mut self, into: &mut Vec<u8>, want: usize) -> Result<Option<usize>> {
        let (start, before) = (self.position, into.len());
        let is_open = match &mut self.source {
            Source::File(file) => read_at(file, start, want, into).map(|()| false),
            Source::Pipe(pipe) => pipe.read(start, want, into).await,
            Source::Object { store, key, bytes } if start < *bytes => {
                into.extend_from_slice(
                    &store.read(key, start..(*bytes).min(start + want as u64)).await?,
                );
                Ok(false)
            }
            Source::Object { .. } => Ok(false),
        };
        let is_open = is_open.map_err(|error| Error::unavailable(&self.name, error))?;
        let count = into.len() - before;
        self.position += count as u64;
        Ok((count > 0 || !is_open).then_some(count))
    }

    /// Goes back to a place that has been read. A pipe allows it until `stop_spooling`.
    pub fn rewind_to(&mut self, position: u64) {
        self.position = position;
    }

    pub fn stop_spooling(&mut self) {
        if let Source::Pipe(pipe) = &mut self.source {
            pipe.is_spooling = false;
        }
    }
}

fn read_at(mut file: &File, start: u64, want: usize, into: &mut Vec<u8>) -> io::Result<()> {
    file.seek(SeekFrom::Start(start))?;
    file.take(want as u64).read_to_end(into).map(drop)
}

/// A stream that is read on a thread, so that waiting for it blocks nothing else.
struct Pipe {
    pieces: mpsc::Receiver<io::Result<Vec<u8>>>,
    /// What has been read while it may be wanted again.
    spool: Option<File>,
    spooled_bytes: u64,
    is_spooling: bool,
}

impl Pipe {
    fn new(mut stream: impl Read + Send + 'static) -> Self {
        let (sender, pieces) = mpsc::channel(64);
        std::thread::spawn(move || {
            let mut buffer = vec![0; PIPE_READ_BYTES];
            loop {
                let piece = match stream.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    outcome => outcome.map(|count| buffer[..count].to_vec()),
                };
                if sender.blocking_send(piece).is_err() {
                    return;
                }
            }
        });
        Self { pieces, spool: None, spooled_bytes: 0, is_spooling: true }
    }

    /// Says whether more may come.
    async fn read(&mut self, start: u64, want: usize, into: &mut Vec<u8>) -> io::Result<bool> {
        if let Some(spool) = self.spool.as_ref().filter(|_| start < self.spooled_bytes) {
            return read_at(spool, start, want, into).map(|()| true);
        }
        let (before, deadline) = (into.len(), Instant::now() + PIPE_PATIENCE);
        while into.len() - before < want {
            let Ok(piece) = timeout_at(deadline, self.pieces.recv()).await else { break };
            let Some(piece) = piece.transpose()? else { return Ok(false) };
            if self.is_spooling {
                let mut spool = self.spool.take().map_or_else(tempfile::tempfile, Ok)?;
                spool.seek(SeekFrom::End(0)).and_then(|_| spool.write_all(&piece))?;
                self.spooled_bytes += piece.len() as u64;
                self.spool = Some(spool);
            }
            into.extend_from_slice(&piece);
        }
        Ok(true)
    }
}
