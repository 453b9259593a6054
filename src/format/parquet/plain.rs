//! Values in Parquet's PLAIN encoding, where a string follows its length.

/// Writes the first `length` bytes of `window`. Copying a fixed number needs no call.
#[inline(always)]
pub(super) fn write_string(window: &[u8], length: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(length as u32).to_le_bytes());
    match window.first_chunk::<48>() {
        Some(block) if length <= block.len() => {
            let end = out.len() + length;
            out.extend_from_slice(block);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&window[..length]),
    }
}

/// The first string, and what follows it.
#[inline(always)]
pub(super) fn split_string(plain: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = plain.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}

/// `width` is `None` for strings.
pub(super) fn plain_values(mut plain: &[u8], width: Option<usize>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (value, rest) = match width {
            Some(width) => plain.split_at_checked(width)?,
            None => split_string(plain)?,
        };
        plain = rest;
        Some(value)
    })
}
