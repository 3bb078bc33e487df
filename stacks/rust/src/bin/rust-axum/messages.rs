//! The messages of stack.proto as JSON, which leaves out empty fields.

use std::collections::HashMap;

use prost_types::Timestamp;
use serde::{Deserialize, Serialize};
use stacks::checksum::Checksum;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct EchoMessage {
    message: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Record {
    #[serde(skip_serializing_if = "is_empty")]
    id: i64,
    #[serde(skip_serializing_if = "is_empty", with = "rfc3339")]
    time: Timestamp,
    #[serde(skip_serializing_if = "is_empty")]
    buyer: Buyer,
    #[serde(skip_serializing_if = "HashMap::is_empty")]
    tags: HashMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items: Vec<Item>,
    #[serde(skip_serializing_if = "is_empty")]
    note: String,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Buyer {
    #[serde(skip_serializing_if = "is_empty")]
    name: String,
    #[serde(skip_serializing_if = "is_empty")]
    account: i64,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Item {
    #[serde(skip_serializing_if = "is_empty")]
    sku: String,
    #[serde(skip_serializing_if = "is_empty")]
    count: i32,
    #[serde(skip_serializing_if = "is_empty")]
    title: String,
    #[serde(skip_serializing_if = "is_empty")]
    cents: i64,
}

#[derive(Serialize)]
pub struct RecordReply {
    pub record: Record,
    pub checksum: u32,
}

impl Record {
    /// Reads every field, and returns the checksum.
    pub fn read(&self) -> u32 {
        let mut sum = Checksum::EMPTY.int(self.id).time(self.time);
        sum = sum
            .text(&self.buyer.name)
            .int(self.buyer.account)
            .map(&self.tags);
        for item in &self.items {
            sum = sum.text(&item.sku).int(item.count.into());
            sum = sum.text(&item.title).int(item.cents);
        }
        sum.text(&self.note).0
    }
}

fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

mod rfc3339 {
    use prost_types::Timestamp;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(time)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
        String::deserialize(from)?.parse().map_err(Error::custom)
    }
}
