//! Searches in short text, where a call to `memchr` or the like costs more than the search.

use wide::u8x16;

/// The position of the first byte from `from` on that `matches` marks, sixteen at a time.
#[inline(always)]
pub(super) fn find(
    bytes: &[u8],
    mut from: usize,
    matches: impl Fn(u8x16) -> u8x16,
) -> Option<usize> {
    let mask = |chunk: [u8; 16]| matches(u8x16::from_array(chunk)).to_bitmask();
    while let Some(chunk) = bytes.get(from..from + 16).and_then(<[u8]>::first_chunk) {
        match mask(*chunk) {
            0 => from += 16,
            found => return Some(from + found.trailing_zeros() as usize),
        }
    }
    let left = bytes.len().checked_sub(from)?;
    let found = match bytes.last_chunk() {
        Some(chunk) => mask(*chunk) >> (16 - left),
        None => {
            let mut chunk = [0; 16];
            chunk[..left].copy_from_slice(&bytes[from..]);
            mask(chunk) & ((1 << left) - 1)
        }
    };
    (found != 0).then(|| from + found.trailing_zeros() as usize)
}

/// Whether `matches` marks no byte. It must not mark a space. Short text is tested as two
/// overlapping halves, which saves copying it into a whole chunk.
#[inline(always)]
pub(super) fn has_none(bytes: &[u8], matches: impl Fn(u8x16) -> u8x16) -> bool {
    fn ends<const N: usize>(bytes: &[u8]) -> Option<[u8; 16]> {
        let mut chunk = [b' '; 16];
        chunk[..N].copy_from_slice(bytes.first_chunk::<N>()?);
        chunk[N..2 * N].copy_from_slice(bytes.last_chunk::<N>()?);
        Some(chunk)
    }
    let marks = |chunk: [u8; 16]| matches(u8x16::from_array(chunk));
    let found = if let Some(last) = bytes.last_chunk() {
        bytes.as_chunks().0.iter().fold(marks(*last), |found, chunk| found | marks(*chunk))
    } else if let Some(chunk) = ends::<8>(bytes).or_else(|| ends::<4>(bytes)) {
        marks(chunk)
    } else if let Some(last) = bytes.last() {
        let few = u32::from_le_bytes([bytes[0], bytes[bytes.len() / 2], *last, b' ']);
        marks((u128::from(few) | u128::from_le_bytes([b' '; 16]) << 32).to_le_bytes())
    } else {
        return true;
    };
    found.to_bitmask() == 0
}

#[inline(always)]
pub(super) fn is_ascii(bytes: &[u8]) -> bool {
    has_none(bytes, |chunk| chunk.max(u8x16::splat(0x80)).simd_eq(chunk))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_byte_is_found_at_any_place_in_text_of_any_length() {
        let is_odd = |chunk: u8x16| chunk.simd_eq(u8x16::splat(0x80));
        for length in 0..70 {
            let plain = vec![b'a'; length];
            assert!(is_ascii(&plain) && find(&plain, 0, is_odd).is_none());
            for place in 0..length {
                let mut text = plain.clone();
                text[place] = 0x80;
                assert!(!is_ascii(&text), "{place} of {length}");
                assert_eq!(find(&text, place / 2, is_odd), Some(place));
                assert_eq!(find(&text, place + 1, is_odd), None);
            }
        }
    }
}
