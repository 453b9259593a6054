//! The text of a new job.

use foldhash::HashSet;

use super::time;
use crate::cli::output::printable;
use crate::data::{DataType, Field};
use crate::infer::{Columns, TimeField};
use crate::sql::{quote_name, quote_text, type_name};

const LINE_CHARS: usize = 100;
const REJECT_MALFORMED: &str = "
-- Always true, but makes a dead letter of what is not JSON.
WHERE COALESCE(JSON_VALUE(payload, 'lax $' ERROR ON ERROR), '') IS NOT NULL";

pub struct Draft<'a> {
    pub topic: String,
    pub path: String,
    /// Empty for Kafka's timestamp.
    pub time: &'a [TimeField],
    /// `None` keeps each record as it came.
    pub columns: Option<&'a Columns>,
    /// The sample's own fields, which readers show beside the folders' columns.
    pub field_names: Vec<&'a str>,
}

/// A column of the topic, and its name in the files.
struct Column {
    source: String,
    sink: String,
    data_type: String,
}

/// Gives out names that differ from all earlier ones, in more than letter case.
#[derive(Default)]
struct Names(HashSet<String>);

impl Draft<'_> {
    pub fn sql(&self) -> Result<String, String> {
        let (mut names, fields) = (Names::default(), self.columns.map(|it| &it.fields[..]));
        let columns = match fields {
            Some(fields) => typed_columns(fields, &mut names)?,
            None => vec![Column {
                source: "payload".into(),
                sink: "payload".into(),
                data_type: "STRING".into(),
            }],
        };
        names.0.extend(self.field_names.iter().map(|name| name.to_lowercase()));
        let (day, hour, time) =
            (names.take("dt"), quote_name(&names.take("hour")), names.take("folder_time"));
        let (time_comment, time_column) = match self.time {
            [] => (
                "Kafka's timestamp".into(),
                "TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL".into(),
            ),
            time => {
                (printable(&time::describe(time)), format!("AS {}", time::expression(time, fields)))
            }
        };
        let declare = |name: fn(&Column) -> &str| -> String {
            columns.iter().map(|it| format!("    {} {},\n", name(it), it.data_type)).collect()
        };
        let (source_columns, sink_columns) = (declare(|it| &it.source), declare(|it| &it.sink));
        let selected = wrap(columns.iter().map(|column| &*column.source));
        let (heading, source_format, sink_format) = self.formats();
        let (topic, path) = (quote_text(&self.topic), quote_text(&self.path));
        let group = quote_text(&format!("silt-{}", topic_safe(&self.topic)));
        let table = self.table_name();
        // Reading the time checks the JSON, where there is one to read.
        let filter = if self.time.is_empty() && fields.is_none() { REJECT_MALFORMED } else { "" };
        Ok(format!(
            "\
{heading}

CREATE TABLE {table}_topic (
{source_columns}    -- The time is {time_comment}.
    {time} {time_column}
) WITH (
    'connector' = 'kafka',
    'topic' = {topic},
    'format' = {source_format},
    'scan.startup.mode' = 'earliest-offset',
    'properties.bootstrap.servers' = '127.0.0.1:9092',
    'properties.group.id' = {group}
);

CREATE TABLE {table}_files (
{sink_columns}    {day} STRING,
    {hour} STRING
) PARTITIONED BY ({day}, {hour}) WITH (
    'connector' = 'filesystem',
    'path' = {path},
    'format' = {sink_format},
    'sink.rolling-policy.rollover-interval' = '5 min'
);

INSERT INTO {table}_files
SELECT{selected}
    DATE_FORMAT({time}, 'yyyy-MM-dd'), DATE_FORMAT({time}, 'HH')
FROM {table}_topic{filter};"
        ))
    }

    /// The job's first lines, and the source's and the sink's format with their options.
    fn formats(&self) -> (&str, &str, &str) {
        let Some(columns) = self.columns else {
            let heading = "-- Keeps each JSON record as it came, whatever its fields, in hourly folders.\n\
                SET 'silt.file-extension' = 'json';";
            return (heading, "'raw'", "'raw'");
        };
        let heading =
            "-- JSON to typed Parquet in hourly folders. A field that is not declared is dropped.";
        let source = match columns.has_iso_timestamps {
            true => "'json',\n    'json.timestamp-format.standard' = 'ISO-8601'",
            false => "'json'",
        };
        (heading, source, "'parquet',\n    'parquet.compression' = 'zstd'")
    }

    fn table_name(&self) -> String {
        let name = topic_safe(&self.topic).replace(['-', '.'], "_").to_ascii_lowercase();
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
            name
        } else {
            format!("t{name}")
        }
    }
}

/// Leaves only what a topic's name may have.
pub fn topic_safe(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
}

/// A field keeps its name in the files unless that is empty, or another's but for letter case.
fn typed_columns(fields: &[Field], names: &mut Names) -> Result<Vec<Column>, String> {
    if let Some(odd) = fields.iter().find(|field| field.name.contains(char::is_control)) {
        return Err(format!("the name `{}` has a control character", printable(&odd.name)));
    }
    let keeps_name: Vec<bool> = fields
        .iter()
        .map(|it| !it.name.is_empty() && names.0.insert(it.name.to_lowercase()))
        .collect();
    let column = |(field, keeps_name): (&Field, bool)| {
        let source = quote_name(&field.name);
        let sink = match &*field.name {
            _ if keeps_name => source.clone(),
            "" => quote_name(&names.take("unnamed")),
            name => quote_name(&names.take(name)),
        };
        Column { source, sink, data_type: spread_type(&field.data_type, 1) }
    };
    Ok(fields.iter().zip(keeps_name).map(column).collect())
}

impl Names {
    fn take(&mut self, wanted: &str) -> String {
        let (mut name, mut number) = (wanted.to_owned(), 1);
        while !self.0.insert(name.to_lowercase()) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }
}

/// A long ROW has a line for each field.
fn spread_type(data_type: &DataType, depth: usize) -> String {
    let (flat, indent) = (type_name(data_type), "    ".repeat(depth));
    match data_type {
        _ if flat.len() < LINE_CHARS * 2 / 3 => flat,
        DataType::Array(element) => format!("ARRAY<{}>", spread_type(&element.data_type, depth)),
        DataType::Row(fields) => {
            let line = |field: &Field| {
                let data_type = spread_type(&field.data_type, depth + 1);
                format!("\n{indent}    {} {data_type}", quote_name(&field.name))
            };
            format!("ROW<{}\n{indent}>", fields.iter().map(line).collect::<Vec<_>>().join(","))
        }
        _ => flat,
    }
}

/// Each name with a blank before it and a comma after it.
fn wrap<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let (mut text, mut width) = (String::new(), "SELECT".len());
    for name in names {
        if width + name.len() + 2 > LINE_CHARS {
            text += "\n   ";
            width = 3;
        }
        text += &format!(" {name},");
        width += name.len() + 2;
    }
    text
}
