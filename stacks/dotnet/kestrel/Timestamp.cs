using System.Globalization;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace Rpclab;

/// <summary>An instant to the nanosecond. DateTimeOffset alone counts in steps of 100.</summary>
[JsonConverter(typeof(TimestampConverter))]
internal readonly record struct Timestamp(DateTimeOffset Second, int Nanoseconds);

/// <summary>Reads RFC 3339, and writes it in UTC.</summary>
internal sealed class TimestampConverter : JsonConverter<Timestamp>
{
    private const int SecondLength = 19; // of 2006-01-02T15:04:05

    public override Timestamp Read(ref Utf8JsonReader reader, Type typeToConvert, JsonSerializerOptions options)
    {
        var time = reader.GetDateTimeOffset(); // which bounds the text's length, too
        Span<byte> text = stackalloc byte[64];
        text = text[..reader.CopyString(text)];
        if (text.Length <= SecondLength || text[SecondLength..].IndexOfAny("Z+-"u8) < 0 || text[SecondLength - 3] != ':')
        {
            throw new JsonException("a time needs its seconds and its zone");
        }
        var nanoseconds = 0;
        if (text[SecondLength] == '.')
        {
            for (int i = SecondLength + 1, worth = 100_000_000; char.IsAsciiDigit((char)text[i]); i++, worth /= 10)
            {
                nanoseconds += (text[i] - '0') * worth;
            }
        }
        return new(DateTimeOffset.FromUnixTimeSeconds(time.ToUnixTimeSeconds()), nanoseconds);
    }

    public override void Write(Utf8JsonWriter writer, Timestamp value, JsonSerializerOptions options)
    {
        Span<char> text = stackalloc char[32];
        text.TryWrite(CultureInfo.InvariantCulture, $"{value.Second.UtcDateTime:s}.{value.Nanoseconds:D9}", out var length);
        length = text[..length].TrimEnd('0').TrimEnd('.').Length;
        text[length] = 'Z';
        writer.WriteStringValue(text[..(length + 1)]);
    }
}
