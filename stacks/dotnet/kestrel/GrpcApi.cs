using System.Buffers;
using System.Buffers.Binary;
using System.Globalization;
using System.IO.Pipelines;

namespace Rpclab;

internal enum GrpcStatus
{
    DeadlineExceeded = 4,
    ResourceExhausted = 8,
    Unimplemented = 12,
    Internal = 13,
}

/// <summary>Ends a call. Its message is printable ASCII without %, which grpc-message carries as it is.</summary>
internal sealed class GrpcException(GrpcStatus status, string message) : Exception(message)
{
    public GrpcStatus Status => status;
}

/// <summary>The echo method, by gRPC's document "gRPC over HTTP2", without grpc-dotnet.</summary>
internal static class GrpcApi
{
    private const string ContentType = "application/grpc";
    private const int PrefixBytes = 5; // a flag for compression, and a length

    public static void Map(WebApplication app)
    {
        app.MapPost("/rpclab.Stack/Echo", context => CallAsync(context, EchoAsync));
        app.MapPost("/{service}/{method}", context => CallAsync(context,
            (_, _) => throw new GrpcException(GrpcStatus.Unimplemented, "this server has only /rpclab.Stack/Echo")));
    }

    private static async Task CallAsync(HttpContext context, Func<HttpContext, CancellationToken, Task> method)
    {
        var response = context.Response;
        if (!IsProtobuf(context.Request.ContentType))
        {
            response.StatusCode = StatusCodes.Status415UnsupportedMediaType;
            return;
        }
        response.ContentType = ContentType;
        try
        {
            using var deadline = Deadline(context);
            await method(context, deadline?.Token ?? context.RequestAborted);
            response.AppendTrailer("grpc-status", "0");
        }
        catch (GrpcException failure)
        {
            Fail(response, failure.Status, failure.Message);
        }
        catch (OperationCanceledException) when (!context.RequestAborted.IsCancellationRequested)
        {
            Fail(response, GrpcStatus.DeadlineExceeded, "the deadline has passed");
        }
    }

    private static bool IsProtobuf(ReadOnlySpan<char> type) =>
        (type.Contains(';') ? type[..type.IndexOf(';')] : type) is ContentType or ContentType + "+proto";

    /// <summary>Answers with trailers only. No method fails once it has begun its reply.</summary>
    private static void Fail(HttpResponse response, GrpcStatus status, string message)
    {
        response.Headers.GrpcStatus = status.ToString("D");
        response.Headers.GrpcMessage = message;
        response.Headers.GrpcAcceptEncoding = "identity";
    }

    private static CancellationTokenSource? Deadline(HttpContext context)
    {
        if ((string?)context.Request.Headers.GrpcTimeout is not string text)
        {
            return null;
        }
        if (text.Length is < 2 or > 9 || !int.TryParse(text.AsSpan(..^1), NumberStyles.None, CultureInfo.InvariantCulture, out var count))
        {
            throw new GrpcException(GrpcStatus.Internal, "grpc-timeout is not up to 8 digits and a unit");
        }
        var milliseconds = count * text[^1] switch
        {
            'H' => 3.6e6,
            'M' => 6e4,
            'S' => 1e3,
            'm' => 1,
            'u' => 1e-3,
            'n' => 1e-6,
            _ => throw new GrpcException(GrpcStatus.Internal, "grpc-timeout has an unknown unit"),
        };
        var deadline = CancellationTokenSource.CreateLinkedTokenSource(context.RequestAborted);
        deadline.CancelAfter((int)Math.Min(Math.Ceiling(milliseconds), int.MaxValue));
        return deadline;
    }

    private static async Task EchoAsync(HttpContext context, CancellationToken cancellation)
    {
        var request = await ReadAsync(context.Request, cancellation);
        await Work.WaitAsync(cancellation);
        cancellation.ThrowIfCancellationRequested();
        await context.Response.StartAsync(CancellationToken.None); // or Kestrel copies the body to put the headers first
        Write(context.Response.BodyWriter, new EchoMessage(request.Message));
    }

    /// <summary>Reads to the stream's end, which must come after exactly one message.</summary>
    private static async ValueTask<EchoMessage> ReadAsync(HttpRequest request, CancellationToken cancellation)
    {
        while (true)
        {
            var read = await request.BodyReader.ReadAsync(cancellation);
            var bytes = read.Buffer;
            try
            {
                var missing = bytes.Length < PrefixBytes ? 1 : PrefixBytes + MessageLength(bytes, request) - bytes.Length;
                if (missing < 0 || (read.IsCompleted && bytes.IsEmpty))
                {
                    throw new GrpcException(GrpcStatus.Unimplemented, "the method takes exactly one message");
                }
                if (read.IsCompleted)
                {
                    return missing == 0 ? EchoCodec.Decode(bytes.Slice(PrefixBytes)) : throw new GrpcException(GrpcStatus.Internal, "the message is cut short");
                }
            }
            finally
            {
                request.BodyReader.AdvanceTo(read.IsCompleted ? bytes.End : bytes.Start, bytes.End);
            }
        }
    }

    private static long MessageLength(ReadOnlySequence<byte> bytes, HttpRequest request)
    {
        Span<byte> prefix = stackalloc byte[PrefixBytes];
        bytes.Slice(0, PrefixBytes).CopyTo(prefix);
        if (prefix[0] != 0)
        {
            throw prefix[0] == 1 && (string?)request.Headers.GrpcEncoding is not (null or "identity")
                ? new GrpcException(GrpcStatus.Unimplemented, "this server takes no compressed message")
                : new GrpcException(GrpcStatus.Internal, "the message's flag for compression does not agree with grpc-encoding");
        }
        var length = BinaryPrimitives.ReadUInt32BigEndian(prefix[1..]);
        return length <= Settings.MaxRequestBytes ? length : throw new GrpcException(GrpcStatus.ResourceExhausted, "the message is past the limit of 32 MiB");
    }

    /// <summary>Does not flush, so that the headers, the message and the trailers leave together.</summary>
    private static void Write(PipeWriter body, EchoMessage reply)
    {
        var size = EchoCodec.Size(reply);
        var frame = ArrayPool<byte>.Shared.Rent(PrefixBytes + size);
        frame[0] = 0;
        BinaryPrimitives.WriteInt32BigEndian(frame.AsSpan(1), size);
        EchoCodec.Encode(reply, frame.AsSpan(PrefixBytes));
        body.Write(frame.AsSpan(0, PrefixBytes + size));
        ArrayPool<byte>.Shared.Return(frame);
    }
}
