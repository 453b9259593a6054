//! Conversions between types.

use super::failure::{Cause, Failure};
use super::frame::{Checked, Frame, Outcome, check_length};
use super::graph::{Built, Form, Graph, Term};
use super::show::write_value;
use super::types::*;
use crate::data::{DataType, Field, Timestamp, Value, number};
use crate::sql::ast::Type;
use crate::sql::type_name;
use crate::time::civil::{self, DAY_SECONDS, SECOND_NANOS};
use crate::time::{Dialect, Pattern, Zone, text};

/// Takes any value but NULL.
type Convert = Box<dyn for<'a> Fn(Value<'a>, &Frame<'_, 'a>) -> Outcome<'a> + Send + Sync>;

fn convert(
    function: impl for<'a> Fn(Value<'a>, &Frame<'_, 'a>) -> Outcome<'a> + Send + Sync + 'static,
) -> Option<Convert> {
    Some(Box::new(function))
}

impl Graph {
    pub fn cast(&mut self, term: &Term, to: &DataType) -> Built {
        self.cast_or(term, to, false)
    }

    /// CAST or TRY_CAST as the job writes it.
    pub fn explicit_cast(&mut self, term: &Term, to: &Type, or_null: bool) -> Built {
        let cast = self.cast_or(term, &to.data_type, or_null)?;
        let Some((length, padded)) = to.length else { return Ok(cast) };
        let name = format!("CAST to {} {length}", if padded { "length" } else { "at most" });
        self.add_strict(&name, term.at, &[cast], to.data_type.clone(), move |[value], frame| {
            check_length(if padded { length } else { 0 })?;
            fit_length(value, length, padded, frame)
        })
    }

    /// Converts a term for a column of the sink.
    pub fn assign(&mut self, term: &Term, column: &Field) -> Built {
        if term.form != Form::Null && !is_assignable(&term.data_type, &column.data_type) {
            let (name, from, to) = (&column.name, term.type_name(), type_name(&column.data_type));
            return Err(term.at.fault(format!(
                "this is {from}, but goes into column `{name}`, which is {to}; \
                 columns are matched by position: check their order, or write CAST(… AS {to})"
            )));
        }
        let cast = self.cast(term, &column.data_type)?;
        if column.nullable {
            return Ok(cast);
        }
        let id = cast.id;
        self.add("NOT NULL", term.at, &[cast], column.data_type.clone(), move |frame| {
            Some(frame.value(id)?)
                .filter(|value| !value.is_null())
                .ok_or(Cause::NullInNotNull.into())
        })
    }

    fn cast_or(&mut self, term: &Term, to: &DataType, or_null: bool) -> Built {
        let from = &term.data_type;
        if term.form == Form::Null || term.form == Form::Value && changes_nothing(from, to) {
            return Ok(term.retyped(to));
        }
        match (from, to) {
            (
                DataType::TimestampLtz { .. },
                DataType::Timestamp { .. } | DataType::Date | DataType::Time { .. },
            ) => {
                let local = self.local(term)?;
                return self.cast(&local, to);
            }
            (
                DataType::Timestamp { .. } | DataType::Date | DataType::Time { .. },
                DataType::TimestampLtz { precision },
            ) => {
                let (zone, precision) = (self.zone, *precision);
                return self.add_strict(
                    "CAST",
                    term.at,
                    std::slice::from_ref(term),
                    to.clone(),
                    move |[value], _| timestamp(truncate(zone.to_instant(value.time()), precision)),
                );
            }
            _ => {}
        }
        let Some(convert) = converter(from, to, self.zone).filter(|_| !term.is_interval()) else {
            return Err(term.at.fault(cannot_cast(term, to)));
        };
        let name = format!("{} to {}", if or_null { "TRY_CAST" } else { "CAST" }, type_name(to));
        let cast = self.add_strict(
            &name,
            term.at,
            std::slice::from_ref(term),
            to.clone(),
            move |[value], frame| {
                convert(value, frame)
                    .or_else(|failure| if or_null { Ok(Value::Null) } else { Err(failure) })
            },
        )?;
        self.note_cast(term, &cast);
        Ok(cast)
    }

