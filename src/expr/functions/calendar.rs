//! Parts of a time, and arithmetic on times.

use super::Takes::{Temporal, Text, Whole};
use super::arithmetic::Operator;
use super::{Call, Function, function};
use crate::data::{DataType, Timestamp, Value};
use crate::expr::cast::{integer, temporal, timestamp};
use crate::expr::failure::Cause;
use crate::expr::frame::Checked;
use crate::expr::graph::{Built, Form, Term};
use crate::expr::types::{is_temporal, is_timestamp};
use crate::sql::ast::Interval::{self, Millis, Months};
use crate::sql::{Fault, Position, suggest};
use crate::time::civil::{self, DAY_SECONDS, Date};
use crate::time::{Dialect, Pattern, Zone};

pub const FUNCTIONS: &[Function] = &[
    function("EXTRACT", &[Text, Temporal], |call| {
        let part = call.literal_text(0, "unit")?;
        call.args.swap(0, 1);
        extract(call, &part)
    }),
    function("YEAR, QUARTER, MONTH, WEEK, HOUR, MINUTE, SECOND", &[Temporal], |call| {
        extract(call, call.name)
    }),
    function("DAYOFMONTH", &[Temporal], |call| extract(call, "DAY")),
    function("DAYOFWEEK", &[Temporal], |call| extract(call, "DOW")),
    function("DAYOFYEAR", &[Temporal], |call| extract(call, "DOY")),
    function("TIMESTAMPADD", &[Text, Whole, Temporal], timestamp_add),
    function("TIMESTAMPDIFF", &[Text, Temporal, Temporal], timestamp_difference),
];

const DAY_MILLIS: i64 = DAY_SECONDS * 1000;

/// A part's name, the seconds for which it stays the same, the pattern that shows it, its value.
type PartOfTime = (&'static str, Option<i64>, Option<&'static str>, fn(Timestamp) -> i64);

const DAILY: Option<i64> = Some(DAY_SECONDS);

const PARTS: [PartOfTime; 15] = [
    ("YEAR", DAILY, Some("yyyy"), |time| date(time).year),
    ("ISOYEAR", DAILY, None, |time| civil::iso_week(days(time)).0),
    ("QUARTER", DAILY, Some("Q"), |time| date(time).month.div_ceil(3).into()),
    ("MONTH", DAILY, Some("M"), |time| date(time).month.into()),
    ("WEEK", DAILY, None, |time| civil::iso_week(days(time)).1.into()),
    ("DAY", DAILY, Some("d"), |time| date(time).day.into()),
    ("DOY", DAILY, Some("D"), |time| days(time) - civil::year_start(date(time).year) + 1),
    ("DOW", DAILY, None, |time| i64::from(civil::iso_weekday(days(time))) % 7 + 1),
    ("ISODOW", DAILY, None, |time| civil::iso_weekday(days(time)).into()),
    ("HOUR", Some(3600), Some("H"), |time| time.seconds.rem_euclid(DAY_SECONDS) / 3600),
    ("MINUTE", Some(60), Some("m"), |time| time.seconds.rem_euclid(3600) / 60),
    ("SECOND", Some(1), Some("s"), |time| time.seconds.rem_euclid(60)),
    ("MILLISECOND", None, None, |time| (time.nanos / 1_000_000).into()),
    ("MICROSECOND", None, None, |time| (time.nanos / 1000).into()),
    ("EPOCH", None, None, |time| time.seconds),
];

fn days(time: Timestamp) -> i64 {
    time.seconds.div_euclid(DAY_SECONDS)
}

fn date(time: Timestamp) -> Date {
    Date::from_days(days(time))
}

fn unit(call: &Call<'_>, index: usize) -> Result<Interval, Fault> {
    let name = call.literal_text(index, "unit")?;
    let found = Interval::UNITS.iter().find(|(own, _)| *own == name).map(|(_, length)| *length);
    found.ok_or_else(|| unknown_unit(call.args[index].at, &name, &Interval::UNITS.map(|it| it.0)))
}

fn unknown_unit(at: Position, name: &str, known: &[&str]) -> Fault {
    at.fault(format!("this unit is not known{}", suggest(name, known.iter().copied())))
}

fn extract(call: &mut Call<'_>, name: &str) -> Built {
    let Some(&(_, granule, pattern, part)) = PARTS.iter().find(|part| part.0 == name) else {
        return Err(unknown_unit(call.at, name, &PARTS.map(|part| part.0)));
    };
    if granule == DAILY && matches!(call.type_of(0), DataType::Time { .. }) {
        return Err(call.at.fault(format!("a TIME has no {name}")));
    }
    let time = call.graph.local(&call.args[0])?;
    let result = call.graph.add_strict(
        name,
        call.at,
        std::slice::from_ref(&time),
        DataType::BigInt,
        move |[time], _| Ok(Value::Int(part(timestamp(time.time())?.time()))),
    )?;
    call.graph.note_granule(&result, &time, granule);
    if let Some(Ok(pattern)) = pattern.map(|pattern| Pattern::new(pattern, Dialect::Formatter)) {
        call.graph.note_shows(&result, time.id, pattern);
    }
    Ok(result)
}

