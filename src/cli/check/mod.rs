//! `silt check`.

mod dropped;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use dropped::{Dropped, Prober};
use serde::Serialize;

use super::feed::{InputArguments, Inputs};
use super::output::{Output, count, excerpt, names, note, plain, printable};
use super::print::Printer;
use super::trial::{Outcome, Trial};
use crate::error::Result;
use crate::setup::Setup;
use crate::source::LaneBatch;

const ROWS_SHOWN: usize = 5;
const ROW_BYTES_SHOWN: usize = 300;

const EXAMPLES: &str = "\
Nothing is written, and neither Kafka nor the sink is contacted. The exit code is 1 if the job is \
not valid or would reject every record.

Examples:
  silt check job.sql
  silt check job.sql --lines sample.jsonl";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The job's SQL file
    job: PathBuf,
    #[command(flatten)]
    input: InputArguments,
    /// Check with this in place of the sink's path
    #[arg(long, value_name = "URL", env = "SILT_OUTPUT")]
    output: Option<String>,
}

#[derive(Serialize)]
struct Report {
    /// Empty for a `topic-pattern`.
    topics: Vec<String>,
    path: String,
    /// With `…` for what varies.
    files: String,
    dead_letter_path: String,
    #[serde(flatten)]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    first_rows: Vec<ShownRow>,
    #[serde(flatten)]
    dropped: Dropped,
}

#[derive(Serialize)]
struct ShownRow {
    folder: String,
    row: String,
}

pub async fn run(arguments: Arguments, output: Output) -> Result<ExitCode> {
    let setup =
        Setup::load(&arguments.job, arguments.output.as_deref(), Default::default()).await?;
    let mut report = Report::of_job(&setup);
    if !arguments.input.is_empty() {
        report.add_sample(&setup, &arguments.input.find(&setup).await?).await?;
    }
    output.show(&report, Report::describe)?;
    if report.outcome.is_some_and(|outcome| outcome.records.rejected_everything()) {
        note("error: every record would be rejected");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

impl Report {
    fn of_job(Setup { job, target, .. }: &Setup) -> Self {
        let style = job.program.path_style();
        let levels = style.names.iter().zip(job.program.level_patterns()).map(|(name, pattern)| {
            let value = pattern.as_ref().map_or("…", |pattern| pattern.text());
            if style.hive { format!("{name}={value}/") } else { format!("{value}/") }
        });
        Self {
            topics: job.source.topics.clone(),
            path: target.rows.destination.clone(),
            files: format!("{}part-….{}", levels.collect::<String>(), job.sink.extension),
            dead_letter_path: target.dead_letters.destination.clone(),
            outcome: None,
            first_rows: Vec::new(),
            dropped: Dropped::by_declaration(job),
        }
    }

    async fn add_sample(&mut self, setup: &Setup, inputs: &Inputs) -> Result<()> {
        let mut trial = Trial::new(&setup.job, &setup.target)?;
        let mut prober = Prober::new(&setup.job, &setup.target)?;
        // Some rows, such as a MAP with numbers for keys, have no form as text.
        let mut printer = Printer::new(setup).ok();
        let look = |lane: &LaneBatch<'_>| {
            trial.add(lane)?;
            if let Some(prober) = &mut prober {
                prober.add(lane)?;
            }
            if let Some(printer) = printer.as_mut().filter(|_| self.first_rows.len() < ROWS_SHOWN) {
                printer.rows(lane, |folder, row| {
                    if self.first_rows.len() < ROWS_SHOWN {
                        let row = String::from_utf8_lossy(row).into();
                        self.first_rows.push(ShownRow { folder: folder.into(), row });
                    }
                })?;
            }
            Ok(ControlFlow::Continue(()))
        };
        inputs.scan(setup.job.source.topics.first().map_or("", String::as_str), look).await?;
        if let Some(dropped) = prober.and_then(Prober::finish) {
            self.dropped = dropped;
        }
        self.outcome = Some(trial.finish());
        Ok(())
    }

    fn describe(&self) -> Vec<String> {
        let topics = match &self.topics[..] {
            [] => "the topics that match its pattern".into(),
            topics => topics.join(", "),
        };
        let mut lines = vec![
            "The job is valid.".into(),
            format!("  Reads         {topics}"),
            format!("  Writes        {}/{}", plain(&self.path), self.files),
            format!("  Dead letters  {}/", plain(&self.dead_letter_path)),
            String::new(),
        ];
        match &self.outcome {
            Some(outcome) => lines.extend(self.describe_sample(outcome)),
            None => lines.push("Give --lines or --events to see what it does with records.".into()),
        }
        let mut findings = Vec::from_iter(self.outcome.iter().flat_map(Outcome::describe_warnings));
        let Dropped { dropped_fields, folder_only_fields, has_unchecked_fields } = &self.dropped;
        if !dropped_fields.is_empty() {
            let fields = count(dropped_fields.len() as u64, "field");
            findings.push(format!("warning: The job drops {fields}: {}.", names(dropped_fields)));
        }
        if !folder_only_fields.is_empty() {
            findings.push(format!("In folder names only: {}.", names(folder_only_fields)));
        }
        if *has_unchecked_fields {
            findings.push("There are too many fields to check all for being dropped.".into());
        }
        lines.extend((!findings.is_empty()).then(|| format!("\n{}", findings.join("\n"))));
        lines
    }

    fn describe_sample(&self, outcome: &Outcome) -> Vec<String> {
        let mut lines = outcome.describe();
        if !outcome.folders.is_empty() {
            let folder = |(path, rows): (&std::sync::Arc<str>, &u64)| {
                format!("{}/  {}", printable(path), count(*rows, "row"))
            };
            lines.push("\nFolders:".into());
            lines.extend(excerpt(outcome.folders.iter().map(folder), outcome.folders.len() as u64));
        }
        lines.extend((!self.first_rows.is_empty()).then(|| "\nSome rows:".into()));
        lines.extend(self.first_rows.iter().map(|ShownRow { folder, row }| {
            let end = row.floor_char_boundary(ROW_BYTES_SHOWN);
            let more = if end < row.len() { "…" } else { "" };
            printable(&format!("  {folder}/  {}{more}", &row[..end]))
        }));
        lines
    }
}
