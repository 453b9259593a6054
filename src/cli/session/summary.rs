//! What a run did, in words.

use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;

use crate::cli::output::{count, excerpt, plain, printable};
use crate::ingest::IngestReport;
use crate::rollover::RolloverReport;
use crate::target::Target;

#[derive(Default, Serialize)]
pub(super) struct Summary {
    #[serde(flatten)]
    pub ingested: IngestReport,
    #[serde(flatten)]
    pub rolled: RolloverReport,
}

impl Summary {
    pub fn describe(&self, is_published: bool, target: &Target) -> Vec<String> {
        let verb = if is_published { "written" } else { "staged" };
        let repeats = HumanCount(self.ingested.already_written);
        let records = self.describe_records(&format!("{verb}, {repeats} already written"));
        [records, self.describe_files(target)].concat()
    }

    /// For `--print`.
    pub fn describe_shown(&self) -> Vec<String> {
        self.describe_records("shown")
    }

    fn describe_records(&self, fate_of_rows: &str) -> Vec<String> {
        let (report, totals) = (&self.ingested, &self.ingested.totals);
        let (records, rows) = (count(report.delivered(), "record"), count(totals.rows, "row"));
        let mut lines = with_other_outcomes(format!("{records}: {rows} {fate_of_rows}"), report);
        if totals.default_partition_rows > 0 {
            let rows = count(totals.default_partition_rows, "row");
            lines.push(format!(
                "{rows} had a null or empty partition value, and went to the default partition"
            ));
        }
        lines
    }

    fn describe_files(&self, target: &Target) -> Vec<String> {
        let Self { ingested, rolled } = self;
        let (table, files) = (&target.rows.destination, count(rolled.files, "file"));
        let mut lines = vec![format!("{files}, {}, in {}", HumanBytes(rolled.bytes), plain(table))];
        let below =
            |url: &String| plain(url.strip_prefix(&format!("{table}/")).unwrap_or(url)).into();
        lines.extend(excerpt(rolled.first_files.iter().map(below), rolled.files));
        if rolled.dead_letter_files > 0 {
            lines.push(format!("Dead letters are in {}", plain(&target.dead_letters.destination)));
        }
        lines.extend((rolled.markers > 0).then(|| count(rolled.markers, "marker")));
        lines.extend(foreign_segments(rolled.foreign_segments));
        if ingested.already_written > 0 && ingested.totals.records == 0 && rolled.files == 0 {
            lines.push("To write this input again, use another --output or --state.".into());
        }
        lines
    }
}

/// Ends a line about rows with the records that gave none, and lists the first dead letters.
pub fn with_other_outcomes(rows: String, report: &IngestReport) -> Vec<String> {
    let IngestReport { totals, first_dead_letters, .. } = report;
    let mut parts = vec![rows, count(totals.dead_letters(), "dead letter")];
    parts.extend((totals.tombstones > 0).then(|| count(totals.tombstones, "tombstone")));
    parts
        .extend((totals.filtered > 0).then(|| format!("{} filtered", HumanCount(totals.filtered))));
    let reasons =
        first_dead_letters.iter().map(|it| printable(&format!("{}: {}", it.record, it.error)));
    [vec![parts.join(", ")], excerpt(reasons, totals.dead_letters())].concat()
}

pub fn foreign_segments(number: u64) -> Option<String> {
    let segments = count(number, "segment");
    (number > 0)
        .then(|| format!("Staging keeps {segments} of a ledger that is gone: see docs/runbook.md"))
}
