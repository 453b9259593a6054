//! The bytes of a segment: slices, each lane's index, a manifest, and a trailer that locates it.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Digest, Lane, LedgerId, Slice, codec};
use crate::error::{Error, Result};

const MAGIC: &[u8; 4] = b"silt";
/// The manifest's length and checksum, then the magic.
pub(super) const TRAILER_BYTES: usize = 12;

/// A stretch of a segment, with its CRC-32.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub offset: u64,
    pub bytes: u64,
    pub crc: u32,
}

impl Extent {
    pub fn end(&self) -> u64 {
        self.offset + self.bytes
    }

    pub fn digest(&self) -> Digest {
        Digest { bytes: self.bytes, crc: self.crc }
    }
}

/// Describes a segment without the ledger, for the sweep and for recovery from a lost table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub ledger: LedgerId,
    /// As JSON.
    pub layouts: Vec<String>,
    pub lanes: Vec<StagedLane>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StagedLane {
    pub lane: Lane,
    /// The head's version when this was staged: once that has moved, it cannot be committed.
    pub head_version: u64,
    /// The entry that names this segment if it was committed.
    pub seq: u64,
    pub index: Extent,
}

#[derive(Default)]
pub struct SegmentBuilder {
    chunks: Vec<Bytes>,
    bytes: u64,
}

impl SegmentBuilder {
    pub fn append(&mut self, chunk: Bytes) -> Extent {
        let crc = crc32fast::hash(&chunk);
        let extent = Extent { offset: self.bytes, bytes: chunk.len() as u64, crc };
        self.bytes = extent.end();
        self.chunks.push(chunk);
        extent
    }

    pub fn append_index(&mut self, slices: &[Slice]) -> Result<Extent> {
        Ok(self.append(codec::encode(slices)?.into()))
    }

    pub fn finish(mut self, manifest: &Manifest) -> Result<Vec<Bytes>> {
        let extent = self.append(codec::encode(manifest)?.into());
        let trailer = [(extent.bytes as u32).to_le_bytes(), extent.crc.to_le_bytes(), *MAGIC];
        self.chunks.push(trailer.concat().into());
        Ok(self.chunks)
    }
}

/// Finds the manifest from the last bytes of a segment.
pub(super) fn locate_manifest(tail: &[u8], segment_bytes: u64, key: &str) -> Result<Extent> {
    let locate = || {
        let trailer = tail.last_chunk::<TRAILER_BYTES>()?;
        let &[length, crc, magic] = trailer.as_chunks::<4>().0 else { return None };
        let bytes = u64::from(u32::from_le_bytes(length));
        let offset = segment_bytes.checked_sub(bytes + TRAILER_BYTES as u64)?;
        (magic == *MAGIC && bytes > 0).then_some(Extent {
            offset,
            bytes,
            crc: u32::from_le_bytes(crc),
        })
    };
    locate().ok_or_else(|| Error::Invalid(format!("segment {key} is damaged: it has no trailer")))
}
