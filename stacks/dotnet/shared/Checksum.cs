using System.Text.Unicode;

namespace Rpclab;

/// <summary>FNV-1a, a value at a time, as every stack takes it. It shows that a record was read in full.</summary>
internal readonly record struct Checksum(uint Value)
{
    private const uint Prime = 16777619;
    public static readonly Checksum Empty = new(2166136261);

    public Checksum Int(long n) => Add((uint)n).Add((uint)(n >> 32));

    public Checksum Time(long unixSeconds, int nanoseconds) => Int(unixSeconds).Add((uint)nanoseconds);

    /// <summary>Adds the sum of the entries' own checksums, so that their order does not matter.</summary>
    public Checksum Map(IEnumerable<KeyValuePair<string, string?>>? map)
    {
        uint entries = 0;
        foreach (var (key, value) in map ?? [])
        {
            entries += Empty.Text(key).Text(value).Value;
        }
        return Add(entries);
    }

    /// <summary>Adds the text's bytes in UTF-8, and their number.</summary>
    public Checksum Text(ReadOnlySpan<char> text)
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

    private Checksum Add(uint word) => new((Value ^ word) * Prime);
}