fn add(time: Timestamp, interval: Interval) -> Option<Timestamp> {
    match interval {
        Months(count) => {
            let seconds = civil::add_months(days(time), count)? * DAY_SECONDS
                + time.seconds.rem_euclid(DAY_SECONDS);
            Some(Timestamp { seconds, ..time })
        }
        Millis(count) => {
            let moved = Timestamp::from_millis(time.millis().checked_add(count)?);
            Some(Timestamp { nanos: moved.nanos + time.nanos % 1_000_000, ..moved })
        }
    }
}

/// `+`, `-` or `*` with an interval on either side.
pub fn with_interval(call: &mut Call<'_>, operator: Operator) -> Built {
    if operator != Operator::Subtract && !call.args[1].is_interval() {
        call.args.swap(0, 1);
    }
    let (left, form) = (call.args[0].clone(), call.args[1].form);
    let scales =
        operator == Operator::Multiply && left.form == Form::Value && left.data_type.is_integer();
    if scales || operator != Operator::Multiply && left.form == form {
        call.args = call.args.iter().map(|arg| arg.retyped(&DataType::BigInt)).collect();
        return Ok(Term { form, ..call.graph.call(call.name, call.args.clone(), call.at)? });
    }
    if operator == Operator::Multiply || !is_temporal(&left.data_type) {
        return Err(call.mismatch());
    }
    let (sign, in_months) = (if operator == Operator::Add { 1 } else { -1 }, form == Form::Months);
    let name = format!("{} INTERVAL of {}", call.name, if in_months { "months" } else { "time" });
    let data_type = left.data_type.clone();
    let result = call.graph.add_strict(
        &name,
        call.at,
        &call.args,
        data_type.clone(),
        move |[time, count], _| {
            let count = count.int().saturating_mul(sign);
            let interval = match data_type {
                _ if in_months => Months(count),
                DataType::Date => Millis(count - count % DAY_MILLIS),
                _ => Millis(count),
            };
            temporal(add(time.time(), interval).ok_or(Cause::TimeOutOfRange)?, &data_type)
        },
    )?;
    // Jobs add hours to a time to file it by another zone. Markers must know that zone.
    if let (Zone::UTC, Some(millis)) = (call.graph.zone, call.graph.interval_ms(&call.args[1]))
        && let Ok(seconds) = i32::try_from(sign * millis / 1000)
        && millis % 1000 == 0
        && is_timestamp(&left.data_type)
    {
        call.graph.facts[result.id].instant = Some((left.id, Zone::Fixed(seconds)));
    }
    Ok(result)
}

fn timestamp_add(call: &mut Call<'_>) -> Built {
    let unit = unit(call, 0)?;
    if matches!(unit, Millis(..DAY_MILLIS)) && call.type_of(2) == DataType::Date {
        call.cast(2, &DataType::Timestamp { precision: 6 })?;
    }
    let one = call.graph.interval(unit, call.at);
    let interval = call.graph.call("*", vec![call.args[1].clone(), one], call.at)?;
    call.graph.call("+", vec![call.args[2].clone(), interval], call.at)
}

/// Whole units from the first time to the second.
fn timestamp_difference(call: &mut Call<'_>) -> Built {
    let unit = unit(call, 0)?;
    call.unify(1..3)?;
    call.strict(DataType::Int, move |[_, from, to], _| {
        let (from, to) = (timestamp(from.time())?.time(), timestamp(to.time())?.time());
        let count = match unit {
            Millis(length) => (to.millis() - from.millis()) / length,
            Months(length) if from <= to => months_between(from, to) / length,
            Months(length) => -months_between(to, from) / length,
        };
        integer(Some(count), &DataType::Int)
    })
}

fn months_between(earlier: Timestamp, later: Timestamp) -> i64 {
    let month = |time| date(time).year * 12 + i64::from(date(time).month);
    let count = month(later) - month(earlier);
    let overshoots = add(earlier, Months(count)).is_some_and(|it| it.millis() > later.millis());
    count - i64::from(overshoots)
}

/// `FLOOR(time TO unit)` and `CEIL(time TO unit)`. Weeks begin on Sunday.
pub fn round_time(call: &mut Call<'_>, up: bool) -> Built {
    Temporal.check(call.name, &mut call.args[0])?;
    let (unit, given) = (unit(call, 1)?, call.type_of(0));
    call.args[0] = call.graph.local(&call.args[0])?;
    let data_type = call.type_of(0);
    let rounded = call.strict(data_type.clone(), move |[time], _| {
        let time = timestamp(time.time())?.time();
        let floor = Timestamp::from_millis(match unit {
            Months(length) => {
                let Date { year, month, .. } = date(time);
                let first = Date { year, month: month - (month - 1) % length as u32, day: 1 };
                first.days().unwrap_or_default() * DAY_MILLIS
            }
            // 1970 began on a Thursday, four days after a Sunday.
            Millis(length) => time.millis() - (time.millis() + 4 * DAY_MILLIS).rem_euclid(length),
        });
        let rounded =
            if up && floor.millis() < time.millis() { add(floor, unit) } else { Some(floor) };
        temporal(rounded.ok_or(Cause::TimeOutOfRange)?, &data_type)
    })?;
    call.graph.cast(&rounded, &given)
}
