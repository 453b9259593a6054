//! The `silt` command: arguments in, a report out.

mod check;
mod consume;
mod ddl;
mod feed;
mod init;
mod output;
mod place;
mod print;
mod redrive;
mod run;
mod sample;
mod session;
mod signals;
mod status;
mod trial;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use output::Output;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::Result;

const FIRST_STEPS: &str = "\
To start, with a few records in sample.jsonl, one on each line:
  silt init --lines sample.jsonl > job.sql
  silt check job.sql --lines sample.jsonl
  silt run job.sql --lines sample.jsonl
  silt ddl job.sql --for duckdb";

const INSTALLING_COMPLETIONS: &str = "\
Examples:
  silt completions bash > ~/.local/share/bash-completion/completions/silt
  silt completions zsh > \"${fpath[1]}/_silt\"
  silt completions fish > ~/.config/fish/completions/silt.fish";

/// Writes a Kafka topic to time-partitioned files, each record exactly once.
///
/// A job is a Flink SQL script: a Kafka table, a filesystem table and one INSERT INTO.
#[derive(Parser)]
#[command(name = "silt", version, max_term_width = 100, after_help = FIRST_STEPS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON, for scripts
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Print a job for sample records, with hourly folders
    Init(init::Arguments),
    /// Validate a job, and show what it would do with sample records
    Check(check::Arguments),
    /// Run a job on event files, on lines, or on its Kafka topic
    Run(run::Arguments),
    /// Show how far each partition or input is, what is pending, and why
    Status(status::Arguments),
    /// Check that every committed record is in a file that is whole and unchanged
    Verify(verify::Arguments),
    /// Put dead letters through a corrected job, each exactly once
    Redrive(redrive::Arguments),
    /// Print the SQL that makes a job's files a table in Athena, DuckDB or Spark
    Ddl(ddl::Arguments),
    /// Print a completion script for your shell
    #[command(after_help = INSTALLING_COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

#[tokio::main(flavor = "current_thread")]
pub async fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let lines = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines)
        .with(Targets::new().with_target("silt", Level::INFO))
        .init();
    dispatch(command, Output { json }).await.unwrap_or_else(|error| {
        output::note(format_args!("error: {error}"));
        ExitCode::FAILURE
    })
}

async fn dispatch(command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::Init(arguments) => init::run(arguments, output).await,
        Command::Check(arguments) => check::run(arguments, output).await,
        Command::Ddl(arguments) => ddl::run(arguments, output).await,
        Command::Run(arguments) => run::run(arguments, output).await,
        Command::Status(arguments) => status::run(arguments, output).await,
        Command::Verify(arguments) => verify::run(arguments, output).await,
        Command::Redrive(arguments) => redrive::run(arguments, output).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "silt", &mut script);
            output::write(&script).map(|()| ExitCode::SUCCESS)
        }
    }
}
