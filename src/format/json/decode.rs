//! JSON text to rows, in one pass that also checks what it skips.

use bumpalo::collections::Vec as BumpVec;
use foldhash::HashMap;
use wide::u8x16;

use super::compact::write_compact;
use super::scan::Scanner;
use super::string::write_json_string;
use crate::data::{DataType, Field, Reason, Row, Value, number};
use crate::format::rows::{
    Fault, Space, check_not_null, fault, has_not_null, in_field, map_value, null_in_not_null,
    record_text, utf8,
};
use crate::format::scalar::{integer, misfit, parse_scalar};
use crate::limits::MAX_NESTING;
use crate::short_text::take_digits;

pub struct JsonDecoder {
    root: Object,
}

/// A type, prepared for reading.
struct Shape {
    kind: Kind,
    field: Field,
}

#[repr(u8)]
enum Kind {
    String,
    Integer,
    Double,
    OtherScalar,
    Array(Box<Shape>),
    Map(Box<Shape>),
    Row(Object),
}

struct Object {
    members: Vec<Member>,
    by_name: HashMap<String, usize>,
    /// Bit `n % 64` is set if a name has `n` bytes, which rules out most unknown keys unhashed.
    name_lengths: u64,
    /// The fields, if any is NOT NULL.
    checked: Vec<Field>,
    fail_on_missing_field: bool,
}

struct Member {
    /// `"name":`, and its first sixteen bytes with a bit for each.
    key: Vec<u8>,
    key_head: u8x16,
    key_head_mask: u32,
    shape: Shape,
}

impl Shape {
    fn new(field: &Field, strict: bool) -> Self {
        let kind = match &field.data_type {
            DataType::String => Kind::String,
            DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => {
                Kind::Integer
            }
            DataType::Double => Kind::Double,
            DataType::Array(element) => Kind::Array(Box::new(Self::new(element, strict))),
            DataType::Map { value, .. } => Kind::Map(Box::new(Self::new(value, strict))),
            DataType::Row(fields) => Kind::Row(Object::new(fields, strict)),
            _ => Kind::OtherScalar,
        };
        Self { kind, field: field.clone() }
    }
}

impl Object {
    fn new(fields: &[Field], fail_on_missing_field: bool) -> Self {
        Self {
            members: fields.iter().map(|field| Member::new(field, fail_on_missing_field)).collect(),
            by_name: fields.iter().map(|field| field.name.clone()).zip(0..).collect(),
            name_lengths: fields.iter().fold(0, |bits, field| bits | 1 << (field.name.len() % 64)),
            checked: if has_not_null(fields) { fields.to_vec() } else { Vec::new() },
            fail_on_missing_field,
        }
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        if self.name_lengths >> (name.len() % 64) & 1 == 0 {
            return None;
        }
        self.by_name.get(name).copied()
    }
}

impl Member {
    fn new(field: &Field, strict: bool) -> Self {
        let mut key = Vec::new();
        write_json_string(&field.name, &mut key);
        key.push(b':');
        Self {
            key_head: u8x16::from_array(std::array::from_fn(|at| {
                key.get(at).copied().unwrap_or(0)
            })),
            key_head_mask: (1 << key.len().min(16)) - 1,
            key,
            shape: Shape::new(field, strict),
        }
    }

    #[inline(always)]
    fn starts(&self, text: &[u8]) -> bool {
        let Some(head) = text.first_chunk() else { return text.starts_with(&self.key) };
        let equal = u8x16::from_array(*head).simd_eq(self.key_head).to_bitmask();
        equal & self.key_head_mask == self.key_head_mask
            && (self.key.len() <= 16 || text.starts_with(&self.key))
    }
}

impl JsonDecoder {
    pub fn new(fields: &[Field], fail_on_missing_field: bool) -> Self {
        Self { root: Object::new(fields, fail_on_missing_field) }
    }

