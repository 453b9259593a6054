//! What every decoder needs to build rows: an arena with a budget, and the common faults.

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use crate::data::{BadRecord, Field, Reason, Row, Value};
use crate::limits::{MAX_NESTING, MAX_RECORD_VALUES};
use crate::short_text::as_utf8;

/// Boxed, so that a result fits in registers.
pub(super) type Fault = Box<BadRecord>;

#[cold]
pub(super) fn fault(reason: Reason, message: impl Into<Box<str>>) -> Fault {
    Box::new(BadRecord::new(reason, message))
}

#[cold]
pub(super) fn too_deep() -> Fault {
    fault(Reason::OverLimit, format!("values are nested more than {MAX_NESTING} deep"))
}

#[cold]
pub(super) fn null_in_not_null() -> Fault {
    fault(Reason::BadValue, "the value is null or missing, but the type is NOT NULL")
}

/// Puts a field's name in front of the path that the message already has.
#[cold]
pub(super) fn in_field(mut fault: Fault, name: &str) -> Fault {
    *fault = match fault.message.strip_prefix("column `") {
        Some(rest) => BadRecord::new(fault.reason, format!("column `{name}.{rest}")),
        None => fault.in_column(name),
    };
    fault
}

pub(super) fn has_not_null(fields: &[Field]) -> bool {
    fields.iter().any(|field| !field.nullable)
}

#[inline]
pub(super) fn check_not_null(fields: &[Field], row: &[Value<'_>]) -> Result<(), Fault> {
    let mut pairs = fields.iter().zip(row);
    match pairs.find(|(field, value)| !field.nullable && matches!(value, Value::Null)) {
        Some((field, _)) => Err(in_field(null_in_not_null(), &field.name)),
        None => Ok(()),
    }
}

#[inline(always)]
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Fault> {
    as_utf8(bytes).ok_or_else(|| fault(Reason::Malformed, "the text is not valid UTF-8"))
}

/// A whole record as text, without its byte order mark.
#[inline(always)]
pub(super) fn record_text(bytes: &[u8]) -> Result<&str, Fault> {
    utf8(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))
}

/// Where one record's values go, and how many more it may have.
pub(super) struct Space<'a> {
    pub arena: &'a Bump,
    values_left: usize,
}

impl<'a> Space<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, values_left: MAX_RECORD_VALUES }
    }

    #[inline]
    pub fn spend(&mut self, values: usize) -> Result<(), Fault> {
        self.values_left = self.values_left.checked_sub(values).ok_or_else(too_many_values)?;
        Ok(())
    }

    /// A row of nulls. Even one without columns counts.
    #[inline]
    pub fn row(&mut self, columns: usize) -> Result<&'a mut [Value<'a>], Fault> {
        self.spend(columns.max(1))?;
        Ok(self.arena.alloc_slice_fill_with(columns, |_| Value::Null))
    }

    #[inline]
    pub fn list<T>(&self) -> BumpVec<'a, T> {
        BumpVec::with_capacity_in(4, self.arena)
    }

    #[inline]
    pub fn only(&self, row: Row<'a>) -> &'a [Row<'a>] {
        self.arena.alloc([row])
    }
}

#[cold]
fn too_many_values() -> Fault {
    fault(Reason::OverLimit, format!("the record has more than {MAX_RECORD_VALUES} values"))
}

/// A map in which the last of equal keys wins, as in Flink. Readers refuse repeated keys.
pub(super) fn map_value<'a>(mut entries: BumpVec<'a, (Value<'a>, Value<'a>)>) -> Value<'a> {
    const SMALL_MAP: usize = 16;
    let repeats = |(at, (key, _)): (usize, &(Value, Value))| {
        entries[..at].iter().any(|(earlier, _)| earlier == key)
    };
    if entries.len() > SMALL_MAP || entries.iter().enumerate().any(repeats) {
        let mut places = foldhash::HashMap::<&str, usize>::default();
        for at in 0..entries.len() {
            if let (Value::Str(key), _) = entries[at] {
                let next = places.len();
                entries[*places.entry(key).or_insert(next)] = entries[at];
            }
        }
        entries.truncate(places.len());
    }
    Value::Map(entries.into_bump_slice())
}
