//! CSV text to rows. Fields are borrowed unless they hold escapes.

use bumpalo::Bump;
use bumpalo::collections::{String as BumpString, Vec as BumpVec};
use wide::u8x16;

use crate::data::{DataType, Field, Reason, Row, Value};
use crate::format::CsvInput;
use crate::format::rows::{
    Fault, Space, check_not_null, fault, has_not_null, in_field, null_in_not_null, record_text,
};
use crate::format::scalar::parse_scalar;
use crate::short_text::{find, find_all, has_none};

pub struct CsvDecoder {
    fields: Vec<Field>,
    options: CsvInput,
    /// The delimiter, the quote and the escape, each sixteen times.
    marks: [u8x16; 3],
    /// Whether no text is taken for null.
    keeps_all_text: bool,
    has_not_null: bool,
}

struct Cell<'a> {
    text: &'a str,
    is_quoted: bool,
    is_last: bool,
}

#[cold]
fn malformed(why: impl std::fmt::Display) -> Fault {
    fault(Reason::Malformed, format!("not valid CSV: {why}"))
}

impl CsvDecoder {
    pub fn new(fields: &[Field], options: &CsvInput) -> Self {
        let dialect = &options.dialect;
        let marks = [Some(dialect.delimiter), dialect.quote, dialect.escape];
        Self {
            fields: fields.to_vec(),
            options: options.clone(),
            has_not_null: has_not_null(fields),
            marks: marks.map(|mark| u8x16::splat(mark.unwrap_or(b'\n'))),
            keeps_all_text: dialect.null_literal.is_none() && !options.empty_string_as_null,
        }
    }

