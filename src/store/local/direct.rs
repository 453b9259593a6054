//! Moves a file's bytes past the page cache, where the file system allows it.
//!
//! Every write is synced at once and read back at most once, so caching it buys little, and takes
//! about as much processor time as parsing its records.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

/// Below this, a trip to the disk costs more than the cache does.
pub(super) const MIN_DIRECT_BYTES: usize = 128 << 10;
/// Direct transfers start and end on the device's blocks, in the file and in memory.
const BLOCK_BYTES: usize = 4 << 10;
const BUFFER_BYTES: usize = 2 << 20;

/// All writes share it, so that its memory is paid for once.
static BUFFER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Gives the position after the body.
pub(super) fn write_at(file: &File, mut position: u64, body: &[Bytes]) -> io::Result<u64> {
    let mut memory = BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    if memory.is_empty() {
        *memory = vec![0; BUFFER_BYTES + BLOCK_BYTES];
    }
    let padding = memory.as_ptr().align_offset(BLOCK_BYTES);
    let buffer = &mut memory[padding..][..BUFFER_BYTES];

    let mut flush = |bytes: &[u8]| -> io::Result<()> {
        let (blocks, rest) = bytes.split_at(bytes.len() / BLOCK_BYTES * BLOCK_BYTES);
        transfer(file, blocks.len(), || file.write_all_at(blocks, position))?;
        file.write_all_at(rest, position + blocks.len() as u64)?;
        position += bytes.len() as u64;
        Ok(())
    };
    let mut filled = 0;
    for mut chunk in body.iter().map(|chunk| &chunk[..]) {
        while let Some(piece) = chunk.split_off(..BUFFER_BYTES - filled) {
            buffer[std::mem::take(&mut filled)..].copy_from_slice(piece);
            flush(buffer)?;
        }
        buffer[filled..][..chunk.len()].copy_from_slice(chunk);
        filled += chunk.len();
    }
    flush(&buffer[..filled])?;
    Ok(position)
}

/// The memory that [`read_at`] needs for a range.
pub(super) fn room_for(range: &Range<u64>) -> Vec<u8> {
    vec![0; range.end.saturating_sub(range.start) as usize + 3 * BLOCK_BYTES]
}

/// Reads as much of the range as the file has.
pub(super) fn read_at(file: &File, range: Range<u64>, mut room: Vec<u8>) -> io::Result<Bytes> {
    let skipped = range.start as usize % BLOCK_BYTES;
    let wanted = skipped + range.end.saturating_sub(range.start) as usize;
    let padding = room.as_ptr().align_offset(BLOCK_BYTES);
    let blocks = &mut room[padding..][..wanted.next_multiple_of(BLOCK_BYTES)];
    let mut filled = 0;
    while filled < wanted {
        let position = range.start - skipped as u64 + filled as u64;
        match transfer(file, wanted - filled, || file.read_at(&mut blocks[filled..], position))? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(Bytes::from(room).slice(padding + skipped..padding + filled.clamp(skipped, wanted)))
}

/// A file system refuses direct transfers, or these bounds for them, as invalid.
fn transfer<T>(
    file: &File,
    bytes: usize,
    mut action: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    if bytes >= MIN_DIRECT_BYTES && set_direct(file, true).is_ok() {
        let outcome = action();
        set_direct(file, false)?;
        if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::InvalidInput) {
            return outcome;
        }
    }
    action()
}

#[cfg(target_os = "linux")]
fn set_direct(file: &File, is_on: bool) -> io::Result<()> {
    use rustix::fs::{OFlags, fcntl_setfl};

    Ok(fcntl_setfl(file, if is_on { OFlags::DIRECT } else { OFlags::empty() })?)
}

#[cfg(not(target_os = "linux"))]
fn set_direct(_file: &File, _is_on: bool) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_chunks_at_any_position_read_back_in_any_range() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0, BLOCK_BYTES, MIN_DIRECT_BYTES, BUFFER_BYTES, 2 * BUFFER_BYTES];
        let mut near_an_edge = || (edges[random.usize(..5)] + random.usize(..3)).saturating_sub(1);
        let pattern = Bytes::from_iter((0..=250).cycle().take(2 * BUFFER_BYTES + 1));
        for _ in 0..12 {
            let (file, mut expected) = (tempfile::tempfile().unwrap(), Vec::new());
            for _ in 0..2 {
                let body = [(); 3].map(|()| pattern.slice(..near_an_edge()));
                let end = write_at(&file, expected.len() as u64, &body).unwrap();
                expected.extend(body.concat());
                assert_eq!(end, expected.len() as u64);
            }
            for length in [expected.len() + 9, near_an_edge(), near_an_edge()] {
                let start = near_an_edge().min(expected.len());
                let range = start as u64..(start + length) as u64;
                let found = read_at(&file, range.clone(), room_for(&range)).unwrap();
                assert!(found == expected[start..expected.len().min(start + length)]);
            }
        }
    }
}
