//! Finds one value in JSON text, for `JSON_VALUE`.

use bumpalo::Bump;

use super::scan::Scanner;
use crate::data::BadRecord;
use crate::format::rows::Fault;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JsonStep {
    Key(String),
    Index(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonFound<'a> {
    Missing,
    Null,
    Bool(bool),
    /// As it is written.
    Number(&'a str),
    /// Unescaped.
    Str(&'a str),
    /// An object or array, as it is written.
    Nested(&'a str),
}

/// Checks the whole text in the same pass, and fails if it is not one JSON value.
pub fn find_json_path<'a>(
    text: &'a str,
    path: &[JsonStep],
    arena: &'a Bump,
) -> Result<JsonFound<'a>, BadRecord> {
    let mut scanner = Scanner::new(text);
    let found = follow(&mut scanner, path, 0, arena).map_err(|fault| *fault)?;
    scanner.expect_end().map_err(|fault| *fault)?;
    Ok(found)
}

fn follow<'a>(
    scanner: &mut Scanner<'a>,
    path: &[JsonStep],
    depth: usize,
    arena: &'a Bump,
) -> Result<JsonFound<'a>, Fault> {
    let (step, rest, closer) = match (path, scanner.peek()) {
        ([], b'"') => return scanner.string(arena).map(JsonFound::Str),
        ([], first) => {
            let span = scanner.span(depth)?;
            return Ok(match first {
                b'{' | b'[' => JsonFound::Nested(span),
                b't' | b'f' => JsonFound::Bool(first == b't'),
                b'n' => JsonFound::Null,
                _ => JsonFound::Number(span),
            });
        }
        ([step @ JsonStep::Key(_), rest @ ..], b'{') => (step, rest, b'}'),
        ([step @ JsonStep::Index(_), rest @ ..], b'[') => (step, rest, b']'),
        _ => return scanner.skip(depth).map(|()| JsonFound::Missing),
    };
    let mut found = JsonFound::Missing;
    let mut position = 0;
    let mut more = scanner.enter(closer, depth)?;
    while more {
        let wanted = match step {
            JsonStep::Key(key) => scanner.key(arena)? == key,
            JsonStep::Index(index) => position == *index,
        };
        if wanted {
            found = follow(scanner, rest, depth + 1, arena)?;
        } else {
            scanner.skip(depth + 1)?;
        }
        position += 1;
        more = scanner.next_member(closer)?;
    }
    Ok(found)
}