    fn note_cast(&mut self, from: &Term, cast: &Term) {
        if let (DataType::Timestamp { .. }, DataType::Date) = (&from.data_type, &cast.data_type)
            && let Ok(pattern) = Pattern::new("yyyy-MM-dd", Dialect::Formatter)
        {
            self.note_granule(cast, from, Some(DAY_SECONDS));
            self.note_shows(cast, from.id, pattern);
        } else if (cast.data_type == DataType::String || cast.data_type.is_integer())
            && let Some((time, pattern)) = self.facts[from.id].shows.clone()
            && let Some(pattern) =
                if cast.data_type.is_integer() { pattern.as_number() } else { Some(pattern) }
        {
            self.note_shows(cast, time, pattern);
        }
    }

    /// An instant as a zone-less time in the job's zone. Other terms stay as they are.
    pub(super) fn local(&mut self, term: &Term) -> Built {
        let DataType::TimestampLtz { precision } = term.data_type else { return Ok(term.clone()) };
        let (zone, data_type) = (self.zone, DataType::Timestamp { precision });
        if zone == Zone::UTC {
            return Ok(term.retyped(&data_type));
        }
        let local = self.add_strict(
            "local time",
            term.at,
            std::slice::from_ref(term),
            data_type,
            move |[value], _| timestamp(zone.to_local(value.time())),
        )?;
        self.facts[local.id].instant = Some((term.id, zone));
        Ok(local)
    }
}

fn cannot_cast(term: &Term, to: &DataType) -> String {
    let fix = match &term.data_type {
        from if is_number(from) && is_temporal(to) => "; for an epoch write TO_TIMESTAMP_LTZ(x, 3)",
        from if is_temporal(from) && is_number(to) => "; write UNIX_TIMESTAMP(CAST(x AS STRING))",
        _ => "",
    };
    format!("{} cannot be cast to {}{fix}", term.type_name(), type_name(to))
}

