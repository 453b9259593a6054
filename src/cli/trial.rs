//! Puts records through a job without writing, and says what would become of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::output::{count, printable};
use super::session::summary::with_other_outcomes;
use crate::error::Result;
use crate::expr::Program;
use crate::ingest::{IngestReport, Router};
use crate::job::Job;
use crate::source::LaneBatch;
use crate::state::LayoutId;
use crate::target::Target;
use crate::time::civil::{DAY_SECONDS, Date};
use crate::time::{Parsed, Part, text};

/// Past this a folder is in the far future. Zones and slow clocks stay well within it.
const FAR_AHEAD_DAYS: i64 = 366;

pub struct Trial {
    router: Router,
    program: Program,
    rows: LayoutId,
    now_ms: i64,
    records: IngestReport,
    folders: BTreeMap<Arc<str>, u64>,
}

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub records: IngestReport,
    /// The rows of each.
    pub folders: BTreeMap<Arc<str>, u64>,
    pub warnings: Vec<String>,
}

impl Trial {
    pub fn new(job: &Job, target: &Target) -> Result<Self> {
        Ok(Self {
            router: Router::new(job, target)?,
            program: job.program.clone(),
            rows: target.rows.id()?,
            now_ms: chrono::Utc::now().timestamp_millis(),
            records: IngestReport::default(),
            folders: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, lane: &LaneBatch<'_>) -> Result<()> {
        let everything = 0..lane.records.len();
        let routed = self.router.route(lane, &[everything], self.now_ms)?;
        for (folder, staged) in routed.slices.iter().filter(|(it, _)| it.layout == self.rows) {
            *self.folders.entry(folder.path.clone()).or_default() += staged.rows;
        }
        self.records.add_routed(&routed.totals, routed.rejections);
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        let today = self.now_ms / 1000 / DAY_SECONDS;
        let in_1970 = self.point_out(
            |day| matches!(Date::from_days(day).year, 1969 | 1970),
            "in or just before 1970",
            "The time may be 0, or an epoch in a coarser unit than the job says: \
             TO_TIMESTAMP_LTZ(x, 0) reads seconds",
        );
        let far_ahead = self.point_out(
            |day| day > today + FAR_AHEAD_DAYS,
            "in the far future",
            "The time may be a stand-in for none, or an epoch in a finer unit than the job says: \
             TO_TIMESTAMP_LTZ(x, 3) reads milliseconds",
        );
        let default_rows = self.records.totals.default_partition_rows;
        let in_default = (default_rows > 0).then(|| {
            format!(
                "{} would land in {}: the time, or another folder's value, is missing or empty.",
                count(default_rows, "row"),
                self.program.path_style().default_name,
            )
        });
        let warnings = [in_1970, far_ahead, in_default].into_iter().flatten().collect();
        Outcome { records: self.records, folders: self.folders, warnings }
    }

    fn point_out(&self, is_odd: impl Fn(i64) -> bool, when: &str, why: &str) -> Option<String> {
        let odd: Vec<_> = self
            .folders
            .iter()
            .filter(|(path, _)| self.day_of(path).is_some_and(&is_odd))
            .collect();
        let rows = count(odd.iter().map(|(_, rows)| **rows).sum(), "row");
        let example = printable(odd.first()?.0);
        Some(format!("{rows} would land {when}, as in {example}/. {why}."))
    }

    /// The day that a folder shows, counted from 1970.
    fn day_of(&self, path: &str) -> Option<i64> {
        let (values, mut parsed) = (self.program.path_style().values(path)?, Parsed::default());
        for (value, pattern) in values.iter().zip(self.program.level_patterns()) {
            if let Some(pattern) = pattern {
                pattern.read(value.as_bytes(), &mut parsed);
            }
        }
        match parsed.get(Part::Year) {
            Some(_) => Some(parsed.resolve()?.seconds.div_euclid(DAY_SECONDS)),
            // A date that the job cuts out of text, or copies.
            None => values
                .iter()
                .find_map(|it| text::parse_date(it.as_bytes().get(..10)?))
                .map(i64::from),
        }
    }
}

impl Outcome {
    /// The counts, and the first dead letters.
    pub fn describe(&self) -> Vec<String> {
        let totals = &self.records.totals;
        let (records, rows) = (count(totals.records, "record"), count(totals.rows, "row"));
        let folders = count(self.folders.len() as u64, "folder");
        with_other_outcomes(format!("{records} would give {rows} in {folders}"), &self.records)
    }

    pub fn describe_warnings(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|warning| format!("warning: {warning}"))
    }
}
