//! Which column types each format can hold, checked when a job is read.

use super::ParquetOutput;
use super::parquet::ParquetWriter;
use crate::data::{DataType, Field};

/// Whether the test holds for the type or for any type inside it.
fn any_type(data_type: &DataType, test: &impl Fn(&DataType) -> bool) -> bool {
    let inside = |field: &Field| any_type(&field.data_type, test);
    test(data_type)
        || match data_type {
            DataType::Array(element) => inside(element),
            DataType::Map { key, value } => inside(key) || inside(value),
            DataType::Row(fields) => fields.iter().any(inside),
            _ => false,
        }
}

fn refuse(fields: &[Field], why: &str, test: impl Fn(&DataType) -> bool) -> Result<(), String> {
    match fields.iter().find(|field| any_type(&field.data_type, &test)) {
        Some(field) => Err(format!("column `{}`: {why}", field.name)),
        None => Ok(()),
    }
}

pub(super) fn check_string_keys(format: &str, fields: &[Field]) -> Result<(), String> {
    let why = format!("the keys of a MAP must be STRING in {format}");
    refuse(
        fields,
        &why,
        |t| matches!(t, DataType::Map { key, .. } if key.data_type != DataType::String),
    )
}

pub(super) fn check_csv(fields: &[Field]) -> Result<(), String> {
    refuse(fields, "csv holds no MAP, and only scalars inside an ARRAY or ROW", |t| match t {
        DataType::Map { .. } => true,
        DataType::Array(element) => !element.data_type.is_scalar(),
        DataType::Row(fields) => !fields.iter().all(|field| field.data_type.is_scalar()),
        _ => false,
    })
}

pub(super) fn check_raw(fields: &[Field]) -> Result<(), String> {
    use DataType::{BigInt, Boolean, Bytes, Double, Float, Int, SmallInt, String, TinyInt};
    if fields.len() != 1 {
        return Err(format!("raw holds exactly one column, not {}", fields.len()));
    }
    refuse(fields, "raw holds STRING, BYTES, BOOLEAN, an integer, FLOAT or DOUBLE", |t| {
        !matches!(t, String | Bytes | Boolean | TinyInt | SmallInt | Int | BigInt | Float | Double)
    })
}

/// Java's Avro, which Spark, Hive and Athena use, refuses a file with any other field name.
pub(super) fn check_avro_names(fields: &[Field]) -> Result<(), String> {
    let illegal = |field: &Field| {
        !field.name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            || !field.name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let why = "a name in avro is letters, digits and `_`, and does not start with a digit";
    if let Some(field) = fields.iter().find(|field| illegal(field)) {
        return Err(format!("column `{}`: {why}", field.name));
    }
    refuse(fields, why, |t| matches!(t, DataType::Row(fields) if fields.iter().any(illegal)))
}

/// What passes here is staged, so the writer must never refuse it later.
pub(super) fn check_parquet(fields: &[Field]) -> Result<(), String> {
    if fields.is_empty() {
        return Err("parquet needs a column".into());
    }
    let is_empty_row = |t: &DataType| matches!(t, DataType::Row(fields) if fields.is_empty());
    refuse(fields, "a ROW needs a field in parquet", is_empty_row)?;
    ParquetWriter::new(fields, ParquetOutput::default()).map(drop).map_err(|why| why.to_string())
}
