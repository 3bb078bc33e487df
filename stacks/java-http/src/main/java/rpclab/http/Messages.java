package rpclab.http;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** The messages of stack.proto. JSON may leave out any field, which is then null or 0. */
final class Messages {
  private Messages() {}

  record EchoMessage(String message) {}

  /** An order in a shop: the record. */
  record Order(
      long id,
      Instant time,
      Buyer buyer,
      @JsonSetter(nulls = Nulls.AS_EMPTY) Map<String, String> tags,
      @JsonSetter(nulls = Nulls.AS_EMPTY, contentNulls = Nulls.FAIL) List<Item> items,
      String note) {}

  record Buyer(String name, long account) {}

  record Item(String sku, int count, String title, long cents) {}

  record RecordReply(Order record, long checksum) {}
}
