//! Parquet files, from rows staged in Avro's binary encoding.
//!
//! The `parquet` crate writes the schema, page headers and footer. Pages are encoded here, straight
//! from the staged bytes: its column writers need a counted reference for every string.

mod chunk;
mod column;
mod dictionary;
mod hybrid;
mod plain;
mod schema;
mod shred;
mod statistics;

use std::io;
use std::sync::Arc;

use ::parquet::errors::ParquetError;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::writer::SerializedFileWriter;
use bytes::Bytes;

use self::column::Column;
use self::shred::Node;
use super::avro::Units;
use super::avro::wire::Cursor;
use super::compress::{Codec, Compressor};
use super::{FileWriter, ParquetCodec, ParquetOutput, StagedRows};
use crate::data::Field;
use crate::error::{Error, Result};

/// A row group ends when it takes this much memory, compressed, or has this many rows.
const ROW_GROUP_BYTES: usize = 64 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;

/// With very many columns, pages end early rather than take the row group's memory.
const OPEN_PAGE_BYTES: usize = 12 << 20;

/// Sizes are looked at after this many rows, or about this many staged bytes.
const CHECK_ROWS: usize = 1024;
const CHECK_BYTES: usize = 256 << 10;

/// The size of the pieces in which the file is handed over.
const PIECE_BYTES: usize = 1 << 20;

pub(super) struct ParquetWriter {
    file: SerializedFileWriter<Pieces>,
    fields: Vec<Node>,
    columns: Vec<Column>,
    compressor: Compressor,
    group_rows: usize,
    unchecked_bytes: usize,
}

impl From<ParquetError> for Error {
    fn from(cause: ParquetError) -> Self {
        Self::invalid("writing Parquet", cause)
    }
}

impl ParquetWriter {
    pub fn new(fields: &[Field], options: ParquetOutput) -> Result<Self> {
        let units = Units::Parquet { timestamps: options.timestamp_unit };
        let properties = Arc::new(WriterProperties::builder().build());
        let file =
            SerializedFileWriter::new(Pieces::default(), schema::root(fields, units)?, properties)?;
        let codec = match options.codec {
            ParquetCodec::None => Codec::None,
            ParquetCodec::Snappy => Codec::Snappy,
            ParquetCodec::Gzip => Codec::Gzip,
            ParquetCodec::Zstd => Codec::Zstd,
        };
        Ok(Self {
            fields: Node::for_fields(file.schema_descr())?,
            columns: file.schema_descr().columns().iter().cloned().map(Column::new).collect(),
            file,
            compressor: Compressor::new(codec),
            group_rows: 0,
            unchecked_bytes: 0,
        })
    }

    fn end_full_pages(&mut self) -> Result<()> {
        self.unchecked_bytes = 0;
        let is_crowded =
            self.columns.iter().map(Column::page_bytes).sum::<usize>() >= OPEN_PAGE_BYTES;
        for column in self.columns.iter_mut().filter(|column| is_crowded || column.page_is_full()) {
            column.end_page(&mut self.compressor)?;
        }
        let memory_bytes: usize = self.columns.iter().map(Column::memory_bytes).sum();
        if memory_bytes >= ROW_GROUP_BYTES || self.group_rows >= ROW_GROUP_ROWS {
            self.end_row_group()?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.group_rows) as u64;
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let (pages, summary) = column.end_chunk(rows, &mut self.compressor)?;
            group.append_column(&pages, summary)?;
        }
        group.close()?;
        Ok(())
    }
}

impl FileWriter for ParquetWriter {
    fn write(&mut self, slice: StagedRows, out: &mut Vec<Bytes>) -> Result<()> {
        let damaged = |cause| Error::invalid("a staged slice does not hold its rows", cause);
        let (mut rest, mut rows_left) = (&slice.bytes[..], slice.rows as usize);
        let step = (CHECK_BYTES * rows_left / rest.len().max(1)).clamp(1, CHECK_ROWS);
        while rows_left > 0 {
            let count = step.min(rows_left).min(CHECK_ROWS - self.group_rows % CHECK_ROWS);
            let after =
                shred::rows(&self.fields, count, rest, &mut self.columns).map_err(damaged)?;
            self.group_rows += count;
            self.unchecked_bytes += rest.len() - after.len();
            (rest, rows_left) = (after, rows_left - count);
            if self.group_rows.is_multiple_of(CHECK_ROWS) || self.unchecked_bytes >= CHECK_BYTES {
                self.end_full_pages()?;
            }
        }
        Cursor(rest).expect_end().map_err(damaged)?;
        out.append(&mut self.file.inner_mut().full);
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<Bytes>) -> Result<()> {
        if self.group_rows > 0 {
            self.end_row_group()?;
        }
        out.append(&mut self.file.inner_mut().full);
        let Pieces { mut full, open } = self.file.into_inner()?;
        full.push(open.into());
        let mut end = full.concat();
        statistics::declare_type_order(&mut end, self.columns.len());
        out.push(end.into());
        Ok(())
    }
}

/// The part of the file that the caller has not yet taken.
#[derive(Default)]
struct Pieces {
    full: Vec<Bytes>,
    open: Vec<u8>,
}

impl io::Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.open.len() == PIECE_BYTES {
            self.full.push(std::mem::take(&mut self.open).into());
        }
        let room = PIECE_BYTES - self.open.len();
        self.open.reserve_exact(room);
        self.open.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
