//! The checksum that every stack computes: FNV-1a, taken a value at a time.

use crate::pb::{Buyer, Record};

const OFFSET: Checksum = Checksum(2_166_136_261);
const PRIME: u32 = 16_777_619;

#[derive(Clone, Copy)]
struct Checksum(u32);

impl Checksum {
    fn word(self, word: u32) -> Self {
        Self((self.0 ^ word).wrapping_mul(PRIME))
    }

    fn int(self, n: i64) -> Self {
        self.word(n as u32).word((n >> 32) as u32)
    }

    fn text(self, text: &str) -> Self {
        let sum = text.bytes().fold(self, |sum, byte| sum.word(byte.into()));
        sum.word(text.len() as u32)
    }
}

/// Reads every field of a record.
pub fn read(record: &Record) -> u32 {
    let time = record.time.unwrap_or_default();
    let nobody = Buyer::default();
    let buyer = record.buyer.as_ref().unwrap_or(&nobody);
    // A sum does not depend on the order of the entries.
    let tags = record
        .tags
        .iter()
        .map(|(key, value)| OFFSET.text(key).text(value).0)
        .fold(0, u32::wrapping_add);

    let mut sum = OFFSET
        .int(record.id)
        .int(time.seconds)
        .word(time.nanos as u32);
    sum = sum.text(&buyer.name).int(buyer.account).word(tags);
    for item in &record.items {
        sum = sum.text(&item.sku).int(item.count.into());
        sum = sum.text(&item.title).int(item.cents);
    }
    sum.text(&record.note).0
}
