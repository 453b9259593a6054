//! A cursor over JSON text that checks whatever it passes.

use bumpalo::Bump;

use super::string::{plain_string_end, string_end, unescape};
use crate::data::Reason;
use crate::format::rows::{Fault, fault, too_deep};
use crate::limits::MAX_NESTING;
use crate::short_text::take_digits;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    pub at: usize,
}

#[cold]
fn syntax(bytes: &[u8], at: usize, expected: &str) -> Fault {
    let place = if at < bytes.len() { format!("at byte {}", at + 1) } else { "at the end".into() };
    fault(Reason::Malformed, format!("not valid JSON: expected {expected} {place}"))
}

/// Skips blanks and gives the next byte, or 0 at the end.
#[inline(always)]
fn peek(bytes: &[u8], at: &mut usize) -> u8 {
    loop {
        match bytes.get(*at) {
            Some(&byte) if byte > b' ' => return byte,
            Some(b' ' | b'\n' | b'\r' | b'\t') => *at += 1,
            _ => return 0,
        }
    }
}

#[inline(always)]
fn expect(bytes: &[u8], at: &mut usize, byte: u8, name: &str) -> Result<(), Fault> {
    if bytes.get(*at) != Some(&byte) && peek(bytes, at) != byte {
        return Err(syntax(bytes, *at, name));
    }
    *at += 1;
    Ok(())
}

/// Starts after the opening quote, and says whether the string has escapes.
#[inline(always)]
fn skip_string(bytes: &[u8], at: &mut usize) -> Result<bool, Fault> {
    let Some((end, escaped)) = string_end(bytes, *at) else {
        return Err(syntax(bytes, *at - 1, "a closed string with valid escapes"));
    };
    *at = end + 1;
    Ok(escaped)
}

#[inline(always)]
fn skip_key(bytes: &[u8], at: &mut usize) -> Result<(), Fault> {
    expect(bytes, at, b'"', "a quoted name")?;
    skip_string(bytes, at)?;
    expect(bytes, at, b':', "`:`")
}

#[inline(always)]
fn skip_digits(bytes: &[u8], at: &mut usize) -> Result<(), Fault> {
    let start = *at;
    *at += take_digits(&bytes[start..], &mut 0);
    if *at == start { Err(syntax(bytes, start, "a digit")) } else { Ok(()) }
}

#[inline(always)]
fn skip_if(bytes: &[u8], at: &mut usize, test: impl Fn(u8) -> bool) -> bool {
    let found = bytes.get(*at).is_some_and(|&byte| test(byte));
    *at += usize::from(found);
    found
}

/// Skips a number, `true`, `false` or `null`.
#[inline(always)]
fn skip_bare(bytes: &[u8], at: &mut usize) -> Result<(), Fault> {
    match bytes.get(*at..).unwrap_or_default() {
        [b'-' | b'0'..=b'9', ..] => {
            skip_if(bytes, at, |byte| byte == b'-');
            if !skip_if(bytes, at, |byte| byte == b'0') {
                skip_digits(bytes, at)?;
            }
            if skip_if(bytes, at, |byte| byte == b'.') {
                skip_digits(bytes, at)?;
            }
            if skip_if(bytes, at, |byte| byte | 0x20 == b'e') {
                skip_if(bytes, at, |byte| byte == b'-' || byte == b'+');
                skip_digits(bytes, at)?;
            }
        }
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => *at += 4,
        [b'f', b'a', b'l', b's', b'e', ..] => *at += 5,
        _ => return Err(syntax(bytes, *at, "a value")),
    }
    Ok(())
}

