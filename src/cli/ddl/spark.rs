//! A table for Spark SQL.

use super::table::Table;
use super::{csv_marks, hive_text, list};
use crate::data::{DataType, Field};
use crate::format::OutputFormat;
use crate::sql::quote_name;

pub fn statements(table: &Table, notes: &mut Vec<String>) -> Result<Vec<String>, String> {
    let location = match table.location.strip_prefix("s3://") {
        Some(rest) => format!("s3a://{rest}"),
        None => table.location.clone(),
    };
    let (source, mut options) = source(table, notes);
    let columns = match table.has_unknown_fields() {
        true => Vec::new(),
        false => table.columns.iter().map(|it| column(table, it)).collect(),
    };
    let create = |name: &str, columns: Vec<String>, options: Vec<(&str, String)>| {
        let option = |(key, value): (&str, String)| format!("{key} {}", hive_text(&value));
        let columns =
            if columns.is_empty() { String::new() } else { format!(" ({})", list(columns)) };
        let options = match options.is_empty() {
            true => String::new(),
            false => format!(
                "\nOPTIONS ({})",
                Vec::from_iter(options.into_iter().map(option)).join(", ")
            ),
        };
        format!("CREATE TABLE IF NOT EXISTS {}{columns}\nUSING {source}{options}", quote_name(name))
    };
    let name = quote_name(&table.name);
    let mut statements = if table.partitions.is_empty() {
        vec![format!(
            "{}\nLOCATION {}",
            create(&table.name, columns, options),
            hive_text(&location)
        )]
    } else if table.style.hive && !columns.is_empty() {
        let names = Vec::from_iter(table.partitions.iter().map(|it| quote_name(&it.name)));
        // As text, since one folder of the default partition would fail every query otherwise.
        let columns = columns.into_iter().chain(names.iter().map(|name| format!("{name} STRING")));
        let create = create(&table.name, columns.collect(), options);
        notes.push("Run the last statement again to see new folders.".into());
        vec![
            format!(
                "{create}\nPARTITIONED BY ({})\nLOCATION {}",
                names.join(", "),
                hive_text(&location)
            ),
            format!("ALTER TABLE {name} RECOVER PARTITIONS"),
        ]
    } else {
        let files = format!("{}_unpartitioned", table.name);
        options.push(("recursiveFileLookup", "true".into()));
        options.push(("path", table.glob(&location, |c| format!("\\{c}"))));
        notes.push(format!("To see new files: REFRESH TABLE {}", quote_name(&files)));
        let levels = (0..table.partitions.len()).map(|index| level(table, index));
        vec![
            create(&files, columns, options),
            format!(
                "CREATE OR REPLACE VIEW {name} AS\nSELECT *,{}FROM {}",
                list(levels),
                quote_name(&files)
            ),
        ]
    };
    if statements.iter().any(|sql| sql.contains("${")) {
        // Or a name such as `${env:HOME}` would be replaced.
        statements.insert(0, "SET spark.sql.variable.substitute = false".into());
    }
    Ok(statements)
}

fn source(table: &Table, notes: &mut Vec<String>) -> (&'static str, Vec<(&'static str, String)>) {
    match &table.format {
        OutputFormat::Json { .. } => ("json", Vec::new()),
        OutputFormat::Raw { .. } if table.has_unknown_fields() => {
            notes.push(
                "Spark reads every file to find the columns. With --lines, silt names them.".into(),
            );
            ("json", Vec::new())
        }
        OutputFormat::Raw { .. } => ("text", Vec::new()),
        OutputFormat::Parquet(_) => ("parquet", Vec::new()),
        OutputFormat::Avro(_) => {
            notes.push("Spark needs its spark-avro package.".into());
            ("avro", Vec::new())
        }
        OutputFormat::Csv { options, .. } => {
            let dialect = &options.dialect;
            let [delimiter, quote, escape] = csv_marks(dialect);
            let mut options = vec![
                ("sep", delimiter),
                ("quote", quote),
                ("escape", escape),
                ("multiLine", dialect.quote.is_some().to_string()),
                ("lineSep", "\n".into()),
            ];
            options.extend(dialect.null_literal.clone().map(|text| ("nullValue", text)));
            ("csv", options)
        }
    }
}

/// A partition column, cut out of the file's URL, where the folder's name is escaped once more.
fn level(table: &Table, index: usize) -> String {
    let decode = |text: String| match table.escapes_level(index) {
        true => format!("url_decode(replace({text}, '+', '%2B'))"),
        false => text,
    };
    let place = table.partitions.len() + 1 - index;
    let level = decode(format!("split_part(_metadata.file_path, '/', -{place})"));
    let value = if table.style.hive { format!("split_part({level}, '=', 2)") } else { level };
    format!("{} AS {}", decode(value), quote_name(&table.partitions[index].name))
}

fn column(table: &Table, column: &Field) -> String {
    format!("{} {}", quote_name(&column.name), type_name(table, &column.data_type))
}

fn type_name(table: &Table, data_type: &DataType) -> String {
    let is_csv = matches!(table.format, OutputFormat::Csv { .. });
    let is_avro = matches!(table.format, OutputFormat::Avro(_));
    let has_local_times = !matches!(table.format, OutputFormat::Avro(it) if !it.local_timestamps);
    let inner = |field: &Field| type_name(table, &field.data_type);
    let fixed = match data_type {
        _ if matches!(table.format, OutputFormat::Raw { .. }) => "STRING",
        DataType::Array(_) | DataType::Row(_) | DataType::Bytes if is_csv => "STRING",
        DataType::TinyInt | DataType::SmallInt if is_avro => "INT",
        DataType::Bytes => "BINARY",
        DataType::Time { .. } if table.is_text() => "STRING",
        DataType::Time { precision: ..=3 } => "INT",
        DataType::Time { .. } => "BIGINT",
        DataType::Timestamp { precision } | DataType::TimestampLtz { precision }
            if table.counts_nanos(*precision) =>
        {
            "BIGINT"
        }
        DataType::Timestamp { .. } if has_local_times => "TIMESTAMP_NTZ",
        DataType::Timestamp { .. } | DataType::TimestampLtz { .. } => "TIMESTAMP",
        DataType::Array(element) => return format!("ARRAY<{}>", inner(element)),
        DataType::Map { key, value } => return format!("MAP<{}, {}>", inner(key), inner(value)),
        DataType::Row(fields) => {
            let field = |it: &Field| format!("{}: {}", quote_name(&it.name), inner(it));
            return format!("STRUCT<{}>", Vec::from_iter(fields.iter().map(field)).join(", "));
        }
        alike => return crate::sql::type_name(alike),
    };
    fixed.into()
}
