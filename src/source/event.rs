//! Lambda's MSK and self-managed Kafka events.
//!
//! `aws_lambda_events::KafkaEvent` is not used for records: it rejects whole events over a
//! timestamp of -1 or a null header, moves timestamps by a millisecond, and allocates for each field.

mod usual;

use std::collections::BTreeMap;
use std::mem::MaybeUninit;

use base64_simd::{Out, STANDARD, STANDARD_NO_PAD};
use bumpalo::Bump;
use jiter::{Jiter, JiterError, NumberInt, Peek};

use super::LaneBatch;
use crate::data::{Header, Record};
use crate::error::{Error, Result};

/// Reads an event into lanes whose records live in `arena`. `None` if it is JSON but has no
/// `records`, and so is some other kind of payload.
pub fn parse<'a>(event: &[u8], epoch: &str, arena: &'a Bump) -> Result<Option<Vec<LaneBatch<'a>>>> {
    let event = event.strip_prefix("\u{feff}".as_bytes()).unwrap_or(event);
    let mut reader = Reader { text: event, json: Jiter::new(event), arena, lanes: BTreeMap::new() };
    let has_records = reader.event().map_err(|fault| {
        let (cause, index) = match fault {
            Fault::Json(error) => (error.error_type.to_string(), error.index),
            Fault::Shape(cause) => (cause.to_owned(), reader.json.current_index()),
        };
        let position = Jiter::new(event).error_position(event.len() - reader.text.len() + index);
        Error::Invalid(format!("not a Lambda Kafka event: {cause} at {position}"))
    })?;
    let lanes = reader.lanes.into_iter().map(|((topic, partition), mut records)| {
        if !records.is_sorted_by(|left, right| left.offset < right.offset) {
            records.sort_by_key(|record| record.offset);
            records.dedup();
        }
        LaneBatch::kafka(topic, partition, epoch, records)
    });
    Ok(has_records.then(|| lanes.collect()))
}

enum Fault {
    Json(JiterError),
    Shape(&'static str),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self::Json(error)
    }
}

type Parsed<T> = std::result::Result<T, Fault>;

#[derive(Clone, Copy)]
enum Member {
    Topic,
    Partition,
    Offset,
    Timestamp,
    TimestampType,
    Key,
    Value,
    Headers,
    Other,
}

impl Member {
    fn named(name: &[u8]) -> Self {
        match name {
            b"topic" => Self::Topic,
            b"partition" => Self::Partition,
            b"offset" => Self::Offset,
            b"timestamp" => Self::Timestamp,
            b"timestampType" => Self::TimestampType,
            b"key" => Self::Key,
            b"value" => Self::Value,
            b"headers" => Self::Headers,
            _ => Self::Other,
        }
    }
}

struct Reader<'j, 'a> {
    /// The end of the event, over which `json` was last started.
    text: &'j [u8],
    json: Jiter<'j>,
    arena: &'a Bump,
    lanes: BTreeMap<(&'a str, i32), Vec<Record<'a>>>,
}

impl<'a> Reader<'_, 'a> {
    fn event(&mut self) -> Parsed<bool> {
        let is_records = |name: &[u8]| name == b"records";
        let mut has_records = false;
        let mut member = self.json.next_object_bytes()?.map(is_records);
        while let Some(records) = member {
            has_records |= records;
            if records {
                self.partitions()?
            } else {
                self.json.next_skip()?
            }
            member = self.json.next_key_bytes()?.map(is_records);
        }
        self.json.finish()?;
        Ok(has_records)
    }

    /// The keys are ignored: a topic's name may hold hyphens, so each record's own fields decide.
    fn partitions(&mut self) -> Parsed<()> {
        let mut more = self.json.next_object_bytes()?.is_some();
        while more {
            let (mut lane, mut records) = (("", 0), Vec::new());
            let mut opening = None;
            let mut next = self.json.next_array()?;
            while next.is_some() {
                let begun = opening.as_deref().and_then(|it| self.usual_records(it, &mut records));
                let (its_lane, record) = self.record(lane, begun)?;
                if its_lane != lane {
                    self.keep(lane, std::mem::take(&mut records));
                    lane = its_lane;
                    opening = Some(usual::opening(lane));
                }
                records.push(record);
                next = self.json.array_step()?;
            }
            self.keep(lane, records);
            more = self.json.next_key_bytes()?.is_some();
        }
        Ok(())
    }

