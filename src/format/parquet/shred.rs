//! Takes staged rows apart into columns, with their repetition and definition levels.

use std::ops::Range;

use parquet::basic::{Repetition, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::column::{Column, Levels};
use super::plain::write_string;
use crate::error::{Error, Result};
use crate::format::avro::wire::{Cursor, malformed, read_decimal};
use crate::format::rows::Fault;

pub(super) struct Node {
    nullable: bool,
    kind: Kind,
    /// The leaves under this node.
    columns: Range<usize>,
}

#[repr(u8)]
enum Kind {
    Leaf(Physical),
    Group(Vec<Node>),
    /// An ARRAY's element, or a MAP's key and value.
    Repeated {
        members: Vec<Node>,
        level: u8,
    },
}

impl Node {
    pub fn for_fields(schema: &SchemaDescriptor) -> Result<Vec<Self>> {
        if schema.columns().iter().any(|column| column.max_def_level() > u8::MAX.into()) {
            return Err(Error::invalid("writing Parquet", "the types are nested too deeply"));
        }
        Ok(Self::members(schema.root_schema(), 0, &mut 0))
    }

    fn members(group: &Type, level: u8, next_column: &mut usize) -> Vec<Self> {
        group.get_fields().iter().map(|member| Self::new(member, level, next_column)).collect()
    }

    fn new(member: &Type, level: u8, next_column: &mut usize) -> Self {
        let is = |member: &Type, repetition| member.get_basic_info().repetition() == repetition;
        let first_column = *next_column;
        let kind = match member {
            Type::PrimitiveType { physical_type, .. } => {
                *next_column += 1;
                Kind::Leaf(*physical_type)
            }
            Type::GroupType { fields, .. } => match fields.as_slice() {
                [inner] if is(inner, Repetition::REPEATED) => {
                    let level = level + 1;
                    Kind::Repeated { members: Self::members(inner, level, next_column), level }
                }
                _ => Kind::Group(Self::members(member, level, next_column)),
            },
        };
        let nullable = is(member, Repetition::OPTIONAL);
        Self { nullable, kind, columns: first_column..*next_column }
    }
}

/// Gives what follows these rows.
pub(super) fn rows<'a>(
    fields: &[Node],
    count: usize,
    bytes: &'a [u8],
    columns: &mut [Column],
) -> Result<&'a [u8], Fault> {
    groups(fields, count, (Levels { repetition: 0, definition: 0 }, 0), bytes, columns)
}

/// Takes `count` groups. After the first, they repeat at `next_repetition`.
fn groups<'a>(
    members: &[Node],
    count: usize,
    (mut outer, next_repetition): (Levels, u8),
    bytes: &'a [u8],
    columns: &mut [Column],
) -> Result<&'a [u8], Fault> {
    let mut cursor = Cursor(bytes);
    for _ in 0..count {
        for node in members {
            let is_null = node.nullable && cursor.fixed()? == [0];
            let definition = outer.definition + u8::from(node.nullable && !is_null);
            let levels = Levels { definition, ..outer };
            match &node.kind {
                Kind::Leaf(physical) => {
                    let column = &mut columns[node.columns.start];
                    column.push_levels(levels);
                    if !is_null {
                        leaf(*physical, &mut cursor, column)?;
                    }
                }
                _ if is_null => push_nulls(node, levels, columns),
                Kind::Group(members) => {
                    cursor.0 = groups(members, 1, (levels, 0), cursor.0, columns)?;
                }
                Kind::Repeated { members, level } => {
                    let mut inner = Levels { definition: definition + 1, ..levels };
                    let mut is_empty = true;
                    while let count @ 1.. = cursor.block()? {
                        cursor.0 = groups(members, count, (inner, *level), cursor.0, columns)?;
                        (inner.repetition, is_empty) = (*level, false);
                    }
                    if is_empty {
                        push_nulls(node, levels, columns);
                    }
                }
            }
        }
        outer.repetition = next_repetition;
    }
    Ok(cursor.0)
}

#[inline]
fn push_nulls(node: &Node, levels: Levels, columns: &mut [Column]) {
    for column in &mut columns[node.columns.clone()] {
        column.push_levels(levels);
    }
}

#[inline(always)]
fn leaf(physical: Physical, cursor: &mut Cursor, column: &mut Column) -> Result<(), Fault> {
    let out = &mut column.plain;
    match physical {
        Physical::BYTE_ARRAY => {
            let length = cursor.size()?;
            let window = cursor.0;
            cursor.take(length)?;
            write_string(window, length, out);
        }
        Physical::INT32 => out.extend_from_slice(&(cursor.long()? as i32).to_le_bytes()),
        Physical::INT64 => out.extend_from_slice(&cursor.long()?.to_le_bytes()),
        Physical::DOUBLE => out.extend_from_slice(&cursor.fixed::<8>()?),
        Physical::FLOAT => out.extend_from_slice(&cursor.fixed::<4>()?),
        Physical::BOOLEAN => out.extend_from_slice(&cursor.fixed::<1>()?),
        Physical::FIXED_LEN_BYTE_ARRAY | Physical::INT96 => {
            let unscaled =
                read_decimal(cursor.bytes()?).ok_or_else(|| malformed("a bad decimal"))?;
            let unused = 16 - column.width_bytes().unwrap_or(16);
            column.plain.extend_from_slice(&unscaled.to_be_bytes()[unused..]);
        }
    }
    Ok(())
}
