//! An input with one record value on each line. A record's offset is its line's number, from 0.

use memchr::{memchr, memrchr};
use wide::u8x16;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::input::{Input, Reader};
use super::{LaneBatch, Origin};
use crate::data::Record;
use crate::error::{Error, Result};
use crate::short_text::find_all;
use crate::state::{Head, Lane, ReadMark, State};

/// A longer line is taken for a file that is not made of lines, and stops the run.
pub const MAX_LINE_BYTES: usize = 256 << 20;
const PROBE_BYTES: usize = 1 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub struct Lines {
    reader: Reader,
    lane: Lane,
    /// Read but not yet hashed, after `given` bytes that the last batch still borrows.
    buffer: Vec<u8>,
    given: usize,
    /// The start of a line that an earlier run took for a whole one, since the input ended there.
    unfinished: Vec<u8>,
    hasher: Xxh3Default,
    mark: ReadMark,
    at_end: bool,
    /// Records that earlier runs committed, and that are skipped without being parsed.
    pub already_written: u64,
}

impl Lines {
    /// Starts after what `state` has committed of this input, if that part is unchanged.
    pub async fn open(input: &Input, state: Option<State<'_>>) -> Result<Self> {
        let (mut reader, mut start) = (input.open()?, Vec::new());
        while memchr(b'\n', &start).is_none() && start.len() < PROBE_BYTES {
            if reader.read(&mut start, 4096).await? == Some(0) {
                break;
            }
        }
        refuse_foreign(&start).map_err(|cause| Error::invalid(input, cause))?;
        // Part of the lane's name, so that unrelated inputs under one name need not be compared.
        let first_line =
            start.split(|byte| matches!(byte, b'\r' | b'\n')).next().unwrap_or_default();
        let first_line_hash = xxh3_64(&first_line[..first_line.len().min(PROBE_BYTES)]);
        let edition = |edition| Lane::File { path: input.name.clone(), first_line_hash, edition };
        let heads = match state {
            Some(state) => editions(state, edition).await?,
            None => Vec::new(),
        };
        let mut lines = Self {
            reader,
            lane: edition(heads.len() as u32),
            buffer: Vec::new(),
            given: 0,
            unfinished: Vec::new(),
            hasher: Xxh3Default::new(),
            mark: ReadMark::default(),
            at_end: false,
            already_written: 0,
        };
        lines.resume(heads).await?;
        lines.reader.rewind_to(lines.mark.bytes);
        lines.reader.stop_spooling();
        Ok(lines)
    }

    /// Continues the edition that has committed the longest unchanged start of the input.
    async fn resume(&mut self, mut heads: Vec<Head>) -> Result<()> {
        heads.sort_by_key(|head| head.read_mark.map(|mark| mark.bytes));
        self.reader.rewind_to(0);
        let (mut hasher, mut hashed) = (Xxh3Default::new(), 0);
        let (mut chunk, mut last_line) = (Vec::new(), Vec::new());
        for head in heads {
            let mark = head.read_mark.unwrap_or(ReadMark { hash: hasher.digest128(), ..self.mark });
            while hashed < mark.bytes {
                if chunk.is_empty() && self.reader.read(&mut chunk, PROBE_BYTES).await? == Some(0) {
                    return Ok(());
                }
                let piece = &chunk[..chunk.len().min((mark.bytes - hashed) as usize)];
                hasher.update(piece);
                hashed += piece.len() as u64;
                let line_start = memrchr(b'\n', piece).map(|end| end + 1);
                if line_start.is_some() || last_line.len() > MAX_LINE_BYTES {
                    last_line.clear();
                }
                last_line.extend_from_slice(&piece[line_start.unwrap_or(0)..]);
                chunk.drain(..piece.len());
            }
            if hasher.digest128() == mark.hash {
                (self.lane, self.mark, self.hasher) = (head.lane, mark, hasher.clone());
                (self.unfinished, self.already_written) = (last_line.clone(), head.totals.records);
            }
        }
        Ok(())
    }

    pub fn bytes_read(&self) -> u64 {
        self.mark.bytes
    }