    fn keep(&mut self, lane: (&'a str, i32), records: Vec<Record<'a>>) {
        match self.lanes.get_mut(&lane) {
            Some(earlier) => earlier.extend(records),
            None if records.is_empty() => {}
            None => drop(self.lanes.insert(lane, records)),
        }
    }

    /// Gives the record in which the short cut has stopped, if it has begun one.
    fn usual_records(&mut self, opening: &str, whole: &mut Vec<Record<'a>>) -> Option<Record<'a>> {
        let unread = &self.text[self.json.current_index()..];
        let (rest, begun) = usual::records(unread, opening, whole, self.arena);
        (self.text, self.json) = (rest, Jiter::new(rest));
        begun
    }

    /// Reads a record, or the rest of one that is `begun` and in the last one's lane.
    fn record(
        &mut self,
        (last_topic, last_partition): (&'a str, i32),
        begun: Option<Record<'a>>,
    ) -> Parsed<((&'a str, i32), Record<'a>)> {
        let mut topic = begun.map(|_| last_topic);
        let mut partition = begun.map(|_| last_partition.into());
        let mut offset = begun.map(|record| record.offset);
        let mut record = begun.unwrap_or_default();
        let first = match begun {
            Some(_) => self.json.next_key_bytes()?,
            None => self.json.next_object_bytes()?,
        };
        let mut next = first.map(Member::named);
        while let Some(member) = next {
            match (member, self.json.peek()?) {
                (_, Peek::Null) => self.json.known_null()?,
                (Member::Topic, _) => {
                    let name = self.json.next_str()?;
                    topic = Some(if name == last_topic {
                        last_topic
                    } else {
                        self.arena.alloc_str(name)
                    });
                }
                (Member::Partition, peek) => partition = self.natural(peek)?,
                (Member::Offset, peek) => offset = self.natural(peek)?,
                (Member::Timestamp, peek) => record.timestamp_ms = self.natural(peek)?,
                (Member::TimestampType, _) => {
                    record.log_append_time = self.json.next_bytes()? == b"LOG_APPEND_TIME";
                }
                (Member::Key, _) => record.key = Some(self.base64()?),
                (Member::Value, _) => record.value = Some(self.base64()?),
                (Member::Headers, _) => record.headers = self.headers()?,
                (Member::Other, peek) => self.json.known_skip(peek)?,
            }
            next = self.json.next_key_bytes()?.map(Member::named);
        }
        let lane = topic.zip(partition.and_then(|number| i32::try_from(number).ok()));
        let (lane, offset) = lane
            .zip(offset)
            .ok_or(Fault::Shape("a record lacks its topic, partition or offset"))?;
        Ok((lane, Record { offset, ..record }))
    }

    /// `None` if negative, as is Kafka's timestamp when there is none.
    fn natural(&mut self, peek: Peek) -> Parsed<Option<i64>> {
        let start = self.json.current_index();
        let number = match self.json.known_int(peek) {
            Ok(NumberInt::Int(number)) => Some(number),
            // jiter stops at 18 digits, and a producer's timestamp in nanoseconds has 19.
            Err(_) if peek.is_num() && self.json.current_index() == start => {
                str::from_utf8(self.json.known_number_bytes(peek)?)
                    .ok()
                    .and_then(|it| it.parse().ok())
            }
            Err(error) => return Err(error.into()),
        };
        let number: i64 = number.ok_or(Fault::Shape("a number is not a 64-bit integer"))?;
        Ok((number >= 0).then_some(number))
    }

    fn base64(&mut self) -> Parsed<&'a [u8]> {
        let bytes = decode_base64(self.json.next_bytes()?, self.arena);
        bytes.ok_or(Fault::Shape("a key or value is not base64"))
    }

    fn headers(&mut self) -> Parsed<&'a [Header<'a>]> {
        let arena = self.arena;
        let mut headers = bumpalo::collections::Vec::new_in(arena);
        let mut next = self.json.next_array()?;
        while next.is_some() {
            let mut member = self.json.next_object()?.map(|name| &*arena.alloc_str(name));
            while let Some(name) = member {
                headers.push(Header { name, value: self.header_value()? });
                member = self.json.next_key()?.map(|name| &*arena.alloc_str(name));
            }
            next = self.json.array_step()?;
        }
        Ok(headers.into_bump_slice())
    }

    /// Lambda sends Java's signed bytes; some tools write unsigned ones.
    fn header_value(&mut self) -> Parsed<Option<&'a [u8]>> {
        if self.json.peek()? == Peek::Null {
            self.json.known_null()?;
            return Ok(None);
        }
        let mut bytes = bumpalo::collections::Vec::new_in(self.arena);
        let mut next = self.json.next_array()?;
        while let Some(peek) = next {
            match self.json.known_int(peek)? {
                NumberInt::Int(byte @ -128..=255) => bytes.push(byte as u8),
                _ => return Err(Fault::Shape("a header's value is not a list of bytes")),
            }
            next = self.json.array_step()?;
        }
        Ok(Some(bytes.into_bump_slice()))
    }
}

#[inline(always)]
fn decode_base64<'a>(text: &[u8], arena: &'a Bump) -> Option<&'a [u8]> {
    let alphabet = if text.len().is_multiple_of(4) { &STANDARD } else { &STANDARD_NO_PAD };
    let space = arena.alloc_slice_fill_copy(text.len() * 3 / 4, MaybeUninit::uninit());
    alphabet.decode(text, Out::from_uninit_slice(space)).ok().map(|bytes| &*bytes)
}

#[cfg(test)]
#[path = "event_tests.rs"]
mod tests;
