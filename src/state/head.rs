//! Lanes and their heads. A head is never deleted: its version is what fences stale writers.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Coverage, LaneId, LayoutId, SegmentId, State, codec};
use crate::data::Reason;
use crate::error::{Error, Result};
use crate::ledger::{Expect, Key, MAX_WRITES, Write};

/// A folder's item has a mark for each lane, and must stay below the limit on an item.
pub const MAX_LANES: usize = 10_000;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lane {
    Kafka {
        topic: String,
        partition: i32,
        /// `silt.source-epoch`.
        epoch: String,
    },
    /// Editing a file makes a new edition, which is new input.
    File { path: String, first_line_hash: u64, edition: u32 },
    /// A folder of dead letters that are put through the job again.
    Redrive { layout: LayoutId },
}

impl Lane {
    pub fn id(&self) -> LaneId {
        let name = match self {
            Self::Kafka { topic, partition, epoch } => format!("k\0{topic}\0{partition}\0{epoch}"),
            Self::File { path, first_line_hash, edition } => {
                format!("f\0{path}\0{first_line_hash}\0{edition}")
            }
            Self::Redrive { layout } => format!("r\0{layout}"),
        };
        LaneId(xxh3_64(name.as_bytes()))
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kafka { topic, partition, epoch } => {
                write!(out, "{}-{partition}", topic.escape_debug())?;
                if epoch.is_empty() { Ok(()) } else { write!(out, " (epoch {epoch})") }
            }
            Self::File { path, edition, .. } => {
                let name = if path == "-" { "standard input" } else { path };
                write!(out, "{}", name.escape_debug())?;
                if *edition == 0 { Ok(()) } else { write!(out, " (edit {edition})") }
            }
            Self::Redrive { .. } => write!(out, "redrive"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// The item's version.
    #[serde(skip)]
    pub version: u64,
    pub lane: Lane,
    /// The number of the last entry.
    pub seq: u64,
    /// A logical clock. The lanes of a segment share one stamp, above all their earlier ones, so
    /// that sorting slices by it keeps each lane's order and brings a segment's slices together.
    pub stamp: u64,
    /// The attempt that committed last, by which a writer recognises its own lost reply.
    pub last_attempt: SegmentId,
    pub committed_ms: Option<i64>,
    pub coverage: Coverage,
    pub watermark_ms: Option<i64>,
    /// When the watermark last rose. A lane that only sends records without one is idle.
    pub advanced_ms: Option<i64>,
    pub totals: Totals,
    /// For the lane's busiest folders.
    pub unparted: Vec<Unparted>,
    pub read_mark: Option<ReadMark>,
}

/// Roughly how many bytes a folder has had since its last part. Only a hint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unparted {
    /// The low half of the folder's key.
    pub folder: u64,
    pub bytes: u64,
}

/// How far an input file has been committed, and a hash of all its bytes up to there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadMark {
    pub bytes: u64,
    pub lines: u64,
    pub hash: u128,
}

/// What became of committed records.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub records: u64,
    /// Usually one for each good record, but an array or several objects give more.
    pub rows: u64,
    pub default_partition_rows: u64,
    pub tombstones: u64,
    /// Records that gave no row, by WHERE or by being an empty array.
    pub filtered: u64,
    pub dead_letters_by_reason: BTreeMap<Reason, u64>,
}

impl Totals {
    pub fn dead_letters(&self) -> u64 {
        self.dead_letters_by_reason.values().sum()
    }

    /// Rows and dead letters: all that goes into files.
    pub fn staged_rows(&self) -> u64 {
        self.rows + self.dead_letters()
    }

    pub fn add(&mut self, other: &Self) {
        self.records += other.records;
        self.rows += other.rows;
        self.default_partition_rows += other.default_partition_rows;
        self.tombstones += other.tombstones;
        self.filtered += other.filtered;
        for (reason, count) in &other.dead_letters_by_reason {
            *self.dead_letters_by_reason.entry(*reason).or_default() += count;
        }
    }

    pub fn of(heads: &[Head]) -> Self {
        let mut sum = Self::default();
        heads.iter().for_each(|head| sum.add(&head.totals));
        sum
    }
}

impl Head {
    pub fn new(lane: Lane) -> Self {
        Self {
            version: 1,
            lane,
            seq: 0,
            stamp: 0,
            last_attempt: SegmentId::default(),
            committed_ms: None,
            coverage: Coverage::default(),
            watermark_ms: None,
            advanced_ms: None,
            totals: Totals::default(),
            unparted: Vec::new(),
            read_mark: None,
        }
    }
}

impl State<'_> {
    fn head_key(&self, lane: LaneId) -> Key {
        self.lane_key(lane, "head")
    }

    pub async fn heads(&self, lanes: &[LaneId]) -> Result<Vec<Option<Head>>> {
        let keys: Vec<Key> = lanes.iter().map(|lane| self.head_key(*lane)).collect();
        let stored = self.read::<Head>(&keys).await?;
        Ok(stored
            .into_iter()
            .map(|it| it.map(|(version, head)| Head { version, ..head }))
            .collect())
    }

    pub async fn all_heads(&self) -> Result<Vec<Head>> {
        let listed = self.all(&self.partition("lanes"), "").await?;
        let lanes: Vec<LaneId> = listed.iter().map(codec::decode_item).collect::<Result<_>>()?;
        let heads = self.heads(&lanes).await?.into_iter().zip(lanes).map(|(head, lane)| {
            head.ok_or_else(|| Error::Missing(format!("the head of lane {lane} is gone")))
        });
        let mut heads = heads.collect::<Result<Vec<_>>>()?;
        heads.sort_by(|left, right| left.lane.cmp(&right.lane));
        Ok(heads)
    }

    /// Creates heads and lists their lanes. `Conflict` if one exists or the table was replaced.
    pub async fn create_heads(&self, heads: &[Head]) -> Result<()> {
        for group in heads.chunks((MAX_WRITES - 1) / 2) {
            let mut writes = vec![self.check_root()];
            for head in group {
                let lane = head.lane.id();
                let listing = Key { pk: self.partition("lanes"), sk: lane.to_string() };
                writes.push(Write::Put(codec::item(listing, 1, &lane)?, Expect::Anything));
                let item = codec::item(self.head_key(lane), head.version, head)?;
                writes.push(Write::Put(item, Expect::Absent));
            }
            self.context.ledger.write(&writes).await?;
        }
        Ok(())
    }

    /// Stores `head` as the next version, on condition that `head.version` is still the latest.
    pub fn advance_head(&self, head: &Head) -> Result<Write> {
        let item = codec::item(self.head_key(head.lane.id()), head.version + 1, head)?;
        Ok(Write::Put(item, Expect::Version(head.version)))
    }
}
