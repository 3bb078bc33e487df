package rpclab.server;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import rpclab.StackOuterClass.Item;
import rpclab.StackOuterClass.Record;

/** The checksum that every stack computes: FNV-1a, taken a value at a time. */
final class Checksum {
  private static final int OFFSET = 0x811c9dc5;
  private static final int PRIME = 16777619;

  private Checksum() {}

  /** Reads every field of a record. */
  static int read(Record record) {
    // A sum does not depend on the order of the entries.
    int tags = 0;
    for (Map.Entry<String, String> tag : record.getTagsMap().entrySet()) {
      tags += text(text(OFFSET, tag.getKey()), tag.getValue());
    }
    int sum = integer(OFFSET, record.getId());
    sum = word(integer(sum, record.getTime().getSeconds()), record.getTime().getNanos());
    sum = integer(text(sum, record.getBuyer().getName()), record.getBuyer().getAccount());
    sum = word(sum, tags);
    for (Item item : record.getItemsList()) {
      sum = integer(text(sum, item.getSku()), item.getCount());
      sum = integer(text(sum, item.getTitle()), item.getCents());
    }
    return text(sum, record.getNote());
  }

  private static int word(int sum, int word) {
    return (sum ^ word) * PRIME;
  }

  private static int integer(int sum, long n) {
    return word(word(sum, (int) n), (int) (n >> 32));
  }

  /** Adds the text's UTF-8, which for ASCII needs no copy that other stacks are spared. */
  private static int text(int start, String text) {
    int sum = start;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c >= 0x80) {
        return bytes(start, text.getBytes(StandardCharsets.UTF_8));
      }
      sum = word(sum, c);
    }
    return word(sum, text.length());
  }

  private static int bytes(int start, byte[] bytes) {
    int sum = start;
    for (byte b : bytes) {
      sum = word(sum, Byte.toUnsignedInt(b));
    }
    return word(sum, bytes.length);
  }
}
