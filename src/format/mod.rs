//! Bytes to rows, rows to slices, and slices to files.

mod avro;
mod blocks;
mod compress;
mod csv;
mod decoder;
mod json;
mod parquet;
mod raw;
mod rows;
mod scalar;
mod spec;
mod support;
#[cfg(test)]
mod tests;

pub use avro::derive_schema as avro_schema;
use avro::{BinaryEncoder, ContainerFraming, Units};
use blocks::{BlockWriter, MIN_PACKED_BYTES, Unframed};
use compress::{Codec, Compressor};
pub use decoder::{DecodeError, RecordDecoder};
pub use json::{
    JsonFound, JsonKind, JsonNode, JsonStep, find_json_path, write_json_string, write_on_one_line,
};
pub use spec::*;

use crate::data::{BadRecord, Field, Row};
use crate::error::Result;

/// Writes rows in the form in which they are staged.
pub struct RowEncoder {
    encoder: Encoder,
    compressor: Compressor,
}

#[repr(u8)]
enum Encoder {
    Json(json::JsonEncoder),
    Csv(Box<csv::CsvEncoder>),
    Raw(raw::Raw),
    Binary(BinaryEncoder),
}

impl RowEncoder {
    pub fn new(format: &OutputFormat, columns: &[Field]) -> Self {
        let encoder = match format {
            OutputFormat::Json { options, .. } => {
                Encoder::Json(json::JsonEncoder::new(columns, options))
            }
            OutputFormat::Csv { options, .. } => {
                Encoder::Csv(Box::new(csv::CsvEncoder::new(columns, options)))
            }
            OutputFormat::Raw { big_endian, .. } => {
                Encoder::Raw(raw::Raw::new(columns, *big_endian))
            }
            OutputFormat::Avro(_) => Encoder::Binary(BinaryEncoder::new(columns, Units::Avro)),
            OutputFormat::Parquet(options) => {
                let units = Units::Parquet { timestamps: options.timestamp_unit };
                Encoder::Binary(BinaryEncoder::new(columns, units))
            }
        };
        Self { encoder, compressor: Compressor::new(slice_codec(format)) }
    }

    /// Appends one row. After an error the caller cuts `out` back.
    #[inline]
    pub fn encode(&mut self, row: Row<'_>, out: &mut Vec<u8>) -> Result<(), BadRecord> {
        let written = match &mut self.encoder {
            Encoder::Json(json) => json.encode(row, out),
            Encoder::Csv(csv) => csv.encode(row, out),
            Encoder::Raw(raw) => raw.encode(row, out),
            Encoder::Binary(binary) => binary.encode(row, out),
        };
        written.map_err(|fault| *fault)
    }

    /// Compresses a slice's rows, or gives `None` where they are better staged as they are: a
    /// tiny slice compresses well only together with its neighbours.
    pub fn pack(&mut self, rows: &[u8]) -> Result<Option<Vec<u8>>> {
        if self.compressor.codec() == Codec::None || rows.len() < MIN_PACKED_BYTES {
            return Ok(None);
        }
        self.compressor.compress(rows).map(Some)
    }
}

/// What compresses whole slices. Parquet compresses columns, so its slices stay as they are.
fn slice_codec(format: &OutputFormat) -> Codec {
    match (format, format.text_compression()) {
        (_, Some(TextCompression::Gzip)) => Codec::Gzip,
        (_, Some(TextCompression::Zstd)) => Codec::Zstd,
        (OutputFormat::Avro(options), _) => match options.codec {
            AvroCodec::Null => Codec::None,
            AvroCodec::Deflate => Codec::Deflate,
            AvroCodec::Snappy => Codec::SnappyWithChecksum,
            AvroCodec::Zstd => Codec::Zstd,
        },
        _ => Codec::None,
    }
}

/// A slice as it was staged.
#[derive(Debug, Clone)]
pub struct StagedRows {
    pub bytes: bytes::Bytes,
    pub rows: u64,
    /// Whether [`RowEncoder::pack`] made the bytes.
    pub packed: bool,
}

/// Builds one file from slices in bounded memory. The same slices always give the same bytes.
pub trait FileWriter: Send {
    /// Appends to `out` whatever of the file is ready. The caller drains it between calls.
    fn write(&mut self, slice: StagedRows, out: &mut Vec<bytes::Bytes>) -> Result<()>;

    fn finish(self: Box<Self>, out: &mut Vec<bytes::Bytes>) -> Result<()>;
}

pub fn file_writer(format: &OutputFormat, columns: &[Field]) -> Result<Box<dyn FileWriter>> {
    let (codec, copies) = (slice_codec(format), format.copies(false));
    Ok(match *format {
        OutputFormat::Parquet(options) => Box::new(parquet::ParquetWriter::new(columns, options)?),
        OutputFormat::Avro(options) => {
            Box::new(BlockWriter::new(ContainerFraming::new(columns, options), codec, copies))
        }
        _ => Box::new(BlockWriter::new(Unframed, codec, copies)),
    })
}
