//! The SQL expression that reads a record's time.

use crate::data::{DataType, Field};
use crate::infer::{EpochUnit, Reading, TimeField};
use crate::sql::{is_word, quote_name, quote_text};
use crate::time::Part;

pub fn describe(fields: &[TimeField]) -> String {
    let describe = |field: &TimeField| {
        let readings: Vec<String> = field.readings.iter().map(Reading::to_string).collect();
        format!("`{}`, in {}", field.path.join("."), readings.join(" or "))
    };
    fields.iter().map(describe).collect::<Vec<_>>().join(", or else ")
}

/// `columns` is `None` where the record is the text in `payload`.
pub fn expression(fields: &[TimeField], columns: Option<&[Field]>) -> String {
    let mut times = Vec::new();
    for field in fields {
        let (value, data_type) = match columns {
            Some(columns) => column(&field.path, columns),
            None => (json_value("payload", &field.path, " ERROR ON ERROR"), &DataType::String),
        };
        times.extend(read(&value, data_type, field));
    }
    match &times[..] {
        [only] => only.clone(),
        _ => format!("COALESCE(\n        {}\n    )", times.join(",\n        ")),
    }
}

fn column<'c>(path: &[String], columns: &'c [Field]) -> (String, &'c DataType) {
    let type_of = |fields: &'c [Field], name: &String| {
        let field = fields.iter().find(|field| field.name == *name);
        field.map_or(&DataType::String, |field| &field.data_type)
    };
    let (mut value, mut data_type) = (quote_name(&path[0]), type_of(columns, &path[0]));
    for (depth, name) in path.iter().enumerate().skip(1) {
        (value, data_type) = match data_type {
            DataType::Row(fields) => {
                (format!("{value}.{}", quote_name(name)), type_of(fields, name))
            }
            DataType::Map { value: entry, .. } => {
                (format!("{value}[{}]", quote_text(name)), &entry.data_type)
            }
            _ => return (json_value(&value, &path[depth..], ""), data_type),
        };
    }
    (value, data_type)
}

fn json_value(text: &str, path: &[String], on_error: &str) -> String {
    let step = |name: &String| match name {
        _ if is_word(name) => format!(".{name}"),
        _ if name.contains('\'') => format!("[\"{name}\"]"),
        _ => format!("['{name}']"),
    };
    let path = quote_text(&format!("lax ${}", path.iter().map(step).collect::<String>()));
    format!("JSON_VALUE({text}, {path}{on_error})")
}

fn read(value: &str, data_type: &DataType, field: &TimeField) -> Vec<String> {
    let number_type = if field.has_fraction { "DOUBLE" } else { "BIGINT" };
    let (text, number) = match data_type {
        DataType::Timestamp { .. } | DataType::TimestampLtz { .. } => return vec![value.into()],
        DataType::Date => return vec![format!("CAST({value} AS TIMESTAMP(3))")],
        DataType::String if field.is_quoted => {
            (value.into(), format!("CAST(NULLIF({value}, '') AS {number_type})"))
        }
        DataType::String => (value.into(), format!("CAST({value} AS {number_type})")),
        _ => (format!("CAST({value} AS STRING)"), value.into()),
    };
    let read = |(index, reading): (usize, &Reading)| match reading {
        Reading::Iso if field.has_offset => format!("TO_TIMESTAMP_LTZ({text})"),
        Reading::Iso => format!("TO_TIMESTAMP({text})"),
        Reading::Pattern(pattern) => {
            // TO_TIMESTAMP would drop the offset.
            let has_zone = pattern.has(Part::Offset) && field.has_offset
                || ["'GMT'", "'UTC'"].iter().any(|zone| pattern.text().contains(zone));
            let function = if has_zone { "TO_TIMESTAMP_LTZ" } else { "TO_TIMESTAMP" };
            format!("{function}({text}, {})", quote_text(pattern.text()))
        }
        Reading::Epoch(unit) => epoch(&number, *unit, index + 1 < field.readings.len()),
    };
    field.readings.iter().enumerate().map(read).collect()
}

/// Where a field has epochs in several units, their sizes tell them apart.
fn epoch(number: &str, unit: EpochUnit, has_finer: bool) -> String {
    let decimals = unit as u32;
    if !has_finer {
        return format!("TO_TIMESTAMP_LTZ({number}, {decimals})");
    }
    let small = format!("CASE WHEN ABS({number}) < 1E{} THEN {number} END", 10 + decimals);
    format!("TO_TIMESTAMP_LTZ({small}, {decimals})")
}
