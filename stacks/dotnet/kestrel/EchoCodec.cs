using System.Buffers;
using System.Numerics;
using System.Text;

namespace Rpclab;

/// <summary>EchoMessage in the wire format of Protocol Buffers.</summary>
internal static class EchoCodec
{
    private const int Varint = 0, Fixed64 = 1, Delimited = 2, StartGroup = 3, EndGroup = 4, Fixed32 = 5;
    private const byte MessageTag = (1 << 3) | Delimited;
    private const int MaxDepth = 100;

    private static readonly UTF8Encoding StrictUtf8 = new(encoderShouldEmitUTF8Identifier: false, throwOnInvalidBytes: true);

    /// <summary>Skips unknown fields. Of a field that is repeated, the last value counts.</summary>
    public static EchoMessage Decode(ReadOnlySequence<byte> bytes)
    {
        var message = "";
        var reader = new SequenceReader<byte>(bytes);
        while (!reader.End)
        {
            var tag = ReadVarint(ref reader);
            if (tag != MessageTag)
            {
                Skip(ref reader, tag, 0);
                continue;
            }
            try
            {
                message = StrictUtf8.GetString(Take(ref reader, ReadVarint(ref reader)));
            }
            catch (DecoderFallbackException)
            {
                throw Malformed("a string is not UTF-8");
            }
        }
        return new(message);
    }

    public static int Size(EchoMessage echo)
    {
        var length = StrictUtf8.GetByteCount(echo.Message ?? "");
        return length == 0 ? 0 : 1 + (BitOperations.Log2((uint)length) / 7) + 1 + length;
    }

    /// <summary>Fills the first <see cref="Size"/> bytes. An empty string is left out, as proto3 has it.</summary>
    public static void Encode(EchoMessage echo, Span<byte> into)
    {
        if (string.IsNullOrEmpty(echo.Message))
        {
            return;
        }
        var (at, rest) = (0, StrictUtf8.GetByteCount(echo.Message));
        into[at++] = MessageTag;
        for (; rest >= 0x80; rest >>= 7)
        {
            into[at++] = (byte)(rest | 0x80);
        }
        into[at++] = (byte)rest;
        StrictUtf8.GetBytes(echo.Message, into[at..]);
    }

    private static void Skip(ref SequenceReader<byte> reader, ulong tag, int depth)
    {
        switch (tag & 7)
        {
            case var _ when tag >> 3 == 0 || tag > uint.MaxValue:
                throw Malformed("a field's number is out of range");
            case Varint:
                ReadVarint(ref reader);
                break;
            case Fixed64:
                Take(ref reader, 8);
                break;
            case Delimited:
                Take(ref reader, ReadVarint(ref reader));
                break;
            case Fixed32:
                Take(ref reader, 4);
                break;
            case StartGroup when depth < MaxDepth:
                for (ulong inner; (inner = ReadVarint(ref reader)) != tag - StartGroup + EndGroup;)
                {
                    Skip(ref reader, inner, depth + 1);
                }
                break;
            default:
                throw Malformed("a wire type is out of place");
        }
    }

    private static ulong ReadVarint(ref SequenceReader<byte> reader)
    {
        ulong value = 0;
        for (var shift = 0; shift < 64 && reader.TryRead(out var b); shift += 7)
        {
            value |= (ulong)(b & 0x7f) << shift;
            if (b < 0x80)
            {
                return value;
            }
        }
        throw Malformed("a number does not end");
    }

    private static ReadOnlySequence<byte> Take(ref SequenceReader<byte> reader, ulong length) =>
        length <= int.MaxValue && reader.TryReadExact((int)length, out var bytes) ? bytes : throw Malformed("a field is cut short");

    private static GrpcException Malformed(string reason) => new(GrpcStatus.Internal, "decoding the request: " + reason);
}
