package rpclab.http;

import static java.util.Objects.requireNonNullElse;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;
import rpclab.http.Messages.Buyer;
import rpclab.http.Messages.Item;
import rpclab.http.Messages.Order;

/** The checksum that every stack computes: FNV-1a, taken a value at a time. */
final class Checksum {
  private static final int OFFSET = 0x811c9dc5;
  private static final int PRIME = 16777619;
  private static final Buyer NOBODY = new Buyer("", 0);

  private Checksum() {}

  /** Reads every field of a record. The result has 32 bits, and no sign. */
  static long read(Order order) {
    // A sum does not depend on the order of the entries.
    int tags = 0;
    for (Map.Entry<String, String> tag : order.tags().entrySet()) {
      tags += text(text(OFFSET, tag.getKey()), tag.getValue());
    }
    Instant time = requireNonNullElse(order.time(), Instant.EPOCH);
    Buyer buyer = requireNonNullElse(order.buyer(), NOBODY);
    int sum = integer(OFFSET, order.id());
    sum = word(integer(sum, time.getEpochSecond()), time.getNano());
    sum = word(integer(text(sum, buyer.name()), buyer.account()), tags);
    for (Item item : order.items()) {
      sum = integer(text(sum, item.sku()), item.count());
      sum = integer(text(sum, item.title()), item.cents());
    }
    return Integer.toUnsignedLong(text(sum, order.note()));
  }

  private static int word(int sum, int word) {
    return (sum ^ word) * PRIME;
  }

  private static int integer(int sum, long n) {
    return word(word(sum, (int) n), (int) (n >> 32));
  }

  /** Adds the text's UTF-8, which for ASCII needs no copy that other stacks are spared. */
  private static int text(int start, String text) {
    int length = text == null ? 0 : text.length();
    int sum = start;
    for (int i = 0; i < length; i++) {
      char c = text.charAt(i);
      if (c >= 0x80) {
        return bytes(start, text.getBytes(StandardCharsets.UTF_8));
      }
      sum = word(sum, c);
    }
    return word(sum, length);
  }

  private static int bytes(int start, byte[] bytes) {
    int sum = start;
    for (byte b : bytes) {
      sum = word(sum, Byte.toUnsignedInt(b));
    }
    return word(sum, bytes.length);
  }
}