    /// The next `batch_bytes` or so of lines: no lanes if they are blank or a pipe is quiet, and
    /// `None` at the end.
    pub async fn next<'a>(
        &'a mut self,
        topic: &'a str,
        batch_bytes: usize,
    ) -> Result<Option<Vec<LaneBatch<'a>>>> {
        self.buffer.drain(..std::mem::take(&mut self.given));
        let Some(end) = self.fill(batch_bytes).await? else { return Ok(None) };
        self.hasher.update(&self.buffer[..end]);
        let at_start = self.mark.bytes == self.unfinished.len() as u64;
        self.mark.bytes += end as u64;
        self.mark.hash = self.hasher.digest128();
        self.given = end;
        let skipped = if end == 0 { 0 } else { self.finish_line() };
        let mut text = &self.buffer[skipped..self.given];
        if at_start {
            text = text.strip_prefix(BOM).unwrap_or(text);
        }
        let records = split(text, &mut self.mark.lines);
        let origin = Origin::Partition { topic, partition: 0 };
        let batch =
            LaneBatch { lane: self.lane.clone(), records, origin, read_mark: Some(self.mark) };
        Ok(Some(if batch.records.is_empty() { Vec::new() } else { vec![batch] }))
    }

    /// Gives the length of the whole lines in the buffer.
    async fn fill(&mut self, batch_bytes: usize) -> Result<Option<usize>> {
        while !self.at_end {
            let searched = self.buffer.len();
            self.buffer.reserve(batch_bytes);
            let Some(count) = self.reader.read(&mut self.buffer, batch_bytes).await? else {
                return Ok(Some(0));
            };
            self.at_end = count == 0;
            if let Some(end) = memrchr(b'\n', &self.buffer[searched..]) {
                return Ok(Some(searched + end + 1));
            }
            if self.buffer.len() > MAX_LINE_BYTES {
                let (line, limit) = (self.mark.lines + 1, MAX_LINE_BYTES >> 20);
                let cause = format!("line {line} is longer than {limit} MiB");
                return Err(Error::invalid(&self.lane, cause));
            }
        }
        Ok((!self.buffer.is_empty()).then_some(self.buffer.len()))
    }

    /// Where the input has grown from the middle of a line: drops the line's late ending, or
    /// puts its start back so that the whole line is a record. Gives the bytes to skip.
    fn finish_line(&mut self) -> usize {
        let start = std::mem::take(&mut self.unfinished);
        let rest = memchr(b'\n', &self.buffer[..self.given]).map_or(self.given, |end| end + 1);
        if !start.is_empty() && self.buffer[..rest].trim_ascii().is_empty() {
            return rest;
        }
        self.given += start.len();
        self.buffer.splice(..0, start);
        0
    }
}

async fn editions(state: State<'_>, edition: impl Fn(u32) -> Lane) -> Result<Vec<Head>> {
    let mut heads = Vec::new();
    while let Some(head) = state.heads(&[edition(heads.len() as u32).id()]).await?.pop().flatten() {
        heads.push(head);
    }
    Ok(heads)
}

fn split<'a>(text: &'a [u8], line_count: &mut u64) -> Vec<Record<'a>> {
    const SAMPLE_BYTES: usize = 64 << 10;
    let line_ends = |text| find_all(text, |chunk| chunk.simd_eq(u8x16::splat(b'\n')));
    let in_sample = line_ends(&text[..text.len().min(SAMPLE_BYTES)]).count();
    let mut records = Vec::with_capacity(in_sample * (text.len() / (SAMPLE_BYTES * 7 / 8) + 1));
    let (mut ends, mut start, mut number) = (line_ends(text), 0, *line_count);
    while start < text.len() {
        let end = ends.next().unwrap_or(text.len());
        let line = &text[start..end];
        if !line.iter().all(u8::is_ascii_whitespace) {
            let value = Some(line.strip_suffix(b"\r").unwrap_or(line));
            records.push(Record { offset: number as i64, value, ..Record::default() });
        }
        (start, number) = (end + 1, number + 1);
    }
    *line_count = number;
    records
}

/// Names the cause once, where every line would otherwise become a dead letter or nonsense.
fn refuse_foreign(start: &[u8]) -> Result<(), &'static str> {
    let mut lines = start.strip_prefix(BOM).unwrap_or(start).split(|byte| *byte == b'\n');
    let is_spread = matches!(lines.next().map(<[u8]>::trim_ascii), Some(b"{" | b"["))
        && matches!(lines.next(), Some([b' ' | b'\t', ..]));
    Err(match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the text is UTF-16: save it as UTF-8",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "the file is compressed: decompress it, for example into `--lines -`"
        }
        [b'O', b'b', b'j', 1, ..] => "this is an Avro file, which has no lines: convert it to JSON",
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            "this is a Parquet file, which has no lines: convert it to JSON"
        }
        _ if is_spread => {
            "this is JSON spread over many lines. Put one record on each line, as `jq -c .` does \
             (`jq -c '.[]'` for an array), or give a Lambda event to --events"
        }
        _ if memchr(b'\n', start).is_none() && start.trim_ascii_end().contains(&b'\r') => {
            "the lines end in a bare carriage return: save the file with LF or CRLF"
        }
        _ => return Ok(()),
    })
}

#[cfg(test)]
#[path = "lines_tests.rs"]
mod tests;
