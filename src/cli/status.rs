//! `silt status`.

use std::process::ExitCode;

use indicatif::{HumanBytes, HumanCount};

use super::output::{Output, count, excerpt, plain};
use super::place::Place;
use super::session::summary::foreign_segments;
use crate::error::Result;
use crate::inspect::{self, Status};
use crate::rollover::Evidence;

const EXAMPLES: &str = "\
Give the --output and --state that the job ran with. A lane is one Kafka partition or one input file.

Examples:
  silt status job.sql
  silt status job.sql --stack orders";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    place: Place,
}

pub async fn run(Arguments { mut place }: Arguments, output: Output) -> Result<ExitCode> {
    let setup = place.load().await?;
    let context = place.open_existing(&setup).await?;
    let function = place.ingest_function.as_deref().filter(|_| setup.job.sink.markers.is_some());
    let evidence = Evidence::from_metric(&setup.aws, function, context.host.now_ms()).await;
    output.show(&inspect::status(&context, &setup.job, &evidence).await?, describe)?;
    Ok(ExitCode::SUCCESS)
}

fn describe(status: &Status) -> Vec<String> {
    let mut lines = describe_lanes(status);
    lines.extend(section("unpublished folder", &status.pending, |it| {
        let (rows, bytes) = (count(it.rows, "row"), HumanBytes(it.bytes));
        format!("{}: {rows}, {bytes}, {} s old; {}", plain(&it.folder), it.age_seconds, it.why)
    }));
    lines.extend(section("open upload", &status.open_uploads, |it| {
        format!("{} since {}", plain(&it.file), or_dash(&it.started))
    }));
    lines.extend(section("waiting marker", &status.waiting_markers, |it| {
        format!("{}: {}", plain(&it.folder), it.why)
    }));
    lines.extend(describe_dead_letters(status));
    lines.extend(foreign_segments(status.foreign_segments).map(|line| format!("\n{line}")));
    if status.pending.is_empty() && !status.lanes.is_empty() {
        lines.push("\nEverything that is committed is published.".into());
    }
    lines
}

fn section<T>(noun: &str, items: &[T], line: impl Fn(&T) -> String) -> Vec<String> {
    let total = items.len() as u64;
    let heading = (total > 0).then(|| format!("\n{}:", count(total, noun)));
    heading.into_iter().chain(excerpt(items.iter().map(line), total)).collect()
}

fn describe_dead_letters(status: &Status) -> Vec<String> {
    let Status { dead_letters_by_reason: reasons, dead_letters_left: left, .. } = status;
    let total = reasons.values().sum();
    let mut lines =
        Vec::from_iter((total > 0).then(|| format!("\n{}:", count(total, "dead letter"))));
    let name = |reason| serde_json::json!(reason).as_str().unwrap_or_default().to_owned();
    lines.extend(reasons.iter().map(|(reason, number)| format!("  {}: {number}", name(reason))));
    lines.extend((*left < total).then(|| format!("  Left to redrive: {}", HumanCount(*left))));
    lines
}

fn describe_lanes(status: &Status) -> Vec<String> {
    let Some(width) = status.lanes.iter().map(|it| it.lane.chars().count().max(4)).max() else {
        return vec!["The ledger has no record of this job. If it has run, check --output.".into()];
    };
    let row = |lane: &str, offset: &str, watermark: &str, commit: &str| {
        format!("{lane:width$}  {offset:>12}  {watermark:20}  {commit}")
    };
    let rows = status.lanes.iter().map(|it| {
        let offset = it.offset.map(|offset| offset.to_string());
        row(&it.lane, or_dash(&offset), or_dash(&it.watermark), or_dash(&it.last_commit))
    });
    [row("LANE", "OFFSET", "WATERMARK", "LAST COMMIT")].into_iter().chain(rows).collect()
}

fn or_dash(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or("-")
}
