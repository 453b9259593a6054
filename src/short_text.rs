//! Searches, tests and copies for the short text of records, where a call to `memchr` or `memcpy`
//! costs more than the work.
//!
//! A `matches` function gives a mask: all ones for each byte that it marks.

use wide::u8x16;

/// The position of the first marked byte from `from` on.
#[inline(always)]
pub fn find(bytes: &[u8], mut from: usize, matches: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    while let Some(chunk) = bytes.get(from..from + 16).and_then(<[u8]>::first_chunk) {
        match mask(*chunk, &matches) {
            0 => from += 16,
            found => return Some(from + found.trailing_zeros() as usize),
        }
    }
    let found = mask_of_end(bytes, bytes.len().checked_sub(from)?, &matches);
    (found != 0).then(|| from + found.trailing_zeros() as usize)
}

/// The position of every marked byte. No step waits for the one before, as it would with [`find`].
#[inline(always)]
pub fn find_all(bytes: &[u8], matches: impl Fn(u8x16) -> u8x16) -> impl Iterator<Item = usize> {
    Positions { bytes, matches, end: 0, found: 0 }
}

struct Positions<'a, F> {
    bytes: &'a [u8],
    matches: F,
    end: usize,
    /// A bit for each of the 64 bytes before `end` that is marked and not yet given.
    found: u64,
}

impl<F: Fn(u8x16) -> u8x16> Iterator for Positions<'_, F> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            let rest = self.bytes.get(self.end..)?;
            let push =
                |found: u64, chunk: &[u8; 16]| found << 16 | u64::from(mask(*chunk, &self.matches));
            self.found = match rest.first_chunk::<64>() {
                Some(block) => block.as_chunks().0.iter().rfold(0, push),
                None => {
                    let last = mask_of_end(self.bytes, rest.len() % 16, &self.matches);
                    rest.as_chunks().0.iter().rfold(last.into(), push)
                }
            };
            self.end += 64;
        }
        let position = self.end - 64 + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(position)
    }
}

#[inline(always)]
fn mask(chunk: [u8; 16], matches: impl Fn(u8x16) -> u8x16) -> u32 {
    matches(u8x16::from_array(chunk)).to_bitmask()
}

/// For the last `count` bytes, which are fewer than sixteen.
#[inline(always)]
fn mask_of_end(bytes: &[u8], count: usize, matches: impl Fn(u8x16) -> u8x16) -> u32 {
    match bytes.last_chunk() {
        Some(chunk) => mask(*chunk, matches) >> (16 - count),
        None => {
            let mut chunk = [0; 16];
            chunk[..count].copy_from_slice(&bytes[bytes.len() - count..]);
            mask(chunk, matches) & ((1 << count) - 1)
        }
    }
}

/// Where four overlapping words start that cover 4 to 16 bytes. A branch on the length would
/// often be mispredicted.
#[inline(always)]
fn word_starts(length: usize) -> [usize; 4] {
    let second = length / 8 * 4;
    [0, second, length - 4 - second, length - 4]
}

/// Whether no byte is marked.
#[inline(always)]
pub fn has_none(bytes: &[u8], matches: impl Fn(u8x16) -> u8x16) -> bool {
    let marks = |chunk: [u8; 16]| matches(u8x16::from_array(chunk));
    let mut chunk = [0; 16];
    let found = match (bytes.last_chunk(), bytes.len()) {
        (Some(last), _) => {
            bytes.as_chunks().0.iter().fold(marks(*last), |found, chunk| found | marks(*chunk))
        }
        (_, 0) => return true,
        (_, length @ ..4) => {
            let word = [bytes[0], bytes[length / 2], bytes[length - 1], bytes[0]];
            chunk.as_chunks_mut().0.fill(word);
            marks(chunk)
        }
        (_, length) => {
            for (word, start) in chunk.chunks_exact_mut(4).zip(word_starts(length)) {
                word.copy_from_slice(&bytes[start..start + 4]);
            }
            marks(chunk)
        }
    };
    found.to_bitmask() == 0
}

