using System.Text.Unicode;

namespace Rpclab;

/// <summary>FNV-1a, a value at a time, as every stack takes it. It shows that a record was read in full.</summary>
internal readonly record struct Checksum(uint Value)
{
    private const uint Prime = 16777619;
    private static readonly Checksum Offset = new(2166136261);

    public static uint Of(Order order)
    {
        var sum = Offset.Int(order.Id).Int(order.Time.Second.ToUnixTimeSeconds()).Add((uint)order.Time.Nanoseconds);
        sum = sum.Text(order.Buyer?.Name).Int(order.Buyer?.Account ?? 0);
        uint entries = 0; // a sum, so that their order does not matter
        foreach (var (key, value) in order.Tags ?? [])
        {
            entries += Offset.Text(key).Text(value).Value;
        }
        sum = sum.Add(entries);
        foreach (var item in order.Items ?? [])
        {
            sum = sum.Text(item?.Sku).Int(item?.Count ?? 0).Text(item?.Title).Int(item?.Cents ?? 0);
        }
        return sum.Text(order.Note).Value;
    }

    private Checksum Add(uint word) => new((Value ^ word) * Prime);

    private Checksum Int(long n) => Add((uint)n).Add((uint)(n >> 32));

    /// <summary>Adds the text's bytes in UTF-8, and their number.</summary>
    private Checksum Text(ReadOnlySpan<char> text)
    {
        var (sum, length) = (this, 0);
        Span<byte> bytes = stackalloc byte[128];
        while (!text.IsEmpty)
        {
            Utf8.FromUtf16(text, bytes, out var read, out var written);
            foreach (var b in bytes[..written])
            {
                sum = sum.Add(b);
            }
            text = text[read..];
            length += written;
        }
        return sum.Add((uint)length);
    }
}
