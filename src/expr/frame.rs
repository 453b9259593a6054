//! Evaluates a graph's nodes for one row.

use std::cell::Cell;
use std::sync::Arc;

use bumpalo::Bump;

use super::failure::{Cause, Failure};
use super::graph::NodeId;
use crate::data::{Metadata, Row, Timestamp, Value};
use crate::limits::MAX_RECORD_BYTES;

pub type Outcome<'a> = Result<Value<'a>, Failure>;
pub type Compute = Arc<dyn for<'a> Fn(&Frame<'_, 'a>) -> Outcome<'a> + Send + Sync>;

#[derive(Clone)]
#[repr(u8)]
pub enum Node {
    Column(usize),
    Constant(Constant),
    /// A node that several others use has a slot, where its outcome is kept for the row.
    Computed {
        compute: Compute,
        slot: Option<usize>,
    },
}

/// A scalar that owns its data.
#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    Plain(Value<'static>),
    Decimal(i128),
    Text(String),
    Bytes(Vec<u8>),
}

impl Constant {
    pub fn of(value: Value<'_>) -> Option<Self> {
        Some(Self::Plain(match value {
            Value::Decimal(unscaled) => return Some(Self::Decimal(*unscaled)),
            Value::Str(text) => return Some(Self::Text(text.into())),
            Value::Bytes(bytes) => return Some(Self::Bytes(bytes.into())),
            Value::Array(_) | Value::Map(_) | Value::Row(_) => return None,
            Value::Null => Value::Null,
            Value::Bool(value) => Value::Bool(value),
            Value::Int(value) => Value::Int(value),
            Value::Float(value) => Value::Float(value),
            Value::Double(value) => Value::Double(value),
            Value::Date(value) => Value::Date(value),
            Value::Time(value) => Value::Time(value),
            Value::Timestamp(value) => Value::Timestamp(value),
        }))
    }

    #[inline(never)]
    fn value<'a>(&self, arena: &'a Bump) -> Value<'a> {
        match self {
            Self::Plain(value) => *value,
            Self::Decimal(unscaled) => Value::Decimal(arena.alloc(*unscaled)),
            Self::Text(text) => Value::Str(arena.alloc_str(text)),
            Self::Bytes(bytes) => Value::Bytes(arena.alloc_slice_copy(bytes)),
        }
    }
}

pub struct Frame<'f, 'a> {
    pub nodes: &'f [Node],
    pub columns: Row<'a>,
    pub metadata: &'f Metadata<'a>,
    pub arena: &'a Bump,
    pub slots: &'f [Cell<Option<Outcome<'a>>>],
    pub scratch: &'f Cell<Vec<u8>>,
}

impl<'a> Frame<'_, 'a> {
    /// Nodes are evaluated on demand, so a branch that is not taken cannot fail.
    #[inline(always)]
    pub fn value(&self, id: NodeId) -> Outcome<'a> {
        match &self.nodes[id] {
            Node::Column(index) => Ok(self.columns[*index]),
            Node::Constant(Constant::Plain(value)) => Ok(*value),
            Node::Constant(constant) => Ok(constant.value(self.arena)),
            Node::Computed { compute, slot: None } => compute(self),
            Node::Computed { compute, slot: Some(slot) } => self.once(compute, &self.slots[*slot]),
        }
    }

    #[inline(never)]
    fn once(&self, compute: &Compute, slot: &Cell<Option<Outcome<'a>>>) -> Outcome<'a> {
        slot.get().unwrap_or_else(|| {
            let outcome = compute(self);
            slot.set(Some(outcome));
            outcome
        })
    }

    /// Builds a STRING.
    pub fn text(&self, write: impl FnOnce(&mut Vec<u8>)) -> Outcome<'a> {
        self.try_text(|out| {
            write(out);
            Ok(())
        })
    }

    pub fn try_text(&self, write: impl FnOnce(&mut Vec<u8>) -> Result<(), Failure>) -> Outcome<'a> {
        let mut buffer = self.scratch.take();
        buffer.clear();
        let outcome = write(&mut buffer).and_then(|()| {
            check_length(buffer.len())?;
            let text = str::from_utf8(&buffer).map_err(|_| Cause::BadCast)?;
            Ok(Value::Str(self.arena.alloc_str(text)))
        });
        self.scratch.set(buffer);
        outcome
    }

    pub fn decimal(&self, unscaled: Option<i128>) -> Outcome<'a> {
        Ok(Value::Decimal(self.arena.alloc(unscaled.ok_or(Cause::DecimalOverflow)?)))
    }

    pub fn list(
        &self,
        items: impl ExactSizeIterator<Item = Outcome<'a>>,
    ) -> Result<&'a [Value<'a>], Failure> {
        let list = self.arena.alloc_slice_fill_copy(items.len(), Value::Null);
        for (place, item) in list.iter_mut().zip(items) {
            *place = item?;
        }
        Ok(list)
    }
}

pub fn check_length(bytes: usize) -> Result<(), Failure> {
    if bytes <= MAX_RECORD_BYTES { Ok(()) } else { Err(Cause::TooLong.into()) }
}

/// Unwraps values whose types were checked when the job was compiled.
pub trait Checked<'a> {
    fn is_null(&self) -> bool;
    fn text(self) -> &'a str;
    fn int(self) -> i64;
    fn double(self) -> f64;
    fn unscaled(self) -> i128;
    fn time(self) -> Timestamp;
}

impl<'a> Checked<'a> for Value<'a> {
    fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    fn text(self) -> &'a str {
        if let Value::Str(text) = self { text } else { "" }
    }

    fn int(self) -> i64 {
        if let Value::Int(whole) = self { whole } else { 0 }
    }

    fn double(self) -> f64 {
        match self {
            Value::Double(number) => number,
            Value::Float(number) => number.into(),
            other => other.int() as f64,
        }
    }

    fn unscaled(self) -> i128 {
        if let Value::Decimal(unscaled) = self { *unscaled } else { self.int().into() }
    }

    /// A DATE is its midnight, and a TIME is on the first day of 1970.
    fn time(self) -> Timestamp {
        use crate::time::civil::{DAY_SECONDS, SECOND_NANOS};
        match self {
            Value::Timestamp(time) => time,
            Value::Date(days) => Timestamp { seconds: i64::from(days) * DAY_SECONDS, nanos: 0 },
            Value::Time(nanos) => {
                Timestamp { seconds: nanos / SECOND_NANOS, nanos: (nanos % SECOND_NANOS) as u32 }
            }
            _ => Timestamp { seconds: 0, nanos: 0 },
        }
    }
}
