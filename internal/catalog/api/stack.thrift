namespace go idl

struct EchoMessage {
  1: string message
}

struct Buyer {
  1: string name
  2: i64 account
}

struct Item {
  1: string sku
  2: i32 count
  3: string title
  4: i64 cents
}

/** Record is an order in a shop. */
struct Record {
  1: i64 id
  /** Nanoseconds since 1970. */
  2: i64 time
  3: Buyer buyer
  4: map<string, string> tags
  5: list<Item> items
  6: string note
}

struct RecordReply {
  1: Record record
  2: i64 checksum
}

service Stack {
  EchoMessage echo(1: EchoMessage request)
  RecordReply record(1: Record request)
}
