//! The filesystem table.

use std::time::Duration;

use super::options::Options;
use super::tables::{physical_columns, position};
use super::{Checked, Rolling, Sink, format_options};
use crate::data::Field;
use crate::expr::PathStyle;
use crate::format::OutputFormat;
use crate::sql::ast::{ColumnKind, Table};

const FILE_BYTES: std::ops::RangeInclusive<u64> = 1..=1 << 40;

const IGNORED: [&str; 6] = [
    "compaction.parallelism",
    "sink.parallelism",
    "sink.shuffle-by-partition.enable",
    "source.monitor-interval",
    "source.path.regex-pattern",
    "source.report-statistics",
];

/// All but the markers, which need the query.
pub(super) fn read(
    table: &Table,
    options: &mut Options<'_>,
    settings: &mut Options<'_>,
) -> Checked<Sink> {
    options.required("connector", "filesystem")?;
    options.only("connector", &["filesystem"], "silt writes only to 'filesystem'")?;
    options.ignore("", &IGNORED);
    let (columns, partition_columns) = split_columns(table)?;
    let format = format_options::output(options, settings)?;
    format.check(&columns).map_err(|why| options.fault("format", why))?;
    Ok(Sink {
        table_name: table.name.text.clone(),
        path: options.required("path", "s3://bucket/table")?,
        dead_letter_path: settings.text("silt.dead-letter.path")?,
        extension: extension(&format, settings)?,
        format,
        columns,
        partition_columns,
        rolling: rolling(options, settings)?,
        markers: None,
    })
}

/// The file's columns, and the partition columns in the order of their levels.
fn split_columns(table: &Table) -> Checked<(Vec<Field>, Vec<Field>)> {
    let is_written =
        |kind: &ColumnKind| matches!(kind, ColumnKind::Metadata { is_virtual: false, .. });
    if let Some(column) = table.columns.iter().find(|column| is_written(&column.kind)) {
        let fix = "make it an ordinary column, or add (EXCLUDING METADATA) to the LIKE";
        return Err(column.name.at.fault(format!("files have no METADATA to write to; {fix}")));
    }
    let (mut columns, mut levels) = (physical_columns(table), Vec::new());
    for name in &table.partitioned_by {
        let column = columns.remove(position(&columns, name)?);
        if !column.data_type.is_scalar() {
            return Err(name
                .at
                .fault("an ARRAY, MAP or ROW cannot name a folder; select one value of it"));
        }
        levels.push(column);
    }
    if columns.is_empty() {
        return Err(table
            .name
            .at
            .fault("the files would be empty; add a column that is not in PARTITIONED BY"));
    }
    Ok((columns, levels))
}

/// A codec's ending stays, since readers choose the codec by it.
fn extension(format: &OutputFormat, settings: &mut Options<'_>) -> Checked<String> {
    let usual = format.extension();
    let codec = usual.find('.').map_or("", |at| &usual[at..]);
    let is_plain = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric());
    let with_codec = |text: &str| {
        let text = text.trim_start_matches('.');
        let base = text.strip_suffix(codec).unwrap_or(text);
        (base.split('.').all(is_plain) && base.len() <= 32).then(|| format!("{base}{codec}"))
    };
    let expected = "letters and digits, such as 'json'";
    let given = settings.parsed("silt.file-extension", expected, with_codec)?;
    Ok(given.unwrap_or(usual))
}

fn rolling(options: &mut Options<'_>, settings: &mut Options<'_>) -> Checked<Rolling> {
    let minutes = |count: u64| Duration::from_secs(60 * count);
    let checkpoints =
        settings.duration("execution.checkpointing.interval")?.filter(|it| !it.is_zero());
    let rolled = options.bytes("sink.rolling-policy.file-size", FILE_BYTES)?;
    let compacts = options.flag("auto-compaction")?.unwrap_or(false);
    let compacted = options.bytes("compaction.file-size", FILE_BYTES)?.filter(|_| compacts);
    Ok(Rolling {
        file_bytes: compacted.or(rolled).unwrap_or(128 << 20),
        rollover_interval: options
            .duration("sink.rolling-policy.rollover-interval")?
            .or(checkpoints)
            .unwrap_or(minutes(5)),
        inactivity_interval: options.duration("sink.rolling-policy.inactivity-interval")?,
        check_interval: options.duration("sink.rolling-policy.check-interval")?,
        sweep_grace: settings.duration("silt.sweep-grace")?.unwrap_or(minutes(30)),
    })
}

pub(super) fn path_style(
    sink: &Sink,
    options: &mut Options<'_>,
    settings: &mut Options<'_>,
) -> Checked<PathStyle> {
    let name = |text: &str| (1..=100).contains(&text.len()).then(|| text.to_owned());
    let default_name =
        options.parsed("partition.default-name", "a name of 1 to 100 bytes", name)?;
    Ok(PathStyle {
        names: sink.partition_columns.iter().map(|column| column.name.clone()).collect(),
        hive: settings
            .choice("silt.partition-style", &[("hive", true), ("plain", false)])?
            .unwrap_or(true),
        default_name: default_name.unwrap_or_else(|| "__DEFAULT_PARTITION__".into()),
    })
}