fn changes_nothing(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let field = |a: &Field, b: &Field| {
        (b.nullable || !a.nullable) && changes_nothing(&a.data_type, &b.data_type)
    };
    match (from, to) {
        (Decimal { precision: p1, scale: s1 }, Decimal { precision: p2, scale: s2 }) => {
            s1 == s2 && p1 <= p2
        }
        (Time { precision: a }, Time { precision: b })
        | (Timestamp { precision: a }, Timestamp { precision: b })
        | (TimestampLtz { precision: a }, TimestampLtz { precision: b }) => a <= b,
        (Array(a), Array(b)) => field(a, b),
        (Map { key: k1, value: v1 }, Map { key: k2, value: v2 }) => field(k1, k2) && field(v1, v2),
        (Row(a), Row(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| field(a, b)),
        _ => from == to || from.is_integer() && to.is_integer() && digits(from) <= digits(to),
    }
}

fn converter(from: &DataType, to: &DataType, zone: Zone) -> Option<Convert> {
    use DataType::*;
    let (source, target) = (from.clone(), to.clone());
    match (from, to) {
        _ if changes_nothing(from, to) => convert(|value, _| Ok(value)),
        (_, String) if from.is_integer() => convert(|value, frame| {
            Ok(Value::Str(frame.arena.alloc_str(itoa::Buffer::new().format(value.int()))))
        }),
        (_, String) => {
            convert(move |value, frame| frame.text(|out| write_value(value, &source, zone, out)))
        }
        (String, Bytes) => convert(|value, _| Ok(Value::Bytes(value.text().as_bytes()))),
        (String, Boolean) => convert(|value, _| Ok(Value::Bool(parse_boolean(value.text())?))),
        (String, _) if is_number(to) => {
            convert(move |value, frame| parse_number(value.text(), &target, frame))
        }
        (String, _) if is_temporal(to) => {
            convert(move |value, _| parse_temporal(value.text(), &target, zone))
        }
        (Boolean, _) if is_number(to) => convert(move |value, frame| {
            convert_number(Value::Int((value == Value::Bool(true)).into()), 0, &target, frame)
        }),
        (_, Boolean) if from.is_integer() => convert(|value, _| Ok(Value::Bool(value.int() != 0))),
        _ if is_number(from) && is_number(to) => {
            let scale = digits(from).1;
            convert(move |value, frame| convert_number(value, scale, &target, frame))
        }
        (Date, Time { .. }) | (Time { .. }, Date) => None,
        _ if is_temporal(from) && is_temporal(to) => convert(move |value, _| {
            let time = match (&source, &target) {
                (TimestampLtz { .. }, TimestampLtz { .. }) => value.time(),
                (TimestampLtz { .. }, _) => zone.to_local(value.time()),
                (_, TimestampLtz { .. }) => zone.to_instant(value.time()),
                _ => value.time(),
            };
            temporal(truncate(time, time_precision(&target)), &target)
        }),
        _ => nested_converter(from, to, zone),
    }
}

fn nested_converter(from: &DataType, to: &DataType, zone: Zone) -> Option<Convert> {
    let field = |from: &Field, to: &Field| {
        let (inner, nullable) = (converter(&from.data_type, &to.data_type, zone)?, to.nullable);
        convert(move |value, frame| match value {
            Value::Null if nullable => Ok(value),
            Value::Null => Err(Cause::NullInNotNull.into()),
            _ => inner(value, frame),
        })
    };
    match (from, to) {
        (DataType::Array(from), DataType::Array(to)) => {
            let element = field(from, to)?;
            convert(move |value, frame| {
                let Value::Array(items) = value else { return Ok(value) };
                frame.list(items.iter().map(|item| element(*item, frame))).map(Value::Array)
            })
        }
        (DataType::Row(from), DataType::Row(to)) if from.len() == to.len() => {
            let fields: Vec<Convert> =
                from.iter().zip(to).map(|(a, b)| field(a, b)).collect::<Option<_>>()?;
            convert(move |value, frame| {
                let Value::Row(values) = value else { return Ok(value) };
                frame
                    .list(values.iter().zip(&fields).map(|(value, field)| field(*value, frame)))
                    .map(Value::Row)
            })
        }
        (DataType::Map { key: k1, value: v1 }, DataType::Map { key: k2, value: v2 }) => {
            let (key, item) = (field(k1, k2)?, field(v1, v2)?);
            convert(move |value, frame| {
                let Value::Map(entries) = value else { return Ok(value) };
                let entries = frame.arena.alloc_slice_copy(entries);
                for entry in entries.iter_mut() {
                    *entry = (key(entry.0, frame)?, item(entry.1, frame)?);
                }
                Ok(Value::Map(entries))
            })
        }
        _ => None,
    }
}

fn fit_length<'a>(
    value: Value<'a>,
    length: usize,
    padded: bool,
    frame: &Frame<'_, 'a>,
) -> Outcome<'a> {
    if let Value::Bytes(bytes) = value {
        let length = if padded { length } else { length.min(bytes.len()) };
        let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
        return Ok(Value::Bytes(frame.arena.alloc_slice_fill_with(length, byte)));
    }
    let text = value.text();
    match text.char_indices().nth(length) {
        Some((end, _)) => Ok(Value::Str(&text[..end])),
        None if !padded => Ok(value),
        None => frame.text(|out| {
            out.extend_from_slice(text.as_bytes());
            out.resize(text.len() + length - text.chars().count(), b' ');
        }),
    }
}

fn parse_boolean(text: &str) -> Result<bool, Cause> {
    let is_one_of = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match (is_one_of(["true", "t", "yes", "y", "1"]), is_one_of(["false", "f", "no", "n", "0"])) {
        (false, false) => Err(Cause::BadCast),
        (is_true, _) => Ok(is_true),
    }
}

fn parse_number<'a>(text: &str, to: &DataType, frame: &Frame<'_, 'a>) -> Outcome<'a> {
    let text = text.trim_ascii();
    let value = match *to {
        DataType::Float => number::parse_float(text).map(Value::Float),
        DataType::Double => number::parse_double(text).map(Value::Double),
        DataType::Decimal { precision, scale } => {
            return match number::parse_decimal(text.as_bytes(), precision, scale) {
                None if !text.parse().is_ok_and(f64::is_finite) => Err(Cause::BadCast.into()),
                unscaled => frame.decimal(unscaled),
            };
        }
        _ => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let whole =
                if matches!(whole, "" | "-" | "+") && !fraction.is_empty() { "0" } else { whole };
            let fits = |whole: &i64| {
                integer_range(to).contains(whole) && fraction.bytes().all(|b| b.is_ascii_digit())
            };
            whole.parse().ok().filter(fits).map(Value::Int)
        }
    };
    value.ok_or(Cause::BadCast.into())
}

