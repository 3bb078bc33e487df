namespace Rpclab;

internal sealed record EchoMessage(string? Message);

/// <summary>An order in a shop: the record of stack.proto. JSON may leave out any field.</summary>
internal sealed record Order(long Id, Timestamp Time, Buyer? Buyer, Dictionary<string, string?>? Tags, List<Item?>? Items, string? Note);

internal sealed record Buyer(string? Name, long Account);

internal sealed record Item(string? Sku, int Count, string? Title, long Cents);

internal sealed record RecordReply(Order Record, uint Checksum);
