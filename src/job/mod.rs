//! SQL text to a checked job.

mod format_options;
mod kafka_options;
mod markers;
mod options;
mod query;
mod registry_options;
mod settings;
mod sink;
mod source;
mod store_options;
mod tables;
#[cfg(test)]
mod tests;
mod units;
mod variables;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

pub use kafka_options::{Boundary, KafkaOptions};
pub use markers::MarkerRule;
use options::Options;
use query::Planner;
use tables::Tables;
pub use variables::{Filler, Variables};

use crate::aws::Aws;
use crate::data::Field;
use crate::error::{Error, Result};
use crate::expr::{Graph, Program, Projection};
use crate::format::{OutputFormat, SourceFormat};
use crate::sql::{self, Fault, Position};
use crate::store::StoreSettings;
use crate::time::Zone;

pub const MAX_JOB_BYTES: usize = 1 << 20;

/// Of one table or query.
pub const MAX_COLUMNS: usize = 4096;

type Checked<T> = Result<T, Fault>;

#[derive(Debug, Clone)]
pub struct Job {
    pub source: Source,
    pub program: Program,
    pub sink: Sink,
    pub stores: StoreSettings,
}

#[derive(Debug, Clone)]
pub struct Source {
    /// Empty when the table has a `topic-pattern`.
    pub topics: Vec<String>,
    pub format: SourceFormat,
    pub kafka: KafkaOptions,
    /// `silt.source-epoch`: changing it says that the topic was recreated. Empty by default.
    pub epoch: String,
    /// `silt.source-partitions`: how many partitions each topic has, for markers.
    pub partitions: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct Sink {
    pub table_name: String,
    /// As the job gives it.
    pub path: String,
    /// `silt.dead-letter.path`, if set.
    pub dead_letter_path: Option<String>,
    pub format: OutputFormat,
    pub extension: String,
    /// The file's columns, without the partition columns.
    pub columns: Vec<Field>,
    pub partition_columns: Vec<Field>,
    pub rolling: Rolling,
    pub markers: Option<MarkerRule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rolling {
    pub file_bytes: u64,
    pub rollover_interval: Duration,
    /// `None` unless the job sets it.
    pub inactivity_interval: Option<Duration>,
    /// `None` unless the job sets it.
    pub check_interval: Option<Duration>,
    /// `silt.sweep-grace`: how old an orphan must be before it is cleaned. 30 minutes by default.
    pub sweep_grace: Duration,
}

/// Shown as `line:column`, the cause and the fix, and the line itself with secrets hidden.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct JobError {
    pub message: String,
}

impl Job {
    pub fn parse(sql: &str, variables: Variables<'_>) -> Result<Self, JobError> {
        if sql.len() > MAX_JOB_BYTES {
            return Err(JobError { message: format!("1:1: {}", too_long()) });
        }
        let sql = sql.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self::check(&sql, variables).map_err(|fault| JobError { message: fault.render(&sql) })
    }

    /// Reads a job file, filling `${…}` from the environment and Secrets Manager.
    pub async fn load(path: &Path, aws: &Aws) -> Result<Self> {
        let sql = read_text(path).map_err(|why| Error::invalid(path.display(), why))?;
        let job = Filler::new(aws).with_variables(|variables| Self::parse(&sql, variables)).await?;
        job.map_err(|error| Error::Invalid(format!("{}:{error}", path.display())))
    }

    fn check(text: &str, variables: Variables<'_>) -> Checked<Self> {
        let (script, start) = (sql::parse(text)?, Position { line: 1, column: 1 });
        let Some(insert) = &script.insert else {
            let at = script.tables.last().map_or(start, |table| table.name.at);
            return Err(
                at.fault("the job has no INSERT INTO … SELECT; add one after its two tables")
            );
        };
        let mut settings = Options::new(&script.settings, insert.at, variables);
        let stores = store_options::read(&mut settings)?;
        let mut graph = Graph::new(settings.zone("table.local-time-zone")?.unwrap_or(Zone::UTC));
        let tables = Tables::new(&script.tables)?;
        let mut planner = Planner { graph: &mut graph, tables: &tables };

        let selection = planner.select(&insert.query, &Vec::from_iter(&script.views), 0)?;
        let options = Options::new(&selection.source.options, selection.source.name.at, variables);
        let source = source::read(&selection.source, options, &mut settings)?;

        let mut table = tables.find(&insert.table)?;
        table.options.extend(insert.hints.iter().cloned());
        let mut options = Options::new(&table.options, table.name.at, variables);
        let mut sink = sink::read(&table, &mut options, &mut settings)?;
        let style = sink::path_style(&sink, &mut options, &mut settings)?;

        let stored = tables::physical_columns(&table);
        let terms = planner.assign(insert, &selection.columns, &stored)?;
        let mut columns: Vec<_> = stored.into_iter().map(|column| column.name).zip(terms).collect();
        let mut take = |name: &String| {
            Some(columns.remove(columns.iter().position(|(own, _)| own == name)?).1)
        };
        let levels: Vec<_> = style.names.iter().filter_map(&mut take).collect();
        let markers = markers::read(&mut options, &mut graph, &selection, (&levels, &style))?;
        options.finish()?;
        settings::finish(settings)?;

        let watermark = markers.as_ref().map(|(rule, instant)| (instant.clone(), rule.lateness_ms));
        sink.markers = markers.map(|(rule, _)| rule);
        let program = graph.finish(Projection {
            filters: selection.filters,
            columns,
            levels,
            style,
            watermark,
        })?;
        Ok(Self { source, program, sink, stores })
    }
}

fn too_long() -> String {
    format!("a job may have at most {MAX_JOB_BYTES} bytes")
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_JOB_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? > MAX_JOB_BYTES {
        return Err(too_long());
    }
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + before.iter().filter(|byte| **byte == b'\n').count();
        format!("line {line} is not UTF-8; save the job as UTF-8")
    })
}