/// As `str::from_utf8`. Most text is short and ASCII.
#[inline(always)]
#[allow(unsafe_code)]
pub fn as_utf8(bytes: &[u8]) -> Option<&str> {
    const SHORT_BYTES: usize = 128;
    let beyond_ascii = |chunk: u8x16| chunk.max(u8x16::splat(0x80)).simd_eq(chunk);
    if bytes.len() < SHORT_BYTES && has_none(bytes, beyond_ascii) {
        // SAFETY: ASCII is UTF-8.
        return Some(unsafe { str::from_utf8_unchecked(bytes) });
    }
    simdutf8::basic::from_utf8(bytes).ok()
}

/// As `out.extend_from_slice(bytes)`.
#[inline(always)]
pub fn append(bytes: &[u8], out: &mut Vec<u8>) {
    if !(4..16).contains(&bytes.len()) {
        return out.extend_from_slice(bytes);
    }
    let end = out.len() + bytes.len();
    out.extend_from_slice(&[0; 16]);
    if let Some(room) = out.last_chunk_mut::<16>() {
        for start in word_starts(bytes.len()) {
            room[start..start + 4].copy_from_slice(&bytes[start..start + 4]);
        }
    }
    out.truncate(end);
}

/// Adds the digits at the start of `text` to the end of `number`, which wraps, and counts them.
#[inline(always)]
pub fn take_digits(text: &[u8], number: &mut u64) -> usize {
    const BYTES: u64 = u64::MAX / 255;
    let mut count = 0;
    while let Some(word) = text[count..].first_chunk() {
        let digits = u64::from_le_bytes(*word) ^ (BYTES * u64::from(b'0'));
        let others = (digits | digits.wrapping_add(BYTES * (0x7F - 9))) & (BYTES * 0x80);
        let found = others.trailing_zeros() / 8;
        // Neighbours are joined into pairs, fours and eights.
        let ones = digits.unbounded_shl(64 - 8 * found);
        let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
        let value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        *number = number.wrapping_mul(POWERS_OF_TEN[found as usize]).wrapping_add(value);
        count += found as usize;
        if found < 8 {
            return count;
        }
    }
    while let Some(digit @ b'0'..=b'9') = text.get(count) {
        *number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        count += 1;
    }
    count
}

pub const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut at) = ([1; 20], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10;
        at += 1;
    }
    powers
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agrees_with_the_plain_way_on_text_of_every_length() {
        let mut random = fastrand::Rng::with_seed(1);
        let is_comma = |chunk: u8x16| chunk.simd_eq(u8x16::splat(b','));
        for length in (0..200).cycle().take(20_000) {
            let mut text: Vec<u8> = (0..length).map(|_| random.u8(b'0'..=b'9')).collect();
            for _ in 0..random.usize(..4).min(length) {
                text[random.usize(..length)] = b",,/:\0\x80\xB5\xFF"[random.usize(..8)];
            }
            let commas: Vec<usize> = (0..length).filter(|at| text[*at] == b',').collect();
            assert_eq!(find_all(&text, is_comma).collect::<Vec<_>>(), commas);
            assert_eq!(has_none(&text, is_comma), commas.is_empty());
            let from = random.usize(..=length);
            assert_eq!(find(&text, from, is_comma), commas.into_iter().find(|at| *at >= from));
            assert_eq!(as_utf8(&text), str::from_utf8(&text).ok());

            let mut out = text[from..].to_vec();
            append(&text, &mut out);
            assert_eq!(out, [&text[from..], &text].concat());

            let digits = text.iter().take_while(|byte| byte.is_ascii_digit());
            let add = |sum: u64, digit: &u8| sum.wrapping_mul(10).wrapping_add((digit - 48).into());
            let (mut number, expected) = (7, digits.clone().fold(7, add));
            assert_eq!((take_digits(&text, &mut number), number), (digits.count(), expected));
        }
    }
}
