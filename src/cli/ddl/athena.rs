//! An external table for Athena.

use foldhash::HashSet;

use super::table::Table;
use super::{hive_text, list, projection};
use crate::cli::output::names;
use crate::data::{DataType, Field};
use crate::format::{OutputFormat, avro_schema};
use crate::sql::{is_word, quote_name};

const TEXT_FORMATS: [&str; 2] = [
    "org.apache.hadoop.mapred.TextInputFormat",
    "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
];
const AVRO_FORMATS: [&str; 2] = [
    "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
    "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
];
const PARQUET_FORMATS: [&str; 2] = [
    "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
];

type Properties = Vec<(String, String)>;

pub fn statements(
    table: &Table,
    since_day: i32,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, String> {
    if !table.location.starts_with("s3://") {
        return Err(format!(
            "Athena reads only S3, and the job writes to {}: give --output s3://…",
            table.location
        ));
    }
    let (storage, mut serde_properties) = storage(table, notes);
    let columns = columns(table, &mut serde_properties, notes);
    let mut sql = format!(
        "CREATE EXTERNAL TABLE IF NOT EXISTS {} ({})",
        quote_name(&word(&table.name)),
        list(columns)
    );
    let projected = (!table.partitions.is_empty()).then(|| projection::of(table, since_day, notes));
    if let Some(projected) = &projected {
        sql += &format!("\nPARTITIONED BY ({})", projected.columns.join(", "));
    }
    sql += &format!("\nROW FORMAT SERDE '{}'", storage.serde);
    if !serde_properties.is_empty() {
        sql += &format!("\nWITH SERDEPROPERTIES ({})", properties(serde_properties));
    }
    let [input, output] = storage.formats;
    sql += &format!("\nSTORED AS INPUTFORMAT '{input}'\nOUTPUTFORMAT '{output}'");
    sql += &format!("\nLOCATION {}", hive_text(&format!("{}/", table.location)));
    if let Some(projected) = projected {
        sql += &format!("\nTBLPROPERTIES ({})", properties(projected.properties));
    }
    Ok(vec![sql])
}

fn properties(pairs: Properties) -> String {
    list(pairs.iter().map(|(key, value)| format!("{} = {}", hive_text(key), hive_text(value))))
}

/// Athena's names are lower-case letters, digits and `_`.
pub fn word(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_lowercase()
}

struct Storage {
    serde: &'static str,
    /// The classes that read and write the files.
    formats: [&'static str; 2],
}

fn storage(table: &Table, notes: &mut Vec<String>) -> (Storage, Properties) {
    let text = |serde| Storage { serde, formats: TEXT_FORMATS };
    match &table.format {
        OutputFormat::Json { .. } => (text("org.openx.data.jsonserde.JsonSerDe"), Vec::new()),
        OutputFormat::Raw { .. } => {
            if table.is_passed_through {
                notes.push(
                    "Each record is one text. For JSON, --lines gives a column for each field."
                        .into(),
                );
            }
            (
                text("org.apache.hadoop.hive.serde2.RegexSerDe"),
                vec![("input.regex".into(), "(?s)(.*)".into())],
            )
        }
        OutputFormat::Csv { options, .. } => {
            notes.push("Athena's CSV reader gives only text, and misreads line breaks and backslashes in it.".into());
            let dialect = &options.dialect;
            let marks = [
                ("separatorChar", Some(dialect.delimiter)),
                ("quoteChar", dialect.quote),
                ("escapeChar", dialect.escape),
            ];
            let set = marks
                .into_iter()
                .filter_map(|(key, byte)| Some((key.into(), char::from(byte?).into())));
            (text("org.apache.hadoop.hive.serde2.OpenCSVSerde"), set.collect())
        }
        OutputFormat::Avro(options) => {
            let schema = avro_schema(&table.columns, options.local_timestamps).to_string();
            let storage = Storage {
                serde: "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
                formats: AVRO_FORMATS,
            };
            (storage, vec![("avro.schema.literal".into(), schema)])
        }
        OutputFormat::Parquet(_) => {
            let serde = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe";
            (Storage { serde, formats: PARQUET_FORMATS }, Vec::new())
        }
    }
}

/// Text formats can give a column another name. The others are read by the name in the file.
fn columns(
    table: &Table,
    serde_properties: &mut Properties,
    notes: &mut Vec<String>,
) -> Vec<String> {
    let plain = table.columns.iter().filter(|column| is_word(&column.name));
    let mut taken: HashSet<String> =
        plain.chain(&table.partitions).map(|it| word(&it.name)).collect();
    let (mut columns, mut left_out) = (Vec::new(), Vec::new());
    for Field { name, data_type, .. } in &table.columns {
        let mut own = name.to_lowercase();
        if !is_word(name) && table.is_text() {
            own = word(name);
            while !taken.insert(own.clone()) {
                own.push('_');
            }
            if matches!(table.format, OutputFormat::Json { .. }) {
                serde_properties.push((format!("mapping.{own}"), name.to_lowercase()));
            }
        }
        let is_usable = own.chars().all(|c| c.is_alphanumeric() || "_- @".contains(c));
        match type_name(table, data_type, name, &mut left_out).filter(|_| is_usable) {
            Some(data_type) => columns.push(format!("{} {data_type}", quote_name(&own))),
            None => left_out.push(name.clone()),
        }
    }
    if !left_out.is_empty() {
        notes
            .push(format!("In the files only, as Athena has no such names: {}.", names(&left_out)));
    }
    columns
}

/// `None` for a ROW of which no field can be named.
fn type_name(
    table: &Table,
    data_type: &DataType,
    path: &str,
    left_out: &mut Vec<String>,
) -> Option<String> {
    let (is_json, has_sql_times) = match &table.format {
        OutputFormat::Csv { .. } | OutputFormat::Raw { .. } => return Some("string".into()),
        OutputFormat::Json { options, .. } => (true, !options.iso_timestamps),
        _ => (false, false),
    };
    let mut inner = |field: &Field| type_name(table, &field.data_type, path, left_out);
    let fixed = match data_type {
        DataType::Timestamp { precision: ..=3 } if has_sql_times => "timestamp",
        DataType::Timestamp { .. }
        | DataType::TimestampLtz { .. }
        | DataType::Time { .. }
        | DataType::Bytes
            if is_json =>
        {
            "string"
        }
        DataType::Row(fields) if is_json && !fields.iter().all(|it| is_word(&it.name)) => "string",
        DataType::Timestamp { .. } | DataType::TimestampLtz { .. } => "timestamp",
        DataType::Time { precision: ..=3 } => "int",
        DataType::Time { .. } => "bigint",
        DataType::Bytes => "binary",
        DataType::Array(element) => return Some(format!("array<{}>", inner(element)?)),
        DataType::Map { key, value } => {
            return Some(format!("map<{},{}>", inner(key)?, inner(value)?));
        }
        DataType::Row(fields) => {
            let mut members = Vec::new();
            for Field { name, data_type, .. } in fields {
                let path = format!("{path}.{name}");
                match type_name(table, data_type, &path, left_out).filter(|_| is_word(name)) {
                    Some(data_type) => {
                        members.push(format!("{}:{data_type}", quote_name(&word(name))))
                    }
                    None => left_out.push(path),
                }
            }
            return (!members.is_empty()).then(|| format!("struct<{}>", members.join(",")));
        }
        alike => return Some(crate::sql::type_name(alike).replace(' ', "").to_lowercase()),
    };
    Some(fixed.into())
}