    #[inline]
    pub fn decode<'a>(
        &self,
        bytes: &'a [u8],
        space: &mut Space<'a>,
    ) -> Result<&'a [Row<'a>], Fault> {
        let text = record_text(bytes)?;
        if text.is_empty() {
            return Err(malformed("the record is empty"));
        }
        let [delimiter, ..] = self.marks;
        let is_plain = !(self.options.allow_comments || self.options.trim_spaces)
            && has_none(text.as_bytes(), |chunk| self.other_marks(chunk));
        if !is_plain {
            return self.lines(text, space);
        }
        let (mut ends, mut start) = (find_all(text.as_bytes(), |it| it.simd_eq(delimiter)), 0);
        let row = self.row(space, |_| {
            let end = ends.next().unwrap_or(text.len());
            let cell = &text[std::mem::replace(&mut start, end + 1)..end];
            Ok(Cell { text: cell, is_quoted: false, is_last: end == text.len() })
        })?;
        Ok(space.only(row))
    }

    /// Each line that is neither blank nor a comment is a row.
    #[inline(never)]
    fn lines<'a>(&self, mut rest: &'a str, space: &mut Space<'a>) -> Result<&'a [Row<'a>], Fault> {
        let mut rows = BumpVec::new_in(space.arena);
        while let Some(first) = rest.bytes().next() {
            if matches!(first, b'\r' | b'\n') {
                rest = &rest[1..];
            } else if self.options.allow_comments && rest.trim_start_matches(' ').starts_with('#') {
                rest = rest.trim_start_matches(|c| c != '\r' && c != '\n');
            } else {
                rows.push(self.row(space, |arena| self.take_cell(&mut rest, arena))?);
            }
        }
        Ok(rows.into_bump_slice())
    }

    #[inline(always)]
    fn row<'a>(
        &self,
        space: &mut Space<'a>,
        mut next_cell: impl FnMut(&'a Bump) -> Result<Cell<'a>, Fault>,
    ) -> Result<Row<'a>, Fault> {
        let (options, columns, mut count) = (&self.options, self.fields.len(), 0);
        let row = space.row(columns)?;
        let last = loop {
            let Cell { text, is_quoted, is_last } = next_cell(space.arena)?;
            if let Some((field, slot)) = self.fields.get(count).zip(row.get_mut(count)) {
                match field.data_type {
                    DataType::String if self.keeps_all_text => *slot = Value::Str(text),
                    _ => {
                        *slot = self
                            .value(text, is_quoted, &field.data_type, space)
                            .map_err(|fault| in_field(fault, &field.name))?
                    }
                }
            }
            count += 1;
            if is_last {
                break text;
            }
        };
        let fits = count == columns
            || (count < columns && options.allow_missing_columns)
            || (count > columns && options.ignore_trailing_unmappable)
            || (count == columns + 1 && options.allow_trailing_comma && last.trim().is_empty());
        if !fits {
            return Err(malformed(format_args!("{count} fields, but the table has {columns}")));
        }
        if self.has_not_null {
            check_not_null(&self.fields, row)?;
        }
        Ok(row)
    }

    /// All but the delimiter.
    #[inline(always)]
    fn other_marks(&self, chunk: u8x16) -> u8x16 {
        let [_, quote, escape] = self.marks;
        let line_end = chunk.simd_eq(u8x16::splat(b'\n')) | chunk.simd_eq(u8x16::splat(b'\r'));
        line_end | chunk.simd_eq(quote) | chunk.simd_eq(escape)
    }

    /// Takes one field, and the delimiter after it.
    #[inline(always)]
    fn take_cell<'a>(&self, rest: &mut &'a str, arena: &'a Bump) -> Result<Cell<'a>, Fault> {
        let (line, delimiter) = (rest.as_bytes(), self.options.dialect.delimiter);
        let mark = find(line, 0, |chunk| self.other_marks(chunk) | chunk.simd_eq(self.marks[0]));
        let ends_field = mark.is_none_or(|at| [delimiter, b'\n', b'\r'].contains(&line[at]));
        let (text, is_quoted) = if ends_field && !self.options.trim_spaces {
            let text;
            (text, *rest) = rest.split_at(mark.unwrap_or(line.len()));
            (text, false)
        } else {
            self.marked_cell(rest, arena)?
        };
        let is_last = rest.bytes().next() != Some(delimiter);
        *rest = &rest[usize::from(!is_last)..];
        Ok(Cell { text, is_quoted, is_last })
    }

    /// Takes a field with quotes, escapes or padding, and says whether it was quoted.
    #[inline(never)]
    fn marked_cell<'a>(
        &self,
        rest: &mut &'a str,
        arena: &'a Bump,
    ) -> Result<(&'a str, bool), Fault> {
        let dialect = &self.options.dialect;
        if self.options.trim_spaces {
            *rest = self.without_padding(rest);
        }
        if let Some(quote) = dialect.quote
            && rest.bytes().next() == Some(quote)
        {
            return Ok((self.quoted(rest, quote, arena)?, true));
        }
        let stops = [dialect.delimiter, b'\n', b'\r', dialect.escape.unwrap_or(b'\n')];
        let mut end = find_any(rest, 0, stops);
        let mut escaped = false;
        while dialect.escape.is_some() && rest.as_bytes().get(end).copied() == dialect.escape {
            (end, escaped) = (find_any(rest, end + 2, stops), true);
        }
        let (mut text, after) = rest.split_at(end);
        *rest = after;
        if self.options.trim_spaces {
            text = text.trim_ascii_end();
        }
        if escaped && dialect.null_literal.as_deref() != Some(text) {
            text = self.unescape(text, None, arena);
        }
        Ok((text, false))
    }

    fn quoted<'a>(&self, rest: &mut &'a str, quote: u8, arena: &'a Bump) -> Result<&'a str, Fault> {
        let dialect = &self.options.dialect;
        let escape = dialect.escape.unwrap_or(quote);
        let (mut end, mut escaped) = (1, false);
        loop {
            end = find_any(rest, end, [quote, escape, quote, escape]);
            match rest.as_bytes()[end..] {
                [] => return Err(malformed("a quote is not closed")),
                [first, second, ..] if first == quote && second == quote => {}
                [first, ..] if first == quote => break,
                _ => {}
            }
            (end, escaped) = (end + 2, true);
        }
        let text = &rest[1..end];
        *rest = self.without_padding(&rest[end + 1..]);
        if rest
            .bytes()
            .next()
            .is_some_and(|next| ![dialect.delimiter, b'\r', b'\n'].contains(&next))
        {
            return Err(malformed("text follows a closing quote"));
        }
        Ok(if escaped { self.unescape(text, Some(quote), arena) } else { text })
    }

    fn without_padding<'a>(&self, text: &'a str) -> &'a str {
        let delimiter = self.options.dialect.delimiter;
        let is_padding = |byte: &u8| matches!(byte, b' ' | b'\t') && *byte != delimiter;
        &text[text.bytes().take_while(is_padding).count()..]
    }

    fn unescape<'a>(&self, mut raw: &str, quote: Option<u8>, arena: &'a Bump) -> &'a str {
        let escape = self.options.dialect.escape;
        let mut text = BumpString::with_capacity_in(raw.len(), arena);
        while let Some(at) = raw.bytes().position(|b| Some(b) == escape || Some(b) == quote) {
            let mut after = raw[at + 1..].chars();
            let Some(escaped) = after.next() else { break };
            text.push_str(&raw[..at]);
            text.push(match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                other => other,
            });
            raw = after.as_str();
        }
        text.push_str(raw);
        text.into_bump_str()
    }

    #[inline(always)]
    fn value<'a>(
        &self,
        text: &'a str,
        quoted: bool,
        data_type: &DataType,
        space: &mut Space<'a>,
    ) -> Result<Value<'a>, Fault> {
        if self.options.dialect.null_literal.as_deref() == Some(text)
            || (text.is_empty() && !quoted && self.options.empty_string_as_null)
        {
            return Ok(Value::Null);
        }
        match data_type {
            DataType::String => Ok(Value::Str(text)),
            DataType::Array(element) => self.array(text, element, space),
            DataType::Bytes => parse_scalar(text, data_type, space.arena),
            _ if text.is_empty() => Ok(Value::Null),
            DataType::Row(fields) => self.nested_row(text, fields, space),
            _ => parse_scalar(text, data_type, space.arena),
        }
    }

    fn parts<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let parts = text.split(self.options.dialect.array_delimiter.as_str());
        parts.map(|part| if self.options.trim_spaces { part.trim_ascii() } else { part })
    }

    #[inline(never)]
    fn array<'a>(
        &self,
        text: &'a str,
        element: &Field,
        space: &mut Space<'a>,
    ) -> Result<Value<'a>, Fault> {
        let mut values = space.list();
        for part in self.parts(text).filter(|_| !text.is_empty()) {
            space.spend(1)?;
            match self.value(part, false, &element.data_type, space)? {
                Value::Null if !element.nullable => return Err(null_in_not_null()),
                value => values.push(value),
            }
        }
        Ok(Value::Array(values.into_bump_slice()))
    }

    #[inline(never)]
    fn nested_row<'a>(
        &self,
        text: &'a str,
        fields: &[Field],
        space: &mut Space<'a>,
    ) -> Result<Value<'a>, Fault> {
        let count = self.parts(text).count();
        if count != fields.len() {
            let why = format!("{count} parts, but the ROW has {}", fields.len());
            return Err(fault(Reason::BadValue, why));
        }
        let row = space.row(count)?;
        for ((slot, field), part) in row.iter_mut().zip(fields).zip(self.parts(text)) {
            *slot = self
                .value(part, false, &field.data_type, space)
                .map_err(|fault| in_field(fault, &field.name))?;
        }
        check_not_null(fields, row)?;
        Ok(Value::Row(row))
    }
}

/// The position of the first of the ASCII `stops`, or the text's length.
#[inline(always)]
fn find_any(text: &str, from: usize, [a, b, c, d]: [u8; 4]) -> usize {
    let is = |chunk: u8x16, stop| chunk.simd_eq(u8x16::splat(stop));
    find(text.as_bytes(), from, |chunk| is(chunk, a) | is(chunk, b) | is(chunk, c) | is(chunk, d))
        .unwrap_or(text.len())
}
