//! Reads Avro values by a [`Plan`].

use super::plan::{BytesAs, Element, LongAs, Member, Plan, Record, Step};
use super::schema::{Type, TypeId};
use super::wire::{Cursor, malformed, read_decimal};
use crate::data::{DataType, Reason, Row, Value, number};
use crate::format::rows::{
    Fault, Space, check_not_null, fault, in_field, map_value, null_in_not_null, too_deep, utf8,
};
use crate::format::scalar::{integer, misfit};
use crate::limits::MAX_NESTING;

const DAY_NANOS: i64 = 86_400_000_000_000;

impl Plan {
    /// Reads bytes that hold exactly one record.
    #[inline]
    pub fn read_only<'a>(
        &self,
        bytes: &'a [u8],
        space: &mut Space<'a>,
    ) -> Result<&'a [Row<'a>], Fault> {
        let mut cursor = Cursor(bytes);
        let row = self.read(&mut cursor, space)?;
        cursor.expect_end()?;
        Ok(space.only(row))
    }

    #[inline]
    pub fn read<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        space: &mut Space<'a>,
    ) -> Result<Row<'a>, Fault> {
        let mut reader = Reader { types: &self.schema.types, cursor: Cursor(cursor.0), space };
        let row = match reader.branch(&self.root)? {
            Step::Record(record) => reader.record(record)?,
            Step::Mismatch(writer) => return Err(mismatch(writer)),
            _ => return Err(fault(Reason::BadValue, "the Avro value is null, not a record")),
        };
        *cursor = reader.cursor;
        Ok(row)
    }
}

struct Reader<'a, 'r> {
    types: &'r [Type],
    cursor: Cursor<'a>,
    space: &'r mut Space<'a>,
}

