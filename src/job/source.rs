//! The Kafka table.

use super::options::Options;
use super::tables::physical_columns;
use super::{Checked, Source, format_options, kafka_options};
use crate::data::Field;
use crate::format::{SourceFormat, SourcePart};
use crate::sql::ast::Table;
use crate::sql::suggest;

/// Kafka's own limit on a topic's name.
const MAX_TOPIC_BYTES: usize = 249;

pub(super) fn read(
    table: &Table,
    mut options: Options<'_>,
    settings: &mut Options<'_>,
) -> Checked<Source> {
    options.required("connector", "kafka")?;
    options.only(
        "connector",
        &["kafka"],
        "silt reads only from 'kafka', and keeps no state by key",
    )?;
    if let Some(at) = table.primary_key {
        return Err(at.fault("silt keeps every record, whatever its key; remove the PRIMARY KEY"));
    }
    let expected = "topic names of letters, digits and ._-, with ; between them";
    let topics = options.parsed("topic", expected, topic_names)?.unwrap_or_default();
    let kafka = kafka_options::read(&mut options)?;
    match (topics.is_empty(), &kafka.topic_pattern) {
        (true, None) => return Err(options.missing("topic", "orders")),
        (false, Some(_)) => {
            return Err(options.fault("topic-pattern", "give it or 'topic', not both"));
        }
        _ => {}
    }
    let format = format(table, &mut options)?;
    options.ignore("", &["scan.parallelism", "scan.watermark.*", "sink.*"]);
    options.finish()?;
    Ok(Source {
        topics,
        format,
        kafka,
        epoch: settings.text("silt.source-epoch")?.unwrap_or_default(),
        partitions: settings
            .number("silt.source-partitions", 1..=1_000_000)?
            .map(|count| count as u32),
    })
}

fn topic_names(text: &str) -> Option<Vec<String>> {
    let is_legal = |name: &str| {
        name.len() <= MAX_TOPIC_BYTES
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
    };
    let mut topics: Vec<String> =
        list(text).map(|name| is_legal(name).then(|| name.into())).collect::<Option<_>>()?;
    let mut seen = std::collections::HashSet::new();
    topics.retain(|topic| seen.insert(topic.clone()));
    (!topics.is_empty()).then_some(topics)
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(';').map(str::trim).filter(|item| !item.is_empty())
}

fn format(table: &Table, options: &mut Options<'_>) -> Checked<SourceFormat> {
    let columns = physical_columns(table);
    let prefix = options.text("key.fields-prefix")?.unwrap_or_default();
    let key_fields = key_fields(options, &columns, &prefix)?;
    let include = "value.fields-include";
    let value_has_key =
        options.choice(include, &[("ALL", true), ("EXCEPT_KEY", false)])?.unwrap_or(true);
    if value_has_key && !prefix.is_empty() {
        return Err(options.fault("key.fields-prefix", format!("add '{include}' = 'EXCEPT_KEY'")));
    }
    let value_fields = (columns.iter().map(|column| column.name.clone()).zip(0..))
        .filter(|(_, index)| value_has_key || !key_fields.iter().any(|(_, key)| key == index))
        .collect();
    if options.has("format") && options.has("value.format") {
        return Err(options.fault("value.format", "give it or 'format', not both"));
    }
    let value_side = if options.has("value.format") { "value." } else { "" };
    let key = match (options.has("key.format"), key_fields.is_empty()) {
        (false, true) => None,
        (true, true) => return Err(options.missing("key.fields", "id")),
        _ => Some(part(options, "key.", key_fields, &columns)?),
    };
    let value = part(options, value_side, value_fields, &columns)?;
    Ok(SourceFormat { columns, key, value })
}

fn key_fields(
    options: &mut Options<'_>,
    columns: &[Field],
    prefix: &str,
) -> Checked<Vec<(String, usize)>> {
    let (names, mut fields) = (options.text("key.fields")?.unwrap_or_default(), Vec::new());
    for name in list(&names) {
        let fault = |why: &str| options.fault("key.fields", why);
        let Some(index) = columns.iter().position(|column| column.name == name) else {
            let fix = suggest(name, columns.iter().map(|column| column.name.as_str()));
            return Err(fault(&format!("expected stored columns, with ; between them{fix}")));
        };
        if fields.iter().any(|(_, earlier)| *earlier == index) {
            return Err(fault("a column is named twice"));
        }
        let inner = name
            .strip_prefix(prefix)
            .ok_or_else(|| fault("each must begin with 'key.fields-prefix'"))?;
        fields.push((inner.to_owned(), index));
    }
    Ok(fields)
}

fn part(
    options: &mut Options<'_>,
    side: &str,
    fields: Vec<(String, usize)>,
    columns: &[Field],
) -> Checked<SourcePart> {
    let format = format_options::input(options, side)?;
    let own: Vec<Field> = fields.iter().map(|(_, index)| columns[*index].clone()).collect();
    format.check(&own).map_err(|why| options.fault(&format!("{side}format"), why))?;
    Ok(SourcePart { format, fields })
}
