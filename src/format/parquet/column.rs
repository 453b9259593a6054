//! One column of the open row group: its open page, and the choice of encoding.

use parquet::basic::{Encoding, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::{Chunk, Pages};
use super::dictionary::{Dictionary, seem_distinct};
use super::hybrid::{bit_width, write_hybrid, write_packed};
use super::plain::plain_values;
use super::statistics::Bounds;
use crate::error::Result;
use crate::format::compress::Compressor;

/// The defaults of Parquet's Java writer.
const PAGE_BYTES: usize = 1 << 20;
const PAGE_VALUES: usize = 20_000;
const DICTIONARY_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Levels {
    pub repetition: u8,
    pub definition: u8,
}

pub(super) struct Column {
    descriptor: ColumnDescPtr,
    is_repeated: bool,
    repetitions: Vec<u8>,
    definitions: Vec<u8>,
    /// The open page's values. A boolean takes a byte until the page ends.
    pub plain: Vec<u8>,
    dictionary: Option<Dictionary>,
    bounds: Bounds,
    nulls: u64,
    chunk: Chunk,
}

impl Column {
    pub fn new(descriptor: ColumnDescPtr) -> Self {
        Self {
            is_repeated: descriptor.max_rep_level() > 0,
            repetitions: Vec::new(),
            definitions: Vec::new(),
            dictionary: (descriptor.physical_type() != Physical::BOOLEAN)
                .then(|| Dictionary::new(width_bytes(&descriptor))),
            plain: Vec::new(),
            bounds: Bounds::new(descriptor.physical_type()),
            nulls: 0,
            chunk: Chunk::default(),
            descriptor,
        }
    }

    pub fn width_bytes(&self) -> Option<usize> {
        width_bytes(&self.descriptor)
    }

    #[inline(always)]
    pub fn push_levels(&mut self, levels: Levels) {
        self.definitions.push(levels.definition);
        if self.is_repeated {
            self.repetitions.push(levels.repetition);
        }
    }

    pub fn page_is_full(&self) -> bool {
        self.definitions.len() >= PAGE_VALUES || self.plain.len() >= PAGE_BYTES
    }

    pub fn page_bytes(&self) -> usize {
        self.repetitions.len() + self.definitions.len() + self.plain.len()
    }

    pub fn memory_bytes(&self) -> usize {
        self.repetitions.capacity()
            + self.definitions.capacity()
            + self.plain.capacity()
            + self.dictionary.as_ref().map_or(0, Dictionary::memory_bytes)
            + self.chunk.stored_bytes()
    }

    pub fn end_page(&mut self, compressor: &mut Compressor) -> Result<()> {
        if self.definitions.is_empty() {
            return Ok(());
        }
        let mut page = Vec::with_capacity(self.definitions.len() * 3);
        let defined = self.descriptor.max_def_level() as u8;
        write_levels(&self.repetitions, self.descriptor.max_rep_level() as u8, &mut page);
        write_levels(&self.definitions, defined, &mut page);
        self.nulls +=
            self.definitions.iter().map(|level| u32::from(*level < defined)).sum::<u32>() as u64;
        let encoding = self.write_values(&mut page);
        self.chunk.add_data_page(&page, self.definitions.len(), encoding, compressor)?;
        self.repetitions.clear();
        self.definitions.clear();
        self.plain.clear();
        if self.dictionary.as_ref().is_some_and(|found| found.plain.len() >= DICTIONARY_BYTES) {
            self.end_dictionary(compressor)?;
        }
        Ok(())
    }

    fn write_values(&mut self, page: &mut Vec<u8>) -> Encoding {
        if self.chunk.is_empty() && seem_distinct(plain_values(&self.plain, self.width_bytes())) {
            self.dictionary = None;
        }
        if let Some(dictionary) = &mut self.dictionary {
            let indexes = dictionary.encode(&self.plain, self.definitions.len());
            let width = bit_width(dictionary.len().saturating_sub(1)).max(1);
            let encoded_bytes = dictionary.plain.len() + indexes.len() * width as usize / 8;
            // A dictionary has to make the first page smaller.
            if !self.chunk.is_empty() || encoded_bytes < self.plain.len() {
                page.push(width as u8);
                write_hybrid(&indexes, width, page);
                return Encoding::RLE_DICTIONARY;
            }
            self.dictionary = None;
        }
        self.bounds.widen(plain_values(&self.plain, self.width_bytes()));
        match self.descriptor.physical_type() {
            Physical::BOOLEAN => write_packed(&self.plain, 1, page),
            _ => page.extend_from_slice(&self.plain),
        }
        Encoding::PLAIN
    }

    fn end_dictionary(&mut self, compressor: &mut Compressor) -> Result<()> {
        let Some(dictionary) = self.dictionary.take() else { return Ok(()) };
        self.bounds.widen(plain_values(&dictionary.plain, self.width_bytes()));
        self.chunk.add_dictionary_page(&dictionary.plain, dictionary.len(), compressor)
    }

    /// Hands over the row group's pages, and starts anew.
    pub fn end_chunk(
        &mut self,
        rows: u64,
        compressor: &mut Compressor,
    ) -> Result<(Pages, ColumnCloseResult)> {
        self.end_page(compressor)?;
        self.end_dictionary(compressor)?;
        let ended = std::mem::replace(self, Self::new(self.descriptor.clone()));
        let statistics = ended.bounds.into_statistics(ended.nulls);
        ended.chunk.finish(ended.descriptor, statistics, rows, compressor.codec())
    }
}

/// `None` for strings and bytes.
fn width_bytes(descriptor: &ColumnDescPtr) -> Option<usize> {
    match descriptor.physical_type() {
        Physical::BYTE_ARRAY => None,
        Physical::BOOLEAN => Some(1),
        Physical::INT32 | Physical::FLOAT => Some(4),
        Physical::INT64 | Physical::DOUBLE => Some(8),
        _ => Some(descriptor.type_length() as usize),
    }
}

fn write_levels(levels: &[u8], max: u8, page: &mut Vec<u8>) {
    if max > 0 {
        let start = page.len() + 4;
        page.resize(start, 0);
        write_hybrid(levels, bit_width(max.into()), page);
        let length = (page.len() - start) as u32;
        page[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
}
