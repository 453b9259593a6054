//! Athena's partition projection: it works out the folders' names, and needs no list of them.

use std::collections::BTreeSet;

use super::athena::word;
use super::table::Table;
use crate::data::{DataType, Field, Timestamp};
use crate::expr::escape_level;
use crate::sql::quote_name;
use crate::time::civil::{DAY_SECONDS, Date, year_start};
use crate::time::{Part, Pattern, text};

/// Every minute of a day. Glue limits a table's properties.
const MAX_ENUM_VALUES: usize = 1440;
const LEAP_YEAR: i64 = 2024;

pub struct Projection {
    pub columns: Vec<String>,
    pub properties: Vec<(String, String)>,
}

/// A column's properties, after `projection.NAME.`.
type Rule = Vec<(&'static str, String)>;

pub fn of(table: &Table, since_day: i32, notes: &mut Vec<String>) -> Projection {
    let mut properties = vec![("projection.enabled".into(), "true".into())];
    let (mut columns, mut template) = (Vec::new(), format!("{}/", table.location));
    for (column, pattern) in table.partitions.iter().zip(&table.patterns) {
        let name = word(&column.name);
        let rule = rule(column, pattern.as_ref(), since_day).unwrap_or_else(|| {
            notes.push(format!(
                "silt cannot list the values of `{name}`: each query needs {name} = '…'."
            ));
            vec![("type", "injected".into())]
        });
        if rule.contains(&("interval.unit", "MINUTES".into())) {
            notes.push(format!(
                "Bound `{name}` in each query: a year of it is half a million folders."
            ));
        }
        let data_type =
            if column.data_type.is_integer() && rule[0].1 == "integer" { "int" } else { "string" };
        columns.push(format!("{} {data_type}", quote_name(&name)));
        properties.extend(
            rule.into_iter().map(|(key, value)| (format!("projection.{name}.{key}"), value)),
        );
        if table.style.hive {
            template += &format!("{}=", escaped(&column.name));
        }
        template += &format!("${{{name}}}/");
    }
    properties.push(("storage.location.template".into(), template));
    if table.patterns.iter().flatten().any(|pattern| pattern.has(Part::Year)) {
        let mut since = Vec::new();
        text::write_date(since_day, &mut since);
        notes.push(format!(
            "Athena sees the folders from {} (--since) to tomorrow, and not {}.",
            String::from_utf8_lossy(&since),
            table.style.default_name,
        ));
    }
    Projection { columns, properties }
}

fn rule(column: &Field, pattern: Option<&Pattern>, since_day: i32) -> Option<Rule> {
    if column.data_type == DataType::Boolean {
        return Some(vec![("type", "enum".into()), ("values", "false,true".into())]);
    }
    let pattern = pattern.filter(|it| !it.has(Part::Offset) && !it.has(Part::WeekYear))?;
    let finest = pattern.parts().max()?;
    if !pattern.has(Part::Year) {
        return listed(pattern, finest);
    } else if column.data_type.is_integer() && finest == Part::Year && pattern.text() != "yy" {
        let first = Date::from_days(since_day.into()).year;
        return Some(vec![("type", "integer".into()), ("range", format!("{first},2099"))]);
    }
    let unit = match finest {
        Part::Year => "YEARS",
        Part::Month => "MONTHS",
        Part::DayOfYear | Part::Day | Part::Weekday => "DAYS",
        Part::Hour | Part::Hour12 => "HOURS",
        Part::Minute => "MINUTES",
        _ => return None,
    };
    let first = shown(pattern, i64::from(since_day) * DAY_SECONDS);
    (!first.contains(',')).then(|| {
        vec![
            ("type", "date".into()),
            ("format", escaped_pattern(pattern.text())),
            // Athena's NOW is in UTC, and the job's zone may be ahead of it.
            ("range", format!("{first},NOW+1DAYS")),
            ("interval", "1".into()),
            ("interval.unit", unit.into()),
        ]
    })
}

/// Without a year in it, a level has only so many values.
fn listed(pattern: &Pattern, finest: Part) -> Option<Rule> {
    let step = finest.granule_seconds().filter(|seconds| *seconds >= 60)?;
    let days = if pattern.parts().min()? >= Part::Afternoon { 1 } else { 366 };
    let start = year_start(LEAP_YEAR) * DAY_SECONDS;
    let times = (start..start + days * DAY_SECONDS).step_by(step as usize);
    let mut values: BTreeSet<String> = times.map(|seconds| shown(pattern, seconds)).collect();
    if pattern.parts().eq([Part::Week]) {
        values.insert("53".into());
    }
    if let Some(rule) = counted(&values) {
        return Some(rule);
    }
    let is_listable = values.len() <= MAX_ENUM_VALUES && !values.iter().any(|it| it.contains(','));
    is_listable.then(|| vec![("type", "enum".into()), ("values", Vec::from_iter(values).join(","))])
}

/// The rule for values that are all the numbers of a range.
fn counted(values: &BTreeSet<String>) -> Option<Rule> {
    let numbers: BTreeSet<u32> = values.iter().map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let (first, last) = (*numbers.first()?, *numbers.last()?);
    let digits = values.iter().map(String::len).min()?;
    (first..=last).all(|number| values.contains(&format!("{number:0digits$}"))).then(|| {
        vec![
            ("type", "integer".into()),
            ("range", format!("{first},{last}")),
            ("digits", digits.to_string()),
        ]
    })
}

/// A time as its folder's name has it.
fn shown(pattern: &Pattern, seconds: i64) -> String {
    let mut text = Vec::new();
    pattern.format(Timestamp { seconds, nanos: 0 }, 0, &mut text);
    escaped(&String::from_utf8_lossy(&text))
}

fn escaped(text: &str) -> String {
    let mut out = String::new();
    escape_level(text, &mut out);
    out
}

/// The pattern of the folder's name, which has `%3A` where the time has `:`.
fn escaped_pattern(pattern: &str) -> String {
    let (mut out, mut literal, mut is_quoted) = (String::new(), String::new(), false);
    let flush = |literal: &mut String, out: &mut String| {
        let text = escaped(&std::mem::take(literal));
        let quote = if text.contains(|c: char| c.is_ascii_alphabetic()) { "'" } else { "" };
        out.extend([quote, &text, quote]);
    };
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_none() => is_quoted = !is_quoted,
            'a'..='z' | 'A'..='Z' if !is_quoted => {
                flush(&mut literal, &mut out);
                out.push(letter);
            }
            _ => literal.push(letter),
        }
    }
    flush(&mut literal, &mut out);
    out
}