/// Skips an object or array that is inside `depth` others, and gives the position after it.
fn skip_nested(bytes: &[u8], mut at: usize, depth: usize) -> Result<usize, Fault> {
    let at = &mut at;
    let mut closers = [0; MAX_NESTING];
    let mut open = 0;
    loop {
        match peek(bytes, at) {
            b'"' => {
                *at += 1;
                skip_string(bytes, at)?;
            }
            opener @ (b'{' | b'[') => {
                if depth + open >= MAX_NESTING {
                    return Err(too_deep());
                }
                *at += 1;
                if peek(bytes, at) != opener + 2 {
                    closers[open] = opener + 2;
                    open += 1;
                    if opener == b'{' {
                        skip_key(bytes, at)?;
                    }
                    continue;
                }
                *at += 1;
            }
            _ => skip_bare(bytes, at)?,
        }
        loop {
            let Some(innermost) = open.checked_sub(1) else { return Ok(*at) };
            let closer = closers[innermost];
            if next_member(bytes, at, closer)? {
                if closer == b'}' {
                    skip_key(bytes, at)?;
                }
                break;
            }
            open = innermost;
        }
    }
}

#[inline(always)]
fn next_member(bytes: &[u8], at: &mut usize, closer: u8) -> Result<bool, Fault> {
    let next = peek(bytes, at);
    if next != b',' && next != closer {
        return Err(syntax(bytes, *at, if closer == b'}' { "`,` or `}`" } else { "`,` or `]`" }));
    }
    *at += 1;
    Ok(next == b',')
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Skips blanks and gives the next byte, or 0 at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        peek(self.text.as_bytes(), &mut self.at)
    }

    pub fn at_end(&mut self) -> bool {
        self.peek() == 0 && self.at >= self.text.len()
    }

    pub fn expected(&self, what: &str) -> Fault {
        syntax(self.text.as_bytes(), self.at, what)
    }

    pub fn expect_end(&mut self) -> Result<(), Fault> {
        if self.at_end() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    /// Steps into the object or array at the cursor, and says whether it has a member.
    #[inline(always)]
    pub fn enter(&mut self, closer: u8, depth: usize) -> Result<bool, Fault> {
        if depth >= MAX_NESTING {
            return Err(too_deep());
        }
        self.at += 1;
        let empty = self.peek() == closer;
        self.at += usize::from(empty);
        Ok(!empty)
    }

    /// Steps over a comma or the closer, and says whether it was a comma.
    #[inline(always)]
    pub fn next_member(&mut self, closer: u8) -> Result<bool, Fault> {
        next_member(self.text.as_bytes(), &mut self.at, closer)
    }

    /// Reads the string whose opening quote is at the cursor.
    #[inline(always)]
    pub fn string(&mut self, arena: &'a Bump) -> Result<&'a str, Fault> {
        let start = self.at + 1;
        let mut at = start;
        let escaped = skip_string(self.text.as_bytes(), &mut at)?;
        self.at = at;
        let raw = &self.text[start..at - 1];
        if escaped { unescape(raw, arena) } else { Ok(raw) }
    }

    /// Reads a string that is right at the cursor and has no escapes, or stays where it is.
    #[inline(always)]
    pub fn plain_string(&mut self) -> Option<&'a str> {
        let (bytes, start) = (self.text.as_bytes(), self.at + 1);
        bytes.get(self.at).filter(|first| **first == b'"')?;
        let end = plain_string_end(bytes, start)?;
        self.at = end + 1;
        Some(&self.text[start..end])
    }

    /// Reads a member's name and the colon after it.
    #[inline(always)]
    pub fn key(&mut self, arena: &'a Bump) -> Result<&'a str, Fault> {
        if self.peek() != b'"' {
            return Err(self.expected("a quoted name"));
        }
        let key = self.string(arena)?;
        expect(self.text.as_bytes(), &mut self.at, b':', "`:`")?;
        Ok(key)
    }

    /// Skips a value that is inside `depth` objects and arrays.
    #[inline(always)]
    pub fn skip(&mut self, depth: usize) -> Result<(), Fault> {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        match peek(bytes, &mut at) {
            b'"' => {
                at += 1;
                skip_string(bytes, &mut at)?;
            }
            b'{' | b'[' => at = skip_nested(bytes, at, depth)?,
            _ => skip_bare(bytes, &mut at)?,
        }
        self.at = at;
        Ok(())
    }

    /// Gives the next value as it is written.
    pub fn span(&mut self, depth: usize) -> Result<&'a str, Fault> {
        self.peek();
        let start = self.at;
        self.skip(depth)?;
        Ok(&self.text[start..self.at])
    }
}
