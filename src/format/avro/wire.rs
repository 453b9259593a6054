//! The primitives of Avro's binary encoding.

use crate::data::Reason;
use crate::format::rows::{Fault, fault};

#[cold]
pub fn malformed(why: &str) -> Fault {
    fault(Reason::Malformed, format!("not valid Avro: {why}"))
}

#[cold]
fn cut_off() -> Fault {
    malformed("the data ends too early")
}

/// The bytes not yet read.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn long(&mut self) -> Result<i64, Fault> {
        let zigzag = match *self.0 {
            [small @ ..0x80, ref rest @ ..] => {
                self.0 = rest;
                u64::from(small)
            }
            _ => {
                let (value, length) = long_varint(self.0)?;
                self.0 = &self.0[length..];
                value
            }
        };
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// A length, count or index.
    #[inline(always)]
    pub fn size(&mut self) -> Result<usize, Fault> {
        // Not negative, and of one byte.
        if let [byte, ref rest @ ..] = *self.0
            && byte & 0x81 == 0
        {
            self.0 = rest;
            return Ok(usize::from(byte >> 1));
        }
        usize::try_from(self.long()?).map_err(|_| malformed("a length or index is negative"))
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..length).ok_or_else(cut_off)
    }

    #[inline(always)]
    pub fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (chunk, rest) = self.0.split_first_chunk().ok_or_else(cut_off)?;
        self.0 = rest;
        Ok(*chunk)
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.size()?;
        self.take(length)
    }

    /// The number of items in an array's or map's next block. The last block has none.
    #[inline(always)]
    pub fn block(&mut self) -> Result<usize, Fault> {
        let count = self.long()?;
        if count < 0 {
            self.size()?;
        }
        Ok(usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX))
    }

    pub fn expect_end(&self) -> Result<(), Fault> {
        if self.0.is_empty() { Ok(()) } else { Err(malformed("bytes follow the last field")) }
    }
}

/// Gives the number and its length. It takes no cursor, so that one can stay in registers.
#[inline]
fn long_varint(bytes: &[u8]) -> Result<(u64, usize), Fault> {
    let mut value = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        if at == 9 && byte > 1 {
            return Err(malformed("a number has more than 64 bits"));
        }
        value |= u64::from(byte & 0x7f) << (7 * at);
        if byte < 0x80 {
            return Ok((value, at + 1));
        }
    }
    Err(cut_off())
}

#[inline(always)]
pub fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
pub fn write_long(value: i64, out: &mut Vec<u8>) {
    write_varint((value << 1 ^ value >> 63) as u64, out);
}

#[inline(always)]
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_varint(bytes.len() as u64 * 2, out);
    out.extend_from_slice(bytes);
}

/// Writes the shortest big-endian two's complement.
pub fn write_decimal(unscaled: i128, out: &mut Vec<u8>) {
    let spare_sign_bits = (unscaled ^ unscaled >> 127).leading_zeros() - 1;
    write_bytes(&unscaled.to_be_bytes()[spare_sign_bits as usize / 8..], out);
}

/// Reads a big-endian two's complement. `None` if it is empty or needs more than 128 bits.
pub fn read_decimal(bytes: &[u8]) -> Option<i128> {
    let sign = i128::from(*bytes.first()? as i8 >> 7);
    bytes.iter().try_fold(sign, |sum, &byte| Some(sum.checked_mul(256)? | i128::from(byte)))
}
