//! A short cut over the members that are spelled and ordered as Lambda has them. It stops at
//! anything else, and the general reader goes on from there.

use bumpalo::Bump;
use wide::u8x16;

use super::decode_base64;
use crate::data::Record;
use crate::short_text::{find, take_digits};

/// How Lambda begins each record of a lane.
pub fn opening((topic, partition): (&str, i32)) -> String {
    format!(r#"{{"topic":{},"partition":{partition},"offset":"#, serde_json::json!(topic))
}

/// Adds the records that it can read to their end. Gives the text where it stopped, and the
/// record that it stopped in, if any.
pub fn records<'t, 'a>(
    mut text: &'t [u8],
    opening: &str,
    whole: &mut Vec<Record<'a>>,
    arena: &'a Bump,
) -> (&'t [u8], Option<Record<'a>>) {
    loop {
        let mut record = Record::default();
        let opened = text.strip_prefix(opening.as_bytes());
        let Some(rest) = opened.and_then(|text| members(text, &mut record, arena)) else {
            return (text, None);
        };
        let Some(next) = rest.strip_prefix(b"},") else { return (rest, Some(record)) };
        whole.push(record);
        text = next;
    }
}

/// Starts at the offset, and gives the text after the last member that it has read.
#[inline(always)]
fn members<'t, 'a>(text: &'t [u8], record: &mut Record<'a>, arena: &'a Bump) -> Option<&'t [u8]> {
    let (offset, rest) = natural(text)?;
    let (timestamp_ms, rest) = natural(rest.strip_prefix(br#","timestamp":"#)?)?;
    let rest = rest.strip_prefix(br#","timestampType":"#)?;
    let (log_append_time, mut rest) = match rest.strip_prefix(br#""CREATE_TIME""#) {
        Some(rest) => (false, rest),
        None => (true, rest.strip_prefix(br#""LOG_APPEND_TIME""#)?),
    };
    (record.offset, record.timestamp_ms) = (offset, Some(timestamp_ms));
    record.log_append_time = log_append_time;
    if let Some((key, after)) = rest.strip_prefix(br#","key":""#).and_then(|it| bytes(it, arena)) {
        (record.key, rest) = (Some(key), after);
    }
    if let Some((value, after)) =
        rest.strip_prefix(br#","value":""#).and_then(|it| bytes(it, arena))
    {
        (record.value, rest) = (Some(value), after);
    }
    Some(rest.strip_prefix(br#","headers":[]"#).unwrap_or(rest))
}

#[inline(always)]
fn natural(text: &[u8]) -> Option<(i64, &[u8])> {
    let mut number = 0;
    let count = take_digits(text, &mut number);
    let is_plain = count == 1 || ((2..=18).contains(&count) && text[0] != b'0');
    is_plain.then(|| (number as i64, &text[count..]))
}

#[inline(always)]
fn bytes<'t, 'a>(text: &'t [u8], arena: &'a Bump) -> Option<(&'a [u8], &'t [u8])> {
    let end = find(text, 0, |chunk| chunk.simd_eq(u8x16::splat(b'"')))?;
    Some((decode_base64(&text[..end], arena)?, &text[end + 1..]))
}
