//! Resolves a writer's schema against the table's columns, once, into steps for reading.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Units;
use super::default::encode_default;
use super::schema::{Meaning, RecordField, Schema, Type, TypeId, invalid, parse_json};
use crate::data::{DataType, Field, Reason};
use crate::format::TimeUnit;
use crate::format::rows::{Fault, fault, has_not_null};

/// Unions of records inside one another multiply the steps.
const MAX_STEPS: usize = 200_000;

pub(super) struct Plan {
    pub schema: Schema,
    pub root: Step,
}

#[repr(u8)]
pub(super) enum Step {
    Null,
    Boolean,
    Long(LongAs),
    Float,
    FloatAsDouble,
    Double,
    String,
    Bytes {
        size: Option<usize>,
        target: BytesAs,
    },
    Enum(Arc<[String]>),
    Array(Box<Element>),
    Map(Box<Element>),
    Union(Vec<Step>),
    Record(Box<Record>),
    /// An error only when a record has such a value: it may be one branch of a union.
    Mismatch(&'static str),
}

#[repr(u8)]
pub(super) enum LongAs {
    Integer(DataType),
    Float,
    Double,
    Date,
    Time(TimeUnit),
    Timestamp(TimeUnit),
}

pub(super) enum BytesAs {
    Bytes,
    Text,
    Decimal { from_scale: u8, precision: u8, scale: u8 },
    DecimalText { scale: u8 },
}

pub(super) struct Element {
    pub step: Step,
    pub nullable: bool,
}

pub(super) struct Record {
    /// One for each of the writer's fields, then the defaults of those that it lacks.
    pub members: Vec<Member>,
    pub fields: Arc<[Field]>,
    pub has_not_null: bool,
}

#[repr(u8)]
pub(super) enum Member {
    Read { column: usize, step: Step },
    Skip(TypeId),
    Default { column: usize, step: Step, bytes: Vec<u8> },
}

impl Plan {
    /// `writer` is the schema, after those that it refers to. `reader` adds aliases and defaults.
    pub fn new(writer: &[Json], fields: &[Field], reader: Option<&str>) -> Result<Self, Fault> {
        let mut schema = Schema::default();
        let reader =
            reader.map(|text| schema.add(&parse_json(text.as_bytes())?, "")).transpose()?;
        schema.forget_names();
        let mut root = None;
        for json in writer {
            root = Some(schema.add(json, "")?);
        }
        let mut resolver = Resolver { types: &schema.types, steps_left: MAX_STEPS };
        let root = match root {
            Some(root) => resolver.step(root, &DataType::Row(fields.to_vec()), reader)?,
            None => Step::Null,
        };
        Ok(Self { schema, root })
    }
}

struct Resolver<'s> {
    types: &'s [Type],
    steps_left: usize,
}

