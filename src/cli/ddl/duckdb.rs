//! A view for DuckDB.

use super::table::Table;
use super::{csv_marks, list};
use crate::data::{DataType, Field};
use crate::format::OutputFormat;
use crate::limits::MAX_RECORD_BYTES;
use crate::sql::{is_word, quote_text};

const FILE_COLUMN: &str = "silt_file";

pub fn statements(table: &Table, notes: &mut Vec<String>) -> Result<Vec<String>, String> {
    let location = match table.location.split_once("://") {
        Some(("file", path)) => path.into(),
        Some(("oss", rest)) => {
            notes.push("DuckDB reads OSS as S3: CREATE SECRET with its ENDPOINT first.".into());
            format!("s3://{rest}")
        }
        Some(("hdfs", _)) => {
            return Err("DuckDB does not read HDFS: copy the files, and give --output".into());
        }
        _ => table.location.clone(),
    };
    let (function, mut arguments) = reader(table, notes);
    arguments.insert(0, quote_text(&table.glob(&location, |c| format!("[{c}]"))));

    // DuckDB takes any `key=value` in a path for a column, over the file's own of that name.
    let is_hive = table.style.hive
        && !table.partitions.is_empty()
        && !location.contains('=')
        && table.partitions.iter().all(|column| is_word(&column.name));
    let mut replaced = decoded_bytes(table);
    let mut star = String::from("*");
    let mut added = Vec::new();
    arguments.push(format!("hive_partitioning = {is_hive}"));
    if is_hive {
        arguments.push("hive_types_autocast = false".into());
        replaced.extend(table.partitions.iter().map(|it| partition(table, it, &name(&it.name))));
    } else if !table.partitions.is_empty() {
        arguments.push(format!("filename = '{FILE_COLUMN}'"));
        star += &format!(" EXCLUDE ({FILE_COLUMN})");
        for (index, column) in table.partitions.iter().enumerate() {
            let level =
                format!("split_part({FILE_COLUMN}, '/', -{})", table.partitions.len() + 1 - index);
            let value =
                if table.style.hive { format!("split_part({level}, '=', 2)") } else { level };
            added.push(partition(
                table,
                column,
                &if table.escapes_level(index) { format!("url_decode({value})") } else { value },
            ));
        }
    }
    if !replaced.is_empty() {
        star += &format!(" REPLACE ({})", list(replaced));
    }
    let selected = [vec![star], added].concat().join(",\n    ");
    let view = name(&table.name);
    Ok(vec![format!(
        "CREATE OR REPLACE VIEW {view} AS\nSELECT {selected}\nFROM {function}({})",
        list(arguments)
    )])
}

fn reader(table: &Table, notes: &mut Vec<String>) -> (&'static str, Vec<String>) {
    let option = |name: &str, value: &str| format!("{name} = {}", quote_text(value));
    let columns = |type_of: &dyn Fn(&DataType) -> String| {
        let column = |it: &Field| {
            format!("{}: {}", quote_text(&it.name), quote_text(&type_of(&it.data_type)))
        };
        let columns = Vec::from_iter(table.columns.iter().map(column));
        format!("columns = {{\n        {}\n    }}", columns.join(",\n        "))
    };
    let lines = option("format", "newline_delimited");
    let longest = format!("max_line_size = {}", 2 * MAX_RECORD_BYTES);
    match &table.format {
        OutputFormat::Parquet(_) => ("read_parquet", vec!["union_by_name = true".into()]),
        OutputFormat::Avro(_) => ("read_avro", Vec::new()),
        OutputFormat::Json { .. } => {
            // Records that are kept as they came need not be like those of the sample.
            let lenient = table.is_passed_through.then(|| "ignore_errors = true".into());
            ("read_json", [lines, columns(&type_name)].into_iter().chain(lenient).collect())
        }
        OutputFormat::Raw { .. } if table.has_unknown_fields() => {
            notes.push(
                "DuckDB reads every file to find the columns. With --lines, silt names them."
                    .into(),
            );
            let whole = [
                "union_by_name = true",
                "sample_size = -1",
                "map_inference_threshold = -1",
                "field_appearance_threshold = 0",
            ];
            ("read_json", [lines].into_iter().chain(whole.map(String::from)).collect())
        }
        OutputFormat::Raw { .. } => {
            let text = columns(&|_| "VARCHAR".into());
            let plain = [("delim", ""), ("quote", ""), ("escape", ""), ("nullstr", "\n")];
            let mut arguments =
                vec!["auto_detect = false".into(), "header = false".into(), longest];
            arguments.extend(plain.map(|(name, value)| option(name, value)));
            arguments.push(text);
            ("read_csv", arguments)
        }
        OutputFormat::Csv { options, .. } => {
            let dialect = &options.dialect;
            let [delimiter, quote, escape] = csv_marks(dialect);
            let flat = |data_type: &DataType| match data_type {
                DataType::Array(_) | DataType::Row(_) => "VARCHAR".into(),
                scalar => type_name(scalar),
            };
            (
                "read_csv",
                vec![
                    "auto_detect = false".into(),
                    "header = false".into(),
                    option("delim", &delimiter),
                    option("quote", &quote),
                    option("escape", &escape),
                    option("nullstr", dialect.null_literal.as_deref().unwrap_or("")),
                    "allow_quoted_nulls = false".into(),
                    longest,
                    columns(&flat),
                ],
            )
        }
    }
}

/// JSON and CSV hold them in base64.
fn decoded_bytes(table: &Table) -> Vec<String> {
    let is_base64 = matches!(table.format, OutputFormat::Json { .. } | OutputFormat::Csv { .. });
    let bytes = table.columns.iter().filter(|it| is_base64 && it.data_type == DataType::Bytes);
    bytes.map(|it| format!("from_base64({0}) AS {0}", name(&it.name))).collect()
}

fn partition(table: &Table, column: &Field, text: &str) -> String {
    let text = format!("nullif({text}, {})", quote_text(&table.style.default_name));
    match type_name(&column.data_type).as_str() {
        "VARCHAR" => format!("{text} AS {}", name(&column.name)),
        data_type => format!("CAST({text} AS {data_type}) AS {}", name(&column.name)),
    }
}

/// The type that reads a value from text.
fn type_name(data_type: &DataType) -> String {
    let fixed = match data_type {
        DataType::String | DataType::Bytes => "VARCHAR",
        DataType::Time { .. } => "TIME",
        DataType::Timestamp { precision: 7.. } => "TIMESTAMP_NS",
        DataType::Timestamp { .. } => "TIMESTAMP",
        DataType::TimestampLtz { .. } => "TIMESTAMPTZ",
        DataType::Array(element) => return format!("{}[]", type_name(&element.data_type)),
        DataType::Map { value, .. } => {
            return format!("MAP(VARCHAR, {})", type_name(&value.data_type));
        }
        DataType::Row(fields) => {
            let field = |it: &Field| format!("{} {}", name(&it.name), type_name(&it.data_type));
            return format!("STRUCT({})", Vec::from_iter(fields.iter().map(field)).join(", "));
        }
        alike => return crate::sql::type_name(alike),
    };
    fixed.into()
}

fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
