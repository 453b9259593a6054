//! A record's key and value to the source table's physical columns.

use bumpalo::Bump;

use super::avro::{AvroDecoder, ConfluentDecoder};
use super::csv::CsvDecoder;
use super::json::JsonDecoder;
use super::raw::Raw;
use super::rows::{Fault, Space, check_not_null};
use super::{InputFormat, SourceFormat, SourcePart};
use crate::data::{BadRecord, Field, Header, Reason, Row};
use crate::error::Error;

#[derive(Debug)]
pub enum DecodeError {
    /// The record becomes a dead letter.
    Bad(BadRecord),
    /// The schema registry is out of reach: the batch fails.
    Outage(Error),
}

impl From<Fault> for DecodeError {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self::Bad(*fault)
    }
}

/// Reads records into the source table's physical columns. It lives as long as the process.
pub struct RecordDecoder {
    columns: Vec<Field>,
    key: Option<Part>,
    value: Part,
    /// Whether the value's rows are already the table's.
    value_is_row: bool,
}

struct Part {
    decoder: Decoder,
    /// For each field, its column.
    columns: Vec<usize>,
}

#[repr(u8)]
enum Decoder {
    Json(JsonDecoder),
    Csv(CsvDecoder),
    Raw(Raw),
    Avro(Box<AvroDecoder>),
    Confluent(Box<ConfluentDecoder>),
}

impl RecordDecoder {
    pub fn new(format: &SourceFormat) -> Self {
        let key = format.key.as_ref().map(|key| Part::new(key, &format.columns, "key"));
        let value = Part::new(&format.value, &format.columns, "value");
        let value_is_row =
            key.is_none() && value.columns.iter().copied().eq(0..format.columns.len());
        Self { columns: format.columns.clone(), key, value, value_is_row }
    }

    /// A record usually gives one row, but may give none or several.
    #[inline]
    pub fn decode<'a>(
        &mut self,
        key: Option<&'a [u8]>,
        value: &'a [u8],
        headers: &[Header<'a>],
        arena: &'a Bump,
    ) -> Result<&'a [Row<'a>], DecodeError> {
        let space = &mut Space::new(arena);
        let rows = self.value.decode(value, headers, space)?;
        if self.value_is_row { Ok(rows) } else { self.merge(key, rows, headers, space) }
    }

    /// As in Flink, each row of the value is paired with each row of the key.
    #[inline(never)]
    fn merge<'a>(
        &mut self,
        key: Option<&'a [u8]>,
        value_rows: &[Row<'a>],
        headers: &[Header<'a>],
        space: &mut Space<'a>,
    ) -> Result<&'a [Row<'a>], DecodeError> {
        let (key_rows, key_columns): (&[Row<'a>], &[usize]) = match self.key.as_mut().zip(key) {
            Some((part, key)) => (part.decode(key, headers, space).map_err(in_key)?, &part.columns),
            None => (&[], &[]),
        };
        let key_rows = if key_rows.is_empty() { &[&[][..]] } else { key_rows };
        let mut rows = space.list::<Row<'a>>();
        for value_row in value_rows {
            for key_row in key_rows {
                let row = space.row(self.columns.len())?;
                let from_key = key_columns.iter().zip(*key_row);
                for (&column, value) in from_key.chain(self.value.columns.iter().zip(*value_row)) {
                    row[column] = *value;
                }
                check_not_null(&self.columns, row)?;
                rows.push(row);
            }
        }
        Ok(rows.into_bump_slice())
    }
}

impl Part {
    fn new(part: &SourcePart, columns: &[Field], side: &str) -> Self {
        let field =
            |(name, at): &(String, usize)| Field { name: name.clone(), ..columns[*at].clone() };
        let fields: Vec<Field> = part.fields.iter().map(field).collect();
        let decoder = match &part.format {
            InputFormat::Json { fail_on_missing_field } => {
                Decoder::Json(JsonDecoder::new(&fields, *fail_on_missing_field))
            }
            InputFormat::Csv(options) => Decoder::Csv(CsvDecoder::new(&fields, options)),
            InputFormat::Raw { big_endian } => Decoder::Raw(Raw::new(&fields, *big_endian)),
            InputFormat::Avro => Decoder::Avro(Box::new(AvroDecoder::new(&fields))),
            InputFormat::AvroConfluent(options) => {
                Decoder::Confluent(Box::new(ConfluentDecoder::new(&fields, options, side)))
            }
        };
        Self { decoder, columns: part.fields.iter().map(|(_, column)| *column).collect() }
    }

    #[inline(always)]
    fn decode<'a>(
        &mut self,
        bytes: &'a [u8],
        headers: &[Header<'a>],
        space: &mut Space<'a>,
    ) -> Result<&'a [Row<'a>], DecodeError> {
        let rows = match &mut self.decoder {
            Decoder::Json(json) => json.decode(bytes, space),
            Decoder::Csv(csv) => csv.decode(bytes, space),
            Decoder::Raw(raw) => raw.decode(bytes, space),
            Decoder::Avro(avro) => avro.decode(bytes, space),
            Decoder::Confluent(confluent) => return confluent.decode(bytes, headers, space),
        };
        rows.map_err(|fault| with_hint(*fault, bytes))
    }
}

#[cold]
fn in_key(error: DecodeError) -> DecodeError {
    match error {
        DecodeError::Bad(bad) => {
            DecodeError::Bad(BadRecord::new(bad.reason, format!("key: {bad}")))
        }
        outage => outage,
    }
}

/// Says what a malformed record seems to be.
#[cold]
fn with_hint(bad: BadRecord, bytes: &[u8]) -> DecodeError {
    let hint = match bytes {
        _ if bad.reason != Reason::Malformed => return DecodeError::Bad(bad),
        [0, 0, _, _, _, ..] => "schema-registry framing, which format 'avro-confluent' reads",
        [3, 0 | 5, ..] if bytes.len() >= 18 => "AWS Glue schema-registry framing",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "compressed data",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16, where UTF-8 is needed",
        _ => return DecodeError::Bad(bad),
    };
    DecodeError::Bad(BadRecord::new(bad.reason, format!("{bad}; it looks like {hint}")))
}
