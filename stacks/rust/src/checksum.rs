//! The checksum that every stack computes: FNV-1a, taken a value at a time.

use std::collections::HashMap;

use prost_types::Timestamp;

const PRIME: u32 = 16_777_619;

#[derive(Clone, Copy)]
pub struct Checksum(pub u32);

// Each method is inline, as its callers are in other crates.
impl Checksum {
    pub const EMPTY: Self = Self(2_166_136_261);

    #[inline]
    fn word(self, word: u32) -> Self {
        Self((self.0 ^ word).wrapping_mul(PRIME))
    }

    #[inline]
    pub fn int(self, n: i64) -> Self {
        self.word(n as u32).word((n >> 32) as u32)
    }

    #[inline]
    pub fn time(self, time: Timestamp) -> Self {
        self.int(time.seconds).word(time.nanos as u32)
    }

    #[inline]
    pub fn text(self, text: &str) -> Self {
        let sum = text.bytes().fold(self, |sum, byte| sum.word(byte.into()));
        sum.word(text.len() as u32)
    }

    /// Adds every entry, in a way that does not depend on their order.
    #[inline]
    pub fn map(self, entries: &HashMap<String, String>) -> Self {
        let sums = entries
            .iter()
            .map(|(key, value)| Self::EMPTY.text(key).text(value).0);
        self.word(sums.fold(0, u32::wrapping_add))
    }
}