impl<'s> Resolver<'s> {
    fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        let too_large = || fault(Reason::OverLimit, "the writer's Avro schema is too large");
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(too_large)?;
        Ok(())
    }

    fn step(
        &mut self,
        writer: TypeId,
        column: &DataType,
        reader: Option<TypeId>,
    ) -> Result<Step, Fault> {
        use DataType as T;
        self.spend(1)?;
        let writer = &self.types[writer];
        let step = match (writer, column) {
            (Type::Null, _) => Some(Step::Null),
            (Type::Union(branches), _) => {
                let steps = branches.iter().map(|branch| self.step(*branch, column, reader));
                Some(Step::Union(steps.collect::<Result<_, _>>()?))
            }
            (Type::Boolean, T::Boolean) => Some(Step::Boolean),
            (Type::Long(meaning), _) => long_as(*meaning, column).map(Step::Long),
            (Type::Float, T::Float) => Some(Step::Float),
            (Type::Float, T::Double) => Some(Step::FloatAsDouble),
            (Type::Double, T::Double) => Some(Step::Double),
            (Type::String, T::String) => Some(Step::String),
            (Type::String, T::Bytes) => Some(Step::Bytes { size: None, target: BytesAs::Bytes }),
            (&Type::Bytes { size, scale }, _) => {
                bytes_as(scale, column).map(|target| Step::Bytes { size, target })
            }
            (Type::Enum(symbols), T::String) => Some(Step::Enum(symbols.clone())),
            (Type::Array(item), T::Array(field)) => {
                Some(Step::Array(self.element(*item, field, reader)?))
            }
            (Type::Map(item), T::Map { value, .. }) => {
                Some(Step::Map(self.element(*item, value, reader)?))
            }
            (Type::Record(members), T::Row(fields)) => Some(self.record(members, fields, reader)?),
            _ => None,
        };
        Ok(step.unwrap_or(Step::Mismatch(type_name(writer))))
    }

    fn element(
        &mut self,
        writer: TypeId,
        field: &Field,
        reader: Option<TypeId>,
    ) -> Result<Box<Element>, Fault> {
        let reader = match self.declared(reader) {
            Some(Type::Array(item) | Type::Map(item)) => Some(*item),
            _ => None,
        };
        let step = self.step(writer, &field.data_type, reader)?;
        Ok(Box::new(Element { step, nullable: field.nullable }))
    }

    /// Fields are matched by name, then by alias. The record's own name does not matter.
    fn record(
        &mut self,
        writer: &[RecordField],
        fields: &[Field],
        reader: Option<TypeId>,
    ) -> Result<Step, Fault> {
        self.spend(writer.len() + fields.len())?;
        let declared = match self.declared(reader) {
            Some(Type::Record(declared)) => declared.as_slice(),
            _ => &[],
        };
        let written = |name: &String| writer.iter().position(|field| field.name == *name);
        let mut members: Vec<_> = writer.iter().map(|field| Member::Skip(field.kind)).collect();
        for (column, Field { name, data_type, .. }) in fields.iter().enumerate() {
            let declared = declared.iter().find(|field| field.name == *name);
            let reader = declared.map(|field| field.kind);
            if let Some(at) = written(name).or_else(|| declared?.aliases.iter().find_map(written)) {
                let step = self.step(writer[at].kind, data_type, reader)?;
                members[at] = Member::Read { column, step };
            } else if let Some(RecordField { kind, default: Some(default), .. }) = declared {
                let bytes = encode_default(self.types, *kind, default).ok_or_else(|| {
                    invalid(&format!("the default of `{name}` is not of its type"))
                })?;
                members.push(Member::Default {
                    column,
                    step: self.step(*kind, data_type, None)?,
                    bytes,
                });
            }
        }
        let has_not_null = has_not_null(fields);
        Ok(Step::Record(Box::new(Record { members, fields: fields.into(), has_not_null })))
    }

    /// The reader's type, without its union with null.
    fn declared(&self, reader: Option<TypeId>) -> Option<&'s Type> {
        let types = self.types;
        match &types[reader?] {
            Type::Union(branches) => {
                branches.iter().map(|kind| &types[*kind]).find(|kind| !matches!(kind, Type::Null))
            }
            kind => Some(kind),
        }
    }
}

/// A time's unit is the writer's. Only a plain number takes it from the column's precision.
fn long_as(meaning: Meaning, column: &DataType) -> Option<LongAs> {
    use DataType as T;
    Some(match (meaning, column) {
        (_, T::TinyInt | T::SmallInt | T::Int | T::BigInt) => LongAs::Integer(column.clone()),
        (_, T::Float) => LongAs::Float,
        (_, T::Double) => LongAs::Double,
        (Meaning::Number | Meaning::Date, T::Date) => LongAs::Date,
        (Meaning::Time(unit), T::Time { .. }) => LongAs::Time(unit),
        (Meaning::Number, T::Time { precision }) => LongAs::Time(Units::Avro.of_time(*precision)),
        (Meaning::Timestamp(unit), T::Timestamp { .. } | T::TimestampLtz { .. }) => {
            LongAs::Timestamp(unit)
        }
        (Meaning::Number, T::Timestamp { precision } | T::TimestampLtz { precision }) => {
            LongAs::Timestamp(Units::Avro.of_timestamp(*precision))
        }
        _ => return None,
    })
}

fn bytes_as(writer_scale: Option<u8>, column: &DataType) -> Option<BytesAs> {
    Some(match (writer_scale, column) {
        (_, DataType::Bytes) => BytesAs::Bytes,
        (None, DataType::String) => BytesAs::Text,
        (Some(scale), DataType::String) => BytesAs::DecimalText { scale },
        (_, &DataType::Decimal { precision, scale }) => {
            BytesAs::Decimal { from_scale: writer_scale.unwrap_or(scale), precision, scale }
        }
        _ => return None,
    })
}

fn type_name(kind: &Type) -> &'static str {
    match kind {
        Type::Null => "null",
        Type::Boolean => "boolean",
        Type::Long(Meaning::Number) => "int or long",
        Type::Long(Meaning::Date) => "date",
        Type::Long(Meaning::Time(_)) => "time",
        Type::Long(Meaning::Timestamp(_)) => "timestamp",
        Type::Float => "float",
        Type::Double => "double",
        Type::String => "string",
        Type::Bytes { scale: Some(_), .. } => "decimal",
        Type::Bytes { .. } => "bytes or fixed",
        Type::Enum(_) => "enum",
        Type::Array(_) => "array",
        Type::Map(_) => "map",
        Type::Union(_) => "union",
        Type::Record(_) => "record",
    }
}