    /// A record is an array of objects, or one or more objects.
    #[inline]
    pub fn decode<'a>(
        &self,
        bytes: &'a [u8],
        space: &mut Space<'a>,
    ) -> Result<&'a [Row<'a>], Fault> {
        let mut reader = Reader { scanner: Scanner::new(record_text(bytes)?), space };
        let mut rows = BumpVec::new_in(reader.space.arena);
        if reader.scanner.peek() == b'[' {
            let mut more = reader.scanner.enter(b']', 0)?;
            while more {
                rows.push(reader.row(&self.root, 1)?);
                more = reader.scanner.next_member(b']')?;
            }
        } else {
            let row = reader.row(&self.root, 0)?;
            if reader.scanner.at_end() {
                return Ok(reader.space.only(row));
            }
            rows.push(row);
        }
        while !reader.scanner.at_end() {
            rows.push(reader.row(&self.root, 0)?);
        }
        Ok(rows.into_bump_slice())
    }
}

struct Reader<'a, 's> {
    scanner: Scanner<'a>,
    space: &'s mut Space<'a>,
}

impl<'a> Reader<'a, '_> {
    #[inline]
    fn row(&mut self, object: &Object, depth: usize) -> Result<Row<'a>, Fault> {
        if self.scanner.peek() != b'{' {
            return Err(self.scanner.expected("an object"));
        }
        self.object(object, depth)
    }

    fn object(&mut self, object: &Object, depth: usize) -> Result<Row<'a>, Fault> {
        let arena = self.space.arena;
        let row = self.space.row(object.members.len())?;
        let seen: &mut [bool] = match object.fail_on_missing_field {
            true => arena.alloc_slice_fill_copy(row.len(), false),
            false => &mut [],
        };
        let mut next = self.members_in_order(&object.members, row, depth)?;
        seen.iter_mut().take(next).for_each(|seen| *seen = true);
        let mut more = match next {
            0 => self.scanner.enter(b'}', depth)?,
            _ => self.scanner.next_member(b'}')?,
        };
        while more {
            self.scanner.peek();
            let position = match object.members.get(next) {
                Some(member) if member.starts(self.scanner.rest()) => {
                    self.scanner.at += member.key.len();
                    Some(next)
                }
                _ => object.position(self.scanner.key(arena)?),
            };
            if let Some(position) = position {
                let shape = &object.members[position].shape;
                self.value(shape, &mut row[position], depth + 1)
                    .map_err(|fault| in_field(fault, &shape.field.name))?;
                if let Some(seen) = seen.get_mut(position) {
                    *seen = true;
                }
                next = position + 1;
            } else {
                self.scanner.skip(depth + 1)?;
            }
            more = self.scanner.next_member(b'}')?;
        }
        if let Some(missing) = seen.iter().position(|seen| !seen) {
            let why = "the field is missing, and `json.fail-on-missing-field` is set";
            let name = &object.members[missing].shape.field.name;
            return Err(in_field(fault(Reason::BadValue, why), name));
        }
        check_not_null(&object.checked, row)?;
        Ok(row)
    }

    /// A short cut for as long as the object has the table's fields in order and no blanks between
    /// them, as most producers write it. Gives their number, and stops after the last one's value.
    #[inline(always)]
    fn members_in_order(
        &mut self,
        members: &[Member],
        row: &mut [Value<'a>],
        depth: usize,
    ) -> Result<usize, Fault> {
        // A copy stays in registers.
        let (mut scanner, mut separator, mut count) = (self.scanner, b'{', 0);
        for (member, slot) in members.iter().zip(row).filter(|_| depth < MAX_NESTING) {
            match scanner.rest() {
                [first, key @ ..] if *first == separator && member.starts(key) => {}
                _ => break,
            }
            scanner.at += 1 + member.key.len();
            let shape = &member.shape;
            if let Kind::String = shape.kind
                && let Some(text) = scanner.plain_string()
            {
                *slot = Value::Str(text);
            } else {
                self.scanner.at = scanner.at;
                let read = self.value(shape, slot, depth + 1);
                read.map_err(|fault| in_field(fault, &shape.field.name))?;
                scanner.at = self.scanner.at;
            }
            (separator, count) = (b',', count + 1);
        }
        self.scanner.at = scanner.at;
        Ok(count)
    }

    #[inline(always)]
    fn value(&mut self, shape: &Shape, slot: &mut Value<'a>, depth: usize) -> Result<(), Fault> {
        match (&shape.kind, self.scanner.peek()) {
            (Kind::String, b'"') => *slot = Value::Str(self.scanner.string(self.space.arena)?),
            (Kind::Integer | Kind::Double, b'-' | b'0'..=b'9')
                if self.plain_number(shape, slot) => {}
            (Kind::Row(object), b'{') => *slot = Value::Row(self.object(object, depth)?),
            (Kind::Array(element), b'[') => *slot = Value::Array(self.array(element, depth)?),
            (_, b'n') if self.scanner.rest().starts_with(b"null") => {
                (*slot, self.scanner.at) = (Value::Null, self.scanner.at + 4);
            }
            _ => self.other_value(shape, slot, depth)?,
        }
        Ok(())
    }

    /// Reads a number that has no exponent and whose digits fit a word, or leaves it to the general way.
    #[inline(always)]
    fn plain_number(&mut self, shape: &Shape, slot: &mut Value<'a>) -> bool {
        let text = self.scanner.rest();
        let (start, mut digits) = (usize::from(text[0] == b'-'), 0);
        let whole = take_digits(&text[start..], &mut digits);
        let has_point = text.get(start + whole) == Some(&b'.');
        let mut at = start + whole + usize::from(has_point);
        let decimals = if has_point { take_digits(&text[at..], &mut digits) } else { 0 };
        at += decimals;
        if whole == 0
            || (whole > 1 && text[start] == b'0')
            || (has_point && decimals == 0)
            || text.get(at).is_some_and(|byte| byte | 0x20 == b'e')
        {
            return false;
        }
        let sign = 1 - 2 * start as i64;
        let value = match (&shape.kind, whole + decimals) {
            (Kind::Double, ..=19) => {
                Some(Value::Double(number::nearest_double(digits, decimals) * sign as f64))
            }
            (Kind::Integer, ..=18) if !has_point => {
                integer(digits as i64 * sign, &shape.field.data_type)
            }
            _ => None,
        };
        let Some(value) = value else { return false };
        *slot = value;
        self.scanner.at += at;
        true
    }

    #[inline(never)]
    fn other_value(
        &mut self,
        shape: &Shape,
        slot: &mut Value<'a>,
        depth: usize,
    ) -> Result<(), Fault> {
        let (arena, data_type) = (self.space.arena, &shape.field.data_type);
        *slot = match (&shape.kind, self.scanner.peek()) {
            (Kind::Map(values), b'{') => self.map(values, depth)?,
            (_, b'"') => parse_scalar(self.scanner.string(arena)?, data_type, arena)?,
            (kind, first) => match (kind, first, self.scanner.span(depth)?) {
                (Kind::String, b'{' | b'[', nested) => Value::Str(self.compacted(nested)?),
                (_, b'{' | b'[', _) => return Err(misfit(data_type)),
                _ if matches!(data_type, DataType::Bytes) => return Err(misfit(data_type)),
                (_, _, bare) => parse_scalar(bare, data_type, arena)?,
            },
        };
        Ok(())
    }

    fn compacted(&self, nested: &'a str) -> Result<&'a str, Fault> {
        if !nested.bytes().fold(false, |found, byte| found | (byte <= b' ') | (byte == b'\\')) {
            return Ok(nested);
        }
        let mut compact = Vec::with_capacity(nested.len());
        write_compact(nested.as_bytes(), &mut compact);
        utf8(self.space.arena.alloc_slice_copy(&compact))
    }

    #[inline(always)]
    fn element(&mut self, shape: &Shape, slot: &mut Value<'a>, depth: usize) -> Result<(), Fault> {
        self.space.spend(1)?;
        self.value(shape, slot, depth + 1)?;
        if !shape.field.nullable && matches!(slot, Value::Null) {
            return Err(null_in_not_null());
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, shape: &Shape, depth: usize) -> Result<&'a [Value<'a>], Fault> {
        let mut elements = self.space.list();
        let mut more = self.scanner.enter(b']', depth)?;
        while more {
            let last = elements.len();
            elements.push(Value::Null);
            self.element(shape, &mut elements[last], depth)?;
            more = self.scanner.next_member(b']')?;
        }
        Ok(elements.into_bump_slice())
    }

    fn map(&mut self, shape: &Shape, depth: usize) -> Result<Value<'a>, Fault> {
        let mut entries = self.space.list();
        let mut more = self.scanner.enter(b'}', depth)?;
        while more {
            let mut entry = (Value::Str(self.scanner.key(self.space.arena)?), Value::Null);
            self.element(shape, &mut entry.1, depth)?;
            entries.push(entry);
            more = self.scanner.next_member(b'}')?;
        }
        Ok(map_value(entries))
    }
}