/// `scale` is that of the value, if it is a DECIMAL.
fn convert_number<'a>(
    value: Value<'a>,
    scale: u8,
    to: &DataType,
    frame: &Frame<'_, 'a>,
) -> Outcome<'a> {
    let is_exact = matches!(value, Value::Int(_) | Value::Decimal(_));
    let approximate = || match value {
        // Through text, so that it is rounded once.
        Value::Decimal(unscaled) => {
            let text = frame.text(|out| number::write_decimal(*unscaled, scale, out))?;
            Ok(text.text().parse().unwrap_or(f64::NAN))
        }
        _ => Ok::<f64, Failure>(value.double()),
    };
    match *to {
        DataType::Double => Ok(Value::Double(approximate()?)),
        DataType::Float => match approximate()? {
            double if double.is_finite() && (double as f32).is_infinite() => {
                Err(Cause::Overflow.into())
            }
            double => Ok(Value::Float(double as f32)),
        },
        DataType::Decimal { precision, scale: to_scale } if is_exact => {
            frame.decimal(number::rescale_decimal(value.unscaled(), scale, precision, to_scale))
        }
        DataType::Decimal { precision, scale } => {
            let text = frame.text(|out| number::write_double(value.double(), out))?;
            frame.decimal(number::parse_decimal(text.text().as_bytes(), precision, scale))
        }
        _ if is_exact => {
            integer(i64::try_from(value.unscaled() / 10i128.pow(scale.into())).ok(), to)
        }
        _ if value.double().is_nan() => Err(Cause::Overflow.into()),
        _ => integer(i64::try_from(value.double() as i128).ok(), to),
    }
}

pub(super) fn integer<'a>(whole: Option<i64>, data_type: &DataType) -> Outcome<'a> {
    let fitting = whole.filter(|whole| integer_range(data_type).contains(whole));
    fitting.map(Value::Int).ok_or(Cause::Overflow.into())
}

fn parse_temporal<'a>(source: &str, to: &DataType, zone: Zone) -> Outcome<'a> {
    let source = source.trim_ascii().as_bytes();
    let time = match to {
        _ if source.is_empty() => return Ok(Value::Null),
        DataType::Time { .. } => text::parse_time(source)
            .map(|nanos| Value::Time(nanos).time())
            .or_else(|| text::parse_sql(&[b"1970-01-01 ", source].concat())),
        DataType::TimestampLtz { .. } => {
            text::parse_loosely(source).map(|read| zone.instant_of(read))
        }
        _ => text::parse_loosely(source).map(|read| zone.local_of(read)),
    };
    temporal(truncate(time.ok_or(Cause::BadTimeCast)?, time_precision(to)), to)
}

#[inline]
pub(super) fn truncate(time: Timestamp, precision: u8) -> Timestamp {
    // Most times are in whole seconds, and need no division.
    if time.nanos == 0 {
        return time;
    }
    Timestamp { nanos: time.nanos - time.nanos % 10u32.pow(9 - u32::from(precision)), ..time }
}

#[inline]
pub(super) fn timestamp<'a>(time: Timestamp) -> Outcome<'a> {
    if civil::in_range(time) {
        Ok(Value::Timestamp(time))
    } else {
        Err(Cause::TimeOutOfRange.into())
    }
}

/// The part of a time that this type holds.
pub(super) fn temporal<'a>(time: Timestamp, data_type: &DataType) -> Outcome<'a> {
    let whole = timestamp(time)?;
    Ok(match data_type {
        DataType::Date => Value::Date(time.seconds.div_euclid(DAY_SECONDS) as i32),
        DataType::Time { .. } => {
            Value::Time(time.seconds.rem_euclid(DAY_SECONDS) * SECOND_NANOS + i64::from(time.nanos))
        }
        _ => whole,
    })
}