impl<'a> Reader<'a, '_> {
    #[inline(always)]
    fn choose<'c, T>(&mut self, choices: &'c [T]) -> Result<&'c T, Fault> {
        let index = self.cursor.size()?;
        choices.get(index).ok_or_else(|| malformed("a union or enum index is out of range"))
    }

    #[inline(always)]
    fn branch<'s>(&mut self, step: &'s Step) -> Result<&'s Step, Fault> {
        if let Step::Union(branches) = step { self.choose(branches) } else { Ok(step) }
    }

    #[inline(always)]
    fn value(&mut self, step: &Step, slot: &mut Value<'a>) -> Result<(), Fault> {
        match self.branch(step)? {
            Step::String => *slot = Value::Str(utf8(self.cursor.bytes()?)?),
            Step::Null => *slot = Value::Null,
            Step::Long(LongAs::Integer(kind)) => {
                *slot = integer(self.cursor.long()?, kind).ok_or_else(|| misfit(kind))?;
            }
            Step::Double => *slot = Value::Double(f64::from_le_bytes(self.cursor.fixed()?)),
            other => self.other_value(other, slot)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn other_value(&mut self, step: &Step, slot: &mut Value<'a>) -> Result<(), Fault> {
        *slot = match step {
            Step::String | Step::Null | Step::Double | Step::Union(_) => {
                return self.value(step, slot);
            }
            Step::Boolean => match self.cursor.fixed()? {
                [flag @ (0 | 1)] => Value::Bool(flag == 1),
                _ => return Err(malformed("a boolean is neither 0 nor 1")),
            },
            Step::Long(target) => convert_long(self.cursor.long()?, target)?,
            Step::Float => Value::Float(f32::from_le_bytes(self.cursor.fixed()?)),
            Step::FloatAsDouble => Value::Double(f32::from_le_bytes(self.cursor.fixed()?).into()),
            Step::Bytes { size, target } => {
                let bytes = self.sized(*size)?;
                self.convert_bytes(bytes, target)?
            }
            Step::Enum(symbols) => {
                let symbol = self.choose(symbols)?;
                self.copy_text(symbol.as_bytes())?
            }
            Step::Array(element) => self.array(element)?,
            Step::Map(element) => self.map(element)?,
            Step::Record(record) => Value::Row(self.record(record)?),
            Step::Mismatch(writer) => return Err(mismatch(writer)),
        };
        Ok(())
    }

    fn sized(&mut self, size: Option<usize>) -> Result<&'a [u8], Fault> {
        match size {
            Some(size) => self.cursor.take(size),
            None => self.cursor.bytes(),
        }
    }

    /// Bytes that are not in the record count as the values that would take as much memory.
    fn copy(&mut self, bytes: &[u8]) -> Result<&'a [u8], Fault> {
        self.space.spend(bytes.len() / size_of::<Value>())?;
        Ok(self.space.arena.alloc_slice_copy(bytes))
    }

    fn copy_text(&mut self, text: &[u8]) -> Result<Value<'a>, Fault> {
        utf8(self.copy(text)?).map(Value::Str)
    }

    fn convert_bytes(&mut self, bytes: &'a [u8], target: &BytesAs) -> Result<Value<'a>, Fault> {
        match *target {
            BytesAs::Bytes => Ok(Value::Bytes(bytes)),
            BytesAs::Text => utf8(bytes).map(Value::Str),
            BytesAs::Decimal { from_scale, precision, scale } => read_decimal(bytes)
                .and_then(|unscaled| {
                    number::rescale_decimal(unscaled, from_scale, precision, scale)
                })
                .map(|unscaled| Value::Decimal(self.space.arena.alloc(unscaled)))
                .ok_or_else(|| misfit(&DataType::Decimal { precision, scale })),
            BytesAs::DecimalText { scale } => {
                let too_long = || misfit(&DataType::Decimal { precision: 38, scale });
                let mut text = Vec::new();
                number::write_decimal(read_decimal(bytes).ok_or_else(too_long)?, scale, &mut text);
                self.copy_text(&text)
            }
        }
    }

    fn record(&mut self, record: &Record) -> Result<Row<'a>, Fault> {
        let row = self.space.row(record.fields.len())?;
        for member in &record.members {
            match member {
                Member::Read { column, step } => self
                    .value(step, &mut row[*column])
                    .map_err(|fault| in_field(fault, &record.fields[*column].name))?,
                Member::Skip(kind) => self.skip(*kind, 1)?,
                Member::Default { column, step, bytes } => self
                    .default(step, bytes, &mut row[*column])
                    .map_err(|fault| in_field(fault, &record.fields[*column].name))?,
            }
        }
        // Skipped fields may take no bytes, so they are counted too.
        self.space.spend(record.members.len().saturating_sub(row.len()))?;
        if record.has_not_null {
            check_not_null(&record.fields, row)?;
        }
        Ok(row)
    }

    #[inline(never)]
    fn default(&mut self, step: &Step, bytes: &[u8], slot: &mut Value<'a>) -> Result<(), Fault> {
        let cursor = Cursor(self.copy(bytes)?);
        Reader { types: self.types, cursor, space: self.space }.value(step, slot)
    }

    /// Calls `item` for each item of an array or map. Items may take no bytes, so they are counted.
    #[inline(always)]
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        loop {
            let count = self.cursor.block()?;
            if count == 0 {
                return Ok(());
            }
            self.space.spend(count)?;
            (0..count).try_for_each(|_| item(self))?;
        }
    }

    #[inline(always)]
    fn element(&mut self, element: &Element) -> Result<Value<'a>, Fault> {
        let mut value = Value::Null;
        self.value(&element.step, &mut value)?;
        match value {
            Value::Null if !element.nullable => Err(null_in_not_null()),
            _ => Ok(value),
        }
    }

    #[inline(never)]
    fn array(&mut self, element: &Element) -> Result<Value<'a>, Fault> {
        let mut values = self.space.list();
        self.items(|reader| reader.element(element).map(|value| values.push(value)))?;
        Ok(Value::Array(values.into_bump_slice()))
    }

    #[inline(never)]
    fn map(&mut self, element: &Element) -> Result<Value<'a>, Fault> {
        let mut entries = self.space.list();
        self.items(|reader| {
            let key = Value::Str(utf8(reader.cursor.bytes()?)?);
            reader.element(element).map(|value| entries.push((key, value)))
        })?;
        Ok(map_value(entries))
    }

    fn skip(&mut self, kind: TypeId, depth: usize) -> Result<(), Fault> {
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        match &self.types[kind] {
            Type::Null => Ok(()),
            Type::Boolean => self.cursor.take(1).map(drop),
            Type::Long(_) | Type::Enum(_) => self.cursor.long().map(drop),
            Type::Float => self.cursor.take(4).map(drop),
            Type::Double => self.cursor.take(8).map(drop),
            Type::String => self.cursor.bytes().map(drop),
            Type::Bytes { size, .. } => self.sized(*size).map(drop),
            Type::Array(item) => self.items(|reader| reader.skip(*item, depth + 1)),
            Type::Map(item) => self.items(|reader| {
                reader.cursor.bytes()?;
                reader.skip(*item, depth + 1)
            }),
            Type::Union(branches) => {
                let branch = self.choose(branches)?;
                self.skip(*branch, depth)
            }
            Type::Record(members) => {
                self.space.spend(members.len())?;
                members.iter().try_for_each(|member| self.skip(member.kind, depth + 1))
            }
        }
    }
}

#[cold]
fn mismatch(writer: &str) -> Fault {
    fault(Reason::BadValue, format!("the writer's {writer} cannot be read as the table's type"))
}

/// A number that a FLOAT or DOUBLE would round is refused.
#[inline]
fn convert_long(number: i64, target: &LongAs) -> Result<Value<'static>, Fault> {
    let exact = |float: f64| float as i128 == i128::from(number);
    match target {
        LongAs::Integer(data_type) => integer(number, data_type).ok_or_else(|| misfit(data_type)),
        LongAs::Float if exact(f64::from(number as f32)) => Ok(Value::Float(number as f32)),
        LongAs::Float => Err(misfit(&DataType::Float)),
        LongAs::Double if exact(number as f64) => Ok(Value::Double(number as f64)),
        LongAs::Double => Err(misfit(&DataType::Double)),
        LongAs::Date => i32::try_from(number).map(Value::Date).map_err(|_| misfit(&DataType::Date)),
        LongAs::Time(unit) => match number.saturating_mul(unit.nanos()) {
            nanos @ 0..DAY_NANOS => Ok(Value::Time(nanos)),
            _ => Err(misfit(&DataType::Time { precision: 0 })),
        },
        LongAs::Timestamp(unit) => Ok(Value::Timestamp(unit.timestamp(number))),
    }
}
