//! Everything outside the process that ingest and rollover use. It is all passed in, so that a
//! simulation can replace it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::ledger::Ledger;
use crate::state::Staging;
use crate::store::Stores;

pub struct Context {
    pub ledger: Arc<dyn Ledger>,
    pub staging: Staging,
    pub stores: Arc<dyn Stores>,
    pub host: Arc<dyn Host>,
    pub tuning: Tuning,
}

/// Time and ids. Time decides when work is done, never whether it is safe.
#[async_trait]
pub trait Host: Send + Sync {
    fn now_ms(&self) -> i64;
    fn random(&self) -> u128;
    async fn pause(&self, duration: Duration);
}

pub struct SystemHost;

#[async_trait]
impl Host for SystemHost {
    fn now_ms(&self) -> i64 {
        chrono::Utc::now().timestamp_millis()
    }

    fn random(&self) -> u128 {
        // From the kernel: functions cloned from one snapshot would share any state of our own.
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        // A UUID's fixed bits are spread out, so that any part of the result is random.
        xxhash_rust::xxh3::xxh3_128_with_seed(&high.to_le_bytes(), low)
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

/// Sizes that bound memory and items. The simulation shrinks them to reach every path.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// Requests in flight for one step.
    pub concurrency: usize,
    /// An entry with a longer index leaves it in the segment, and a longer list of parts is set
    /// aside, since DynamoDB bills by the KB.
    pub inline_index_bytes: usize,
    /// A head with more ranges packs the older ones away.
    pub head_ranges: usize,
    /// Items asked for in one query.
    pub page_items: usize,
    /// Slices that the rollover holds in memory at a time.
    pub window_slices: usize,
    /// Slices of small folders that the rollover reads together.
    pub wave_bytes: u64,
    /// Slices on their way from staging into one file.
    pub read_ahead_bytes: u64,
    /// For all the files that the rollover is writing at one time. A larger one is written alone.
    pub writing_mib: u32,
    /// A plan stops growing here, well inside the limit on an item.
    pub plan_bytes: usize,
    /// The rollover's parts, where the store lets it choose.
    pub rollover_part_bytes: u64,
    /// What one rollover is expected to read, re-encode and write in a millisecond.
    pub rollover_bytes_per_ms: u64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            concurrency: 16,
            inline_index_bytes: 700,
            head_ranges: 8,
            page_items: 1000,
            window_slices: 200_000,
            wave_bytes: 32 << 20,
            read_ahead_bytes: 12 << 20,
            writing_mib: 160,
            plan_bytes: 200 << 10,
            rollover_part_bytes: 8 << 20,
            rollover_bytes_per_ms: 30_000,
        }
    }
}

impl Tuning {
    /// With no network to wait for, holding more at a time would only take more memory.
    pub fn for_local_files() -> Self {
        Self { read_ahead_bytes: 8 << 20, writing_mib: 32, ..Self::default() }
    }
}
