//! Streams slices into a store as one object, in bounded memory.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::{ptr, slice};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::Pass;
use crate::error::{Error, Result};
use crate::format::file_writer;
use crate::state::{AHEAD_PART_NUMBERS, Digest, Layout, Part, Pending};
use crate::store::{Store, Upload};

/// The bytes that one writer makes of these slices, added to `digest` as they go. No slices make
/// none.
pub(super) fn encode<'a>(
    pass: &'a Pass<'_>,
    layout: &'a Layout,
    slices: &'a [Pending],
    digest: &'a Cell<Digest>,
) -> impl Stream<Item = Result<Bytes>> {
    let writer = (!slices.is_empty()).then(|| file_writer(&layout.format, &layout.columns));
    let staged = pass.state.read_slices(slices, |slice| pass.held(slice)).zip(stream::iter(slices));
    stream::try_unfold((Box::pin(staged), writer), move |(mut staged, writer)| async move {
        let Some(mut writer) = writer.transpose()? else { return Ok::<_, Error>(None) };
        let mut out = Vec::new();
        let (writer, checked) = match staged.next().await {
            Some((rows, Pending { extent, .. })) => {
                let rows = rows?;
                writer.write(rows.clone(), &mut out)?;
                (Some(Ok(writer)), Some((rows.bytes, extent.digest())))
            }
            None => writer.finish(&mut out).map(|()| (None, None))?,
        };
        for chunk in &out {
            // A slice that goes into the file as it is has just been checked against its digest.
            let known = checked.as_ref().filter(|(bytes, _)| ptr::eq(&bytes[..], &chunk[..]));
            let own = known.map_or_else(|| Digest::of(slice::from_ref(chunk)), |(_, it)| *it);
            digest.set(digest.get().then(own));
        }
        Ok(Some((stream::iter(out).map(Ok), (staged, writer))))
    })
    .try_flatten()
}

/// Writes a new object: with one request if it fits a part, and otherwise in a fresh upload.
pub(super) async fn create(
    store: &dyn Store,
    key: &str,
    chunks: impl Stream<Item = Result<Bytes>>,
    part_bytes: u64,
) -> Result<()> {
    let mut bodies = pin!(cut(Box::pin(chunks), part_bytes));
    let first = bodies.try_next().await?.unwrap_or_default();
    if first.iter().map(Bytes::len).sum::<usize>() < part_bytes as usize {
        return store.create(key, first).await;
    }
    let upload = store.start_upload(key).await?;
    let sent = complete(store, &upload, &[], stream::iter([Ok(first)]).chain(bodies), 1).await;
    if sent.is_err() {
        // If this fails too, the sweep aborts it.
        store.abort(&upload).await.ok();
    }
    sent
}

/// Adds the tail to the parts that ingest uploaded.
pub(super) async fn finish(
    store: &dyn Store,
    upload: &Upload,
    ahead: &[Part],
    tail: impl Stream<Item = Result<Bytes>>,
    part_bytes: u64,
) -> Result<()> {
    complete(store, upload, ahead, cut(Box::pin(tail), part_bytes), AHEAD_PART_NUMBERS + 1).await
}

async fn complete(
    store: &dyn Store,
    upload: &Upload,
    ahead: &[Part],
    bodies: impl Stream<Item = Result<Vec<Bytes>>>,
    first_number: u16,
) -> Result<()> {
    let mut parts: Vec<(u16, String)> =
        ahead.iter().map(|it| (it.number, it.etag.clone())).collect();
    let sent: Vec<(u16, String)> = bodies
        .zip(stream::iter(first_number..))
        .map(|(body, number)| async move {
            Ok::<_, Error>((number, store.upload_part(upload, number, body?).await?))
        })
        .buffered(store.multipart().concurrency)
        .try_collect()
        .await?;
    parts.extend(sent);
    store.complete(upload, &parts).await
}

/// Regroups chunks into bodies of exactly `part_bytes`, but for the last.
fn cut<S: Stream<Item = Result<Bytes>>>(
    chunks: Pin<Box<S>>,
    part_bytes: u64,
) -> impl Stream<Item = Result<Vec<Bytes>>> {
    stream::try_unfold((chunks.fuse(), Bytes::new()), move |(mut chunks, mut rest)| async move {
        let (mut body, mut room) = (Vec::new(), part_bytes as usize);
        while room > 0 {
            if rest.is_empty() {
                let Some(next) = chunks.try_next().await? else { break };
                rest = next;
                continue;
            }
            let piece = rest.split_to(room.min(rest.len()));
            room -= piece.len();
            body.push(piece);
        }
        Ok((!body.is_empty()).then_some((body, (chunks, rest))))
    })
}
