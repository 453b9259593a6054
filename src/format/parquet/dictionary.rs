//! A column's dictionary. It encodes a whole page at a time, so that its table stays in the cache.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashSet;
use foldhash::fast::RandomState;

use super::plain::split_string;

/// At most one slot in this many is used, so that most values are found in their first.
const SLOTS_PER_ENTRY: usize = 4;
const FIRST_SLOTS: usize = 64;

/// A short value's key is the value itself, with a string's length in the last byte. A long
/// string's key has this bit, its hash in the upper half, and its place in `plain` in the lower.
const LONG: u128 = 1 << 127;
const SHORT_BYTES: usize = 15;

/// Indexes follow the order of first use, so the random hash does not reach the file.
pub(super) struct Dictionary {
    pub plain: Vec<u8>,
    /// `None` for strings.
    width_bytes: Option<usize>,
    keys: Vec<u128>,
    /// Open addressing: an index into `keys` plus one, or zero.
    slots: Vec<u32>,
    hasher: RandomState,
}

impl Dictionary {
    pub fn new(width_bytes: Option<usize>) -> Self {
        let (slots, hasher) = (vec![0; FIRST_SLOTS], RandomState::default());
        Self { plain: Vec::new(), width_bytes, keys: Vec::new(), slots, hasher }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn memory_bytes(&self) -> usize {
        self.plain.capacity() + self.keys.capacity() * size_of::<u128>() + size_of_val(&*self.slots)
    }

    /// The index of each of these PLAIN values.
    pub fn encode(&mut self, mut plain: &[u8], capacity: usize) -> Vec<u32> {
        let mut indexes = Vec::with_capacity(capacity);
        if let Some(width) = self.width_bytes {
            while let Some((value, rest)) = plain.split_at_checked(width) {
                indexes.push(self.index_of_short(first_bytes(plain, width), value));
                plain = rest;
            }
            return indexes;
        }
        while let Some((string, rest)) = split_string(plain) {
            let value = &plain[..4 + string.len()];
            indexes.push(if string.len() <= SHORT_BYTES {
                let length = (string.len() as u128) << (8 * SHORT_BYTES);
                self.index_of_short(first_bytes(&plain[4..], string.len()) | length, value)
            } else {
                self.index_of_long(value)
            });
            plain = rest;
        }
        indexes
    }

    #[inline(always)]
    fn index_of_short(&mut self, key: u128, value: &[u8]) -> u32 {
        let found = self.find(self.hasher.hash_one(key), |known| known == key);
        found.unwrap_or_else(|slot| self.insert(slot, key, value))
    }

    #[inline(always)]
    fn index_of_long(&mut self, value: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(value);
        let key = LONG | u128::from(hasher.finish()) << 64;
        let is_same = |known: u128| {
            known >> 64 == key >> 64 && self.plain[known as u64 as usize..].starts_with(value)
        };
        let found = self.find((key >> 64) as u64, is_same);
        found.unwrap_or_else(|slot| self.insert(slot, key | self.plain.len() as u128, value))
    }

    /// The index, or else the free slot.
    #[inline(always)]
    fn find(&self, hash: u64, is_same: impl Fn(u128) -> bool) -> Result<u32, usize> {
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            let index = self.slots[slot].checked_sub(1).ok_or(slot)?;
            if is_same(self.keys[index as usize]) {
                return Ok(index);
            }
            slot += 1;
        }
    }

    #[inline(never)]
    fn insert(&mut self, slot: usize, key: u128, value: &[u8]) -> u32 {
        self.plain.extend_from_slice(value);
        self.keys.push(key);
        self.slots[slot] = self.keys.len() as u32;
        if self.keys.len() * SLOTS_PER_ENTRY > self.slots.len() {
            self.grow();
        }
        self.keys.len() as u32 - 1
    }

    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * 2];
        for (&key, entry) in self.keys.iter().zip(1..) {
            let is_long = self.width_bytes.is_none() && key & LONG != 0;
            let hash = if is_long { (key >> 64) as u64 } else { self.hasher.hash_one(key) };
            if let Err(slot) = self.find(hash, |_| false) {
                self.slots[slot] = entry;
            }
        }
    }
}

/// Whether under one value in twenty repeats, judged by a sample. That spares a dictionary for ids
/// and the like. The first values would not do: devices that report in turn repeat only later.
pub(super) fn seem_distinct<'v>(values: impl Iterator<Item = &'v [u8]>) -> bool {
    const ONE_IN: usize = 8;
    const MIN_SAMPLE: usize = 256;
    const CLEARLY_REPEATED: usize = 64;
    let mut random = fastrand::Rng::with_seed(0);
    let (mut seen, mut repeats) = (HashSet::default(), 0);
    for value in values.filter(|_| random.usize(..ONE_IN) == 0) {
        repeats += usize::from(!seen.insert(value));
        if repeats == CLEARLY_REPEATED {
            return false;
        }
    }
    // A repeat shows only if its twin is in the sample too.
    seen.len() >= MIN_SAMPLE && repeats * ONE_IN * 20 < seen.len()
}

/// Up to sixteen bytes as a number, without a branch on how many.
#[inline(always)]
fn first_bytes(bytes: &[u8], count: usize) -> u128 {
    const MASKS: [u128; 17] = {
        let (mut masks, mut count) = ([u128::MAX; 17], 0);
        while count < 16 {
            masks[count] = (1 << (8 * count)) - 1;
            count += 1;
        }
        masks
    };
    bytes.first_chunk().map_or_else(|| padded(bytes), |chunk| u128::from_le_bytes(*chunk))
        & MASKS[count]
}

#[cold]
fn padded(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u128::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_come_round_in_turn_are_not_taken_for_distinct() {
        let in_turn = |period: u32| {
            let page: Vec<[u8; 4]> = (0..20_000).map(|row| (row % period).to_le_bytes()).collect();
            seem_distinct(page.iter().map(|value| &value[..]))
        };
        assert_eq!([1, 3000, 8192, 15_000].map(in_turn), [false; 4]);
        assert!(in_turn(20_000));
    }
}
