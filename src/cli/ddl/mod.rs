//! `silt ddl`.

mod athena;
mod duckdb;
mod projection;
mod spark;
mod table;

use std::path::PathBuf;
use std::process::ExitCode;

use bumpalo::Bump;
use serde::Serialize;
use table::Table;

use super::feed::InputArguments;
use super::output::{Output, note, printable};
use super::sample::Sample;
use crate::error::{Error, Result};
use crate::format::{CsvDialect, OutputFormat};
use crate::setup::Setup;
use crate::time::text;

const EXAMPLES: &str = "\
A job that keeps JSON records as they came names no columns. Give it --lines or --events, and the \
table has those of the sample.

Examples:
  silt ddl job.sql --for duckdb | duckdb lake.db
  silt ddl job.sql --for athena --lines sample.jsonl --output s3://my-bucket/orders";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The job's SQL file
    job: PathBuf,
    /// The engine that will read the files
    #[arg(long = "for", value_name = "ENGINE", value_enum, ignore_case = true)]
    engine: Engine,
    /// The files are here instead of at the sink's path
    #[arg(long, value_name = "URL", env = "SILT_OUTPUT")]
    output: Option<String>,
    /// The table's name [default: that of the job's sink]
    #[arg(long)]
    name: Option<String>,
    /// For Athena: the first day whose folders it looks for
    #[arg(long, value_name = "DATE", default_value = "2015-01-01", value_parser = parse_day)]
    since: i32,
    #[command(flatten)]
    sample: InputArguments,
}

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Engine {
    Athena,
    Duckdb,
    Spark,
}

#[derive(Serialize)]
struct Script {
    engine: Engine,
    table: String,
    /// Without their semicolons.
    statements: Vec<String>,
    /// What a reader of the table should know.
    notes: Vec<String>,
}

pub async fn run(arguments: Arguments, output: Output) -> Result<ExitCode> {
    let Arguments { job, engine, output: location, name, since, sample } = arguments;
    let setup = Setup::load(&job, location.as_deref(), Default::default()).await?;
    let (mut table, mut notes) = (Table::of(&setup, name)?, Vec::new());
    if !sample.is_empty() && table.is_passed_through {
        let arena = Bump::new();
        let sample = Sample::read(&sample.find(&setup).await?, &arena).await?;
        notes.extend(sample.note_if_cut());
        table.take_columns(sample.survey(None)?.columns().map_err(Error::Invalid)?, &mut notes);
    } else if !sample.is_empty() {
        note("The job names its columns, so the sample is not needed.");
    }
    if let OutputFormat::Csv { options, .. } = &table.format
        && options.dialect.escape.and(options.dialect.quote).is_some()
    {
        notes.push(
            "Readers know one escape, the quote, and show `csv.escape-character` doubled.".into(),
        );
    }
    let statements = match engine {
        Engine::Athena => athena::statements(&table, since, &mut notes),
        Engine::Duckdb => duckdb::statements(&table, &mut notes),
        Engine::Spark => spark::statements(&table, &mut notes),
    };
    let statements = statements.map_err(Error::Invalid)?;
    output.show(&Script { engine, table: table.name, statements, notes }, |script| {
        let comments = script.notes.iter().map(|line| format!("-- {}", printable(line)));
        comments.chain(script.statements.iter().map(|sql| format!("{sql};"))).collect()
    })?;
    Ok(ExitCode::SUCCESS)
}

fn parse_day(date: &str) -> Result<i32, &'static str> {
    text::parse_date(date.as_bytes()).ok_or("write a date as in 2024-09-09")
}

/// One item on each line, between the brackets that the caller adds.
fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("\n    {}\n", Vec::from_iter(items).join(",\n    "))
}

/// Text as Hive's SQL has it, and so Athena's DDL and Spark's.
fn hive_text(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('\'', "\\'");
    format!("'{}'", escaped.replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r"))
}

/// The delimiter, the quote and the escape, as DuckDB and Spark take them. Empty stands for none.
fn csv_marks(dialect: &CsvDialect) -> [String; 3] {
    let marks = [Some(dialect.delimiter), dialect.quote, dialect.quote.or(dialect.escape)];
    marks.map(|byte| String::from_iter(byte.map(char::from)))
}
