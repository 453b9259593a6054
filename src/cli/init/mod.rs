//! `silt init`.

mod job;
mod time;

use std::process::ExitCode;

use bumpalo::Bump;
use job::Draft;
use serde::Serialize;

use super::feed::InputArguments;
use super::output::{Output, names, note, printable};
use super::sample::Sample;
use super::trial::{Outcome, Trial};
use crate::error::{Error, Result};
use crate::infer::{Columns, Reading, TimeChoice, TimeField};
use crate::job::Job;
use crate::store::{Backends, StoreSettings};
use crate::target::Target;

const EXAMPLES: &str = "\
The job goes to standard output, and what was chosen to standard error.

Examples:
  silt init --lines sample.jsonl > job.sql
  silt init --lines sample.jsonl --format parquet --output s3://my-bucket/orders > job.sql
  silt init --lines sample.jsonl --time header.sent --time-format 'dd/MM/yyyy HH:mm' > job.sql";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = clap::ArgGroup::new("sample").args(["lines", "events"]).required(true).multiple(true))]
pub struct Arguments {
    #[command(flatten)]
    input: InputArguments,
    /// The format of the files
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Json)]
    format: Format,
    /// The field with the record's time, as in header.time. Repeat it to name stand-ins
    #[arg(long, value_name = "FIELD")]
    time: Vec<String>,
    /// How the time is written: iso, seconds, millis, micros, nanos, or a Java date pattern
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<Reading>,
    /// The Kafka topic [default: that of the events, or the sample's name]
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    /// Where the job writes: a folder, or an s3://, oss:// or hdfs:// URL [default: out/TOPIC]
    #[arg(long, value_name = "URL")]
    output: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Each record as it came, whatever its fields
    Json,
    /// A typed column for each field of the sample
    Parquet,
}

#[derive(Serialize)]
struct Report {
    job: String,
    /// Empty when the job uses Kafka's timestamp.
    time: Vec<ChosenTime>,
    other_times: Vec<String>,
    notes: Vec<String>,
    sample: Outcome,
}

#[derive(Serialize)]
struct ChosenTime {
    field: String,
    formats: Vec<String>,
}

pub async fn run(arguments: Arguments, output: Output) -> Result<ExitCode> {
    let (settings, arena) = (StoreSettings::default(), Bump::new());
    let stores = Backends::new(&settings, Default::default());
    let sample = Sample::read(&arguments.input.find_in(&settings, &stores).await?, &arena).await?;
    let report = arguments.report(&sample)?;
    output.show(&report, |report| vec![report.job.clone()])?;
    if !output.json {
        let outcome = report.sample.describe().into_iter().chain(report.sample.describe_warnings());
        report.notes.iter().cloned().chain(outcome).for_each(note);
    }
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    fn report(&self, sample: &Sample<'_>) -> Result<Report> {
        let survey = sample.survey(self.time_format.clone())?;
        let columns = match self.format {
            Format::Parquet => Some(survey.columns().map_err(without_parquet)?),
            Format::Json
                if survey.batched_records > 0 && survey.batched_records >= survey.plain_records =>
            {
                return Err(Error::Invalid(
                    "the records are arrays of objects, or several objects each, and kept as they \
                     came they have no one time. Give one object on each line, as `jq -c '.[]'` \
                     does, or use --format parquet, which makes a row of each"
                        .into(),
                ));
            }
            Format::Json => None,
        };
        let time = survey.choose_time(&self.time).map_err(Error::Invalid)?;
        if let (Some(reading), []) = (&self.time_format, &time.fields[..]) {
            return Err(Error::Invalid(format!("found no time in {reading}: name it with --time")));
        }
        let topic = self.topic.clone().or(sample.topic().map(String::from));
        let topic = topic.unwrap_or_else(|| self.topic_from_sample_name());
        let path =
            self.output.clone().unwrap_or_else(|| format!("out/{}", job::topic_safe(&topic)));
        let draft = Draft {
            topic,
            path,
            time: &time.fields,
            columns: columns.as_ref(),
            field_names: survey.field_names().collect(),
        };
        let job = draft.sql().map_err(without_parquet)?;

        let mut notes = Vec::from_iter(sample.note_if_cut());
        notes.extend(time_notes(&time, sample.topic().is_none()));
        notes.extend(columns.iter().flat_map(column_notes));
        let sample = try_out(&job, sample)?;
        let chosen = |field: &TimeField| ChosenTime {
            field: field.path.join("."),
            formats: field.readings.iter().map(Reading::to_string).collect(),
        };
        let (time, other_times) = (time.fields.iter().map(chosen).collect(), time.others);
        Ok(Report { job, time, other_times, notes, sample })
    }

    fn topic_from_sample_name(&self) -> String {
        let path = self.input.lines.first().map_or("", |path| path.trim_end_matches('/'));
        let name = path.rsplit('/').next().and_then(|name| name.split('.').next());
        let is_named = |name: &&str| name.contains(|c: char| c.is_ascii_alphabetic());
        job::topic_safe(
            name.filter(is_named).filter(|_| !path.starts_with("/dev/")).unwrap_or("events"),
        )
    }
}

fn without_parquet(cause: String) -> Error {
    Error::Invalid(format!("{cause}: leave out --format parquet, to keep records as they come"))
}

fn try_out(sql: &str, sample: &Sample<'_>) -> Result<Outcome> {
    // The job is not run here, so whatever `${NAME}` stands for in --output will do.
    let job = Job::parse(sql, &|name| Ok(job::topic_safe(name)))
        .map_err(|error| Error::invalid("the job would not be valid", error))?;
    let mut trial = Trial::new(&job, &Target::of(&job, None)?)?;
    sample.lanes.iter().try_for_each(|lane| trial.add(lane))?;
    Ok(trial.finish())
}

fn time_notes(time: &TimeChoice, is_lines: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if time.fields.is_empty() {
        let lines = if is_lines { ", which --lines does not have" } else { "" };
        notes.push(format!(
            "Found no field with the record's time, so folders follow Kafka's timestamp{lines}. \
             Name a field with --time."
        ));
    } else {
        notes.push(format!("The time is {}.", printable(&time::describe(&time.fields))));
    }
    if time.fields.first().is_some_and(|field| !field.has_clock) {
        notes.push("It shows no time of day, so every row is in hour 00.".into());
    }
    if !time.others.is_empty() {
        notes.push(format!("Other times, for --time: {}.", names(&time.others)));
    }
    notes
}

fn column_notes(columns: &Columns) -> Vec<String> {
    let strings = |fields: &[String], why: &str| {
        (!fields.is_empty()).then(|| format!("STRING, {why}: {}.", names(fields)))
    };
    let later = "A field that the sample lacks is dropped: `silt check` finds those in more input.";
    let mixed = strings(&columns.mixed, "holding JSON text, since no one type fits the values");
    let unseen = strings(&columns.unseen, "since the sample has no value");
    [mixed, unseen, Some(later.into())].into_iter().flatten().collect()
}
