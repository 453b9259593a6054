//! Rows to Avro's binary encoding, in which both Avro and Parquet files are staged.

use super::wire::{write_bytes, write_decimal, write_long};
use crate::data::{DataType, Field, Reason, Row, Timestamp, Value};
use crate::format::TimeUnit;
use crate::format::rows::{Fault, fault, in_field, null_in_not_null};
use crate::format::scalar::misfit;
use crate::short_text::append;

impl TimeUnit {
    fn for_precision(precision: u8) -> Self {
        match precision {
            ..=3 => Self::Millis,
            4..=6 => Self::Micros,
            _ => Self::Nanos,
        }
    }

    #[inline]
    pub(in crate::format) fn nanos(self) -> i64 {
        match self {
            Self::Millis => 1_000_000,
            Self::Micros => 1_000,
            Self::Nanos => 1,
        }
    }

    #[inline]
    pub(super) fn timestamp(self, count: i64) -> Timestamp {
        let split = |per_second: i64| Timestamp {
            seconds: count.div_euclid(per_second),
            nanos: (count.rem_euclid(per_second) * self.nanos()) as u32,
        };
        match self {
            Self::Millis => split(1_000),
            Self::Micros => split(1_000_000),
            Self::Nanos => split(1_000_000_000),
        }
    }

    #[inline]
    fn count(self, time: Timestamp) -> Option<i64> {
        let unit = self.nanos() as u32;
        let whole = i128::from(time.seconds) * i128::from(1_000_000_000 / unit);
        i64::try_from(whole + i128::from(time.nanos / unit)).ok()
    }
}

/// The units in which a format counts times of a given precision.
#[derive(Debug, Clone, Copy)]
pub enum Units {
    Avro,
    Parquet { timestamps: Option<TimeUnit> },
}

impl Units {
    pub fn of_time(self, precision: u8) -> TimeUnit {
        match self {
            Self::Avro => TimeUnit::for_precision(precision.min(6)),
            Self::Parquet { .. } => TimeUnit::for_precision(precision),
        }
    }

    pub fn of_timestamp(self, precision: u8) -> TimeUnit {
        match self {
            Self::Avro => TimeUnit::for_precision(precision),
            Self::Parquet { timestamps } => {
                timestamps.unwrap_or(TimeUnit::for_precision(precision.max(6)))
            }
        }
    }
}

pub struct BinaryEncoder {
    columns: Vec<Field>,
    units: Units,
}

impl BinaryEncoder {
    pub fn new(columns: &[Field], units: Units) -> Self {
        Self { columns: columns.to_vec(), units }
    }

    #[inline]
    pub fn encode(&self, row: Row<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        self.record(&self.columns, row, out)
    }

    fn record(&self, fields: &[Field], row: Row<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        if row.len() != fields.len() {
            return Err(fault(Reason::BadValue, "the row has the wrong number of fields"));
        }
        for (field, value) in fields.iter().zip(row) {
            self.field(field, value, out).map_err(|fault| in_field(fault, &field.name))?;
        }
        Ok(())
    }

    /// A nullable field is the union of null and its type, in that order.
    #[inline(always)]
    fn field(&self, field: &Field, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        const NULL: u8 = 0;
        const PRESENT: u8 = 2;
        match (value, &field.data_type, field.nullable) {
            // The usual case: a length below 64 takes one byte.
            (Value::Str(text), DataType::String, true) if text.len() < 64 => {
                out.extend_from_slice(&[PRESENT, text.len() as u8 * 2]);
                append(text.as_bytes(), out);
            }
            (Value::Null, _, true) => out.push(NULL),
            (_, data_type, nullable) => {
                if nullable {
                    out.push(PRESENT);
                }
                self.value(data_type, value, out)?;
            }
        }
        Ok(())
    }

    /// A value of another type is refused: staged, it would make its whole slice unreadable.
    #[inline(always)]
    fn value(&self, kind: &DataType, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        use DataType as T;
        match (value, kind) {
            (Value::Int(whole), T::TinyInt | T::SmallInt | T::Int | T::BigInt) => {
                write_long(*whole, out);
            }
            (Value::Double(double), T::Double) => out.extend_from_slice(&double.to_le_bytes()),
            _ => return self.other_value(kind, value, out),
        }
        Ok(())
    }

    #[inline(never)]
    fn other_value(
        &self,
        kind: &DataType,
        value: &Value<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        use DataType as T;
        match (*value, kind) {
            (Value::Null, _) => return Err(null_in_not_null()),
            (Value::Bool(flag), T::Boolean) => out.push(u8::from(flag)),
            (Value::Float(float), T::Float) => out.extend_from_slice(&float.to_le_bytes()),
            (Value::Decimal(unscaled), T::Decimal { .. }) => write_decimal(*unscaled, out),
            (Value::Str(text), T::String) => write_bytes(text.as_bytes(), out),
            (Value::Bytes(bytes), T::Bytes) => write_bytes(bytes, out),
            (Value::Date(days), T::Date) => write_long(i64::from(days), out),
            (Value::Time(nanos), T::Time { precision }) => {
                write_long(nanos / self.units.of_time(*precision).nanos(), out);
            }
            (
                Value::Timestamp(time),
                T::Timestamp { precision } | T::TimestampLtz { precision },
            ) => {
                let why = "the time is out of the format's range (1677 to 2262 in nanoseconds)";
                let count = self.units.of_timestamp(*precision).count(time);
                write_long(count.ok_or_else(|| fault(Reason::BadTime, why))?, out);
            }
            (Value::Row(row), T::Row(fields)) => self.record(fields, row, out)?,
            (Value::Array(elements), T::Array(element)) => {
                write_block(elements, out, |value, out| self.field(element, value, out))?;
            }
            (Value::Map(entries), T::Map { key, value }) => {
                write_block(entries, out, |entry, out| {
                    if matches!(entry.0, Value::Null) {
                        return Err(fault(Reason::BadValue, "a map key is null"));
                    }
                    self.value(&key.data_type, &entry.0, out)?;
                    self.field(value, &entry.1, out)
                })?;
            }
            _ => return Err(misfit(kind)),
        }
        Ok(())
    }
}

#[inline]
fn write_block<T>(
    items: &[T],
    out: &mut Vec<u8>,
    mut write: impl FnMut(&T, &mut Vec<u8>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    if !items.is_empty() {
        write_long(items.len() as i64, out);
        items.iter().try_for_each(|item| write(item, out))?;
    }
    out.push(0);
    Ok(())
}
