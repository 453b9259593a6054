//! What a seed decides before the run: sizes, jobs, and which faults occur at all. A run with
//! few kinds of fault goes deeper into each than a run with all of them.

use std::sync::Arc;

use fastrand::Rng;

use super::wire::Contracts;
use crate::context::Tuning;
use crate::job::Job;
use crate::store::Multipart;
use crate::target::Target;

pub const MINUTE_MS: i64 = 60_000;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const LATENESS_MS: i64 = 5 * MINUTE_MS;
pub const ROLLOVER_INTERVAL_MS: i64 = 5 * MINUTE_MS;
pub const TOPIC: &str = "topic";
/// No file ever fills up.
pub const HUGE_FILE_BYTES: u64 = 1 << 20;

/// The sink's format, and a statement that goes with it.
const FORMATS: [(&str, &str); 6] = [
    ("json", ""),
    ("json", ""),
    ("csv", ""),
    ("json", "SET 'silt.compression' = 'gzip';"),
    ("avro", ""),
    ("parquet", ""),
];

pub struct Scenario {
    pub contracts: Contracts,
    pub tuning: Tuning,
    pub partitions: usize,
    /// How many ingests may run at once.
    pub pollers: usize,
    pub file_bytes: u64,
    pub has_markers: bool,
    /// The first is deployed at the start.
    pub jobs: Vec<Deployed>,
    pub faults: Faults,
    pub steps: usize,
}

#[derive(Clone)]
pub struct Deployed {
    pub job: Arc<Job>,
    pub target: Target,
}

/// Chances for each request or step.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub crash: f32,
    pub throttle: f32,
    pub lost_reply: f32,
    pub late_write: f32,
    pub repeated_write: f32,
    pub transaction_conflict: f32,
    pub pause: f32,
    pub race: f32,
    pub outside_abort: f32,
    pub recreated_topic: f32,
    /// For each delivery.
    pub out_of_order: f32,
    /// For each process.
    pub clock_jump: f32,
    /// For each hand-over.
    pub lost_or_repeated_hand_over: f32,
}

impl Scenario {
    pub fn new(rng: &mut Rng) -> Self {
        let mut pick = |choices: &[usize]| choices[rng.usize(..choices.len())];
        let (part_bytes, shared) = (pick(&[40, 80, 200]) as u64, pick(&[1, 1, 1, 1, 0]) == 1);
        let multipart = Multipart { part_bytes, shared, concurrency: if shared { 2 } else { 1 } };
        let tuning = Tuning {
            concurrency: pick(&[2, 4]),
            inline_index_bytes: pick(&[0, 60, 700, 700]),
            head_ranges: pick(&[2, 8]),
            page_items: pick(&[2, 5, 1000, 1000]),
            window_slices: pick(&[3, 10, 1000, 1000]),
            wave_bytes: part_bytes * 8,
            plan_bytes: pick(&[300, 1000, 10_000]),
            rollover_part_bytes: part_bytes * pick(&[1, 3]) as u64,
            rollover_bytes_per_ms: pick(&[2, 1000]) as u64,
            ..Tuning::default()
        };
        let contracts = Contracts {
            multipart,
            item_bytes: 2 * tuning.plan_bytes.max(1000),
            keys_per_request: pick(&[1, 3, 100]),
        };
        let (partitions, has_markers) = (pick(&[1, 2, 2, 3]), pick(&[0, 1]) == 1);
        let file_bytes = pick(&[200, 600, HUGE_FILE_BYTES as usize]) as u64;
        let mut jobs = Vec::new();
        for _ in 0..pick(&[1, 1, 3]) {
            let format = FORMATS[pick(&[0, 1, 2, 3, 4, 5])];
            let sql = job_sql(format, pick(&[1, 1, 1, 2]), partitions, file_bytes, has_markers);
            let job = Job::parse(&sql, &|name| Err(name.to_owned())).unwrap();
            jobs.push(Deployed { target: Target::of(&job, None).unwrap(), job: Arc::new(job) });
        }
        let (pollers, steps, faults) = (pick(&[1, 2, 3]), pick(&[150, 400, 800]), Faults::new(rng));
        Self {
            contracts,
            tuning,
            partitions,
            pollers,
            file_bytes,
            has_markers,
            jobs,
            faults,
            steps,
        }
    }
}

impl Faults {
    fn new(rng: &mut Rng) -> Self {
        let mut maybe = |most: f32| if rng.bool() { most * rng.f32() } else { 0.0 };
        Self {
            crash: maybe(0.03),
            throttle: maybe(0.06),
            lost_reply: maybe(0.1),
            late_write: maybe(0.1),
            repeated_write: maybe(0.1),
            transaction_conflict: maybe(0.1),
            pause: maybe(0.1),
            race: maybe(0.6),
            outside_abort: maybe(0.02),
            recreated_topic: maybe(0.003),
            out_of_order: maybe(0.6),
            clock_jump: maybe(0.5),
            lost_or_repeated_hand_over: maybe(0.8),
        }
    }
}

fn job_sql(
    (format, statement): (&str, &str),
    table: usize,
    partitions: usize,
    file_bytes: u64,
    has_markers: bool,
) -> String {
    let markers = "'sink.partition-commit.policy.kind' = 'success-file',
        'sink.partition-commit.trigger' = 'partition-time',
        'sink.partition-commit.delay' = '1 h',
        'partition.time-extractor.timestamp-pattern' = '$dt $hr:00:00',";
    let markers = if has_markers { markers } else { "" };
    format!(
        "{statement}
        SET 'silt.source-partitions' = '{partitions}';
        CREATE TABLE source (
            id BIGINT, note STRING, kept BOOLEAN, made TIMESTAMP(3),
            WATERMARK FOR made AS made - INTERVAL '5' MINUTE
        ) WITH ('connector' = 'kafka', 'topic' = '{TOPIC}', 'format' = 'json',
            'properties.bootstrap.servers' = '127.0.0.1:9');
        CREATE TABLE sink (id BIGINT, note STRING, dt STRING, hr STRING) PARTITIONED BY (dt, hr)
        WITH ({markers} 'connector' = 'filesystem', 'path' = 's3://lake/table-{table}',
            'format' = '{format}', 'sink.rolling-policy.file-size' = '{file_bytes}b',
            'sink.rolling-policy.rollover-interval' = '5 min');
        INSERT INTO sink
        SELECT id, note, DATE_FORMAT(made, 'yyyy-MM-dd'), DATE_FORMAT(made, 'HH')
        FROM source WHERE kept;"
    )
}
