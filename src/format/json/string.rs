//! The inside of a JSON string: finding its end, and adding and removing escapes.

use bumpalo::Bump;
use wide::u8x16;

use crate::data::Reason;
use crate::format::rows::{Fault, fault};
use crate::short_text::{append, find, has_none};

#[inline(always)]
fn quote_or_backslash(chunk: u8x16) -> u8x16 {
    chunk.simd_eq(u8x16::splat(b'"')) | chunk.simd_eq(u8x16::splat(b'\\'))
}

#[inline(always)]
fn needs_escape(chunk: u8x16) -> u8x16 {
    quote_or_backslash(chunk) | chunk.min(u8x16::splat(0x1f)).simd_eq(chunk)
}

/// The position of the closing quote, and whether there are escapes before it. `None` for a
/// string that is cut off or has a wrong escape.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], from: usize) -> Option<(usize, bool)> {
    let at = find(bytes, from, quote_or_backslash)?;
    if bytes[at] == b'"' { Some((at, false)) } else { Some((escaped_string_end(bytes, at)?, true)) }
}

/// As [`string_end`], but `None` also for a string with escapes.
#[inline(always)]
pub(super) fn plain_string_end(bytes: &[u8], from: usize) -> Option<usize> {
    find(bytes, from, quote_or_backslash).filter(|at| bytes[*at] == b'"')
}

#[inline(never)]
fn escaped_string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    while bytes[at] == b'\\' {
        let length = match bytes.get(at + 1)? {
            b'u' => code_unit(&bytes[at..]).map(|_| 6)?,
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 2,
            _ => return None,
        };
        at = find(bytes, at + length, quote_or_backslash)?;
    }
    Some(at)
}

/// Reads a leading `\uXXXX`.
fn code_unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |sum, &digit| Some(sum << 4 | char::from(digit).to_digit(16)?))
}

/// Reads the escape that `bytes` start with, and gives its length. `None` for half a surrogate pair.
fn read_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let short = match bytes.get(1)? {
        b'u' => {
            let first = code_unit(bytes)?;
            if !(0xD800..0xDC00).contains(&first) {
                return Some((char::from_u32(first)?, 6));
            }
            let low = code_unit(&bytes[6..]).filter(|unit| (0xDC00..0xE000).contains(unit))?;
            return Some((char::from_u32(0x10000 + ((first - 0xD800) << 10) + low - 0xDC00)?, 12));
        }
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        other => *other,
    };
    Some((char::from(short), 2))
}

/// Takes the text between the quotes of a string that [`string_end`] accepted.
pub(super) fn unescape<'a>(mut raw: &str, arena: &'a Bump) -> Result<&'a str, Fault> {
    let mut text = bumpalo::collections::String::with_capacity_in(raw.len(), arena);
    while let Some(at) = find(raw.as_bytes(), 0, quote_or_backslash) {
        let (character, length) = read_escape(&raw.as_bytes()[at..]).ok_or_else(|| {
            fault(Reason::BadValue, "the text has half of a surrogate pair, which is not Unicode")
        })?;
        text.push_str(&raw[..at]);
        text.push(character);
        raw = &raw[at + length..];
    }
    text.push_str(raw);
    Ok(text.into_bump_str())
}

/// Appends the text as a JSON string, with its quotes.
#[inline]
pub fn write_json_string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    write_escaped(text.as_bytes(), out);
    out.push(b'"');
}

#[inline(always)]
pub(super) fn write_escaped(bytes: &[u8], out: &mut Vec<u8>) {
    if has_none(bytes, needs_escape) { append(bytes, out) } else { write_with_escapes(bytes, out) }
}

#[inline(never)]
fn write_with_escapes(bytes: &[u8], out: &mut Vec<u8>) {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let mut from = 0;
    while let Some(at) = find(bytes, from, needs_escape) {
        out.extend_from_slice(&bytes[from..at]);
        out.push(b'\\');
        match bytes[at] {
            8 => out.push(b'b'),
            12 => out.push(b'f'),
            b'\n' => out.push(b'n'),
            b'\r' => out.push(b'r'),
            b'\t' => out.push(b't'),
            byte @ (b'"' | b'\\') => out.push(byte),
            byte => {
                let [high, low] = [byte >> 4, byte & 15].map(|digit| HEX[usize::from(digit)]);
                out.extend_from_slice(&[b'u', b'0', b'0', high, low]);
            }
        }
        from = at + 1;
    }
    out.extend_from_slice(&bytes[from..]);
}

/// Writes the inside of an accepted string with only the escapes that it needs.
pub(super) fn write_normalized(mut raw: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(b'\\', raw) {
        write_escaped(&raw[..at], out);
        raw = &raw[at..];
        match read_escape(raw) {
            Some((character, length)) => {
                write_escaped(character.encode_utf8(&mut [0; 4]).as_bytes(), out);
                raw = &raw[length..];
            }
            None => {
                out.extend_from_slice(&raw[..6]);
                raw = &raw[6..];
            }
        }
    }
    write_escaped(raw, out);
}
