using System.Globalization;
using System.Net;
using System.Net.Sockets;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Text;

namespace Rpclab;

/// <summary>
/// The runtime's figures, under the names that OpenTelemetry's Prometheus exporter gives them.
/// It has a thread of its own and no Kestrel, so that it answers while the thread pool is starved.
/// </summary>
internal static class MetricsPage
{
    public static void Serve(IPEndPoint address, string? jsonResolver)
    {
        var pauses = new PauseLog();
        var listener = new TcpListener(address);
        listener.Start();
        new Thread(() =>
        {
            using (pauses)
            using (listener)
            {
                while (true)
                {
                    Answer(listener, pauses, jsonResolver);
                }
            }
        })
        { IsBackground = true }.Start();
    }

    private static void Answer(TcpListener listener, PauseLog pauses, string? jsonResolver)
    {
        try
        {
            using var client = listener.AcceptTcpClient();
            client.ReceiveTimeout = client.SendTimeout = 1000;
            var stream = client.GetStream();
            Span<byte> head = stackalloc byte[8192];
            for (var length = 0; head[..length].IndexOf("\r\n\r\n"u8) < 0;)
            {
                if (length == head.Length || stream.Read(head[length..]) is not (> 0 and var read))
                {
                    return;
                }
                length += read;
            }
            var (status, page) = head.StartsWith("GET /metrics "u8) ? ("200 OK", Page(pauses, jsonResolver))
                : PausesFrom(head) is long first ? ("200 OK", pauses.Page(first))
                : ("404 Not Found", "");
            stream.Write(Encoding.ASCII.GetBytes(
                $"HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: {page.Length}\r\nConnection: close\r\n\r\n{page}"));
        }
        catch (Exception lost) when (lost is IOException or SocketException or InvalidOperationException)
        {
            // The reader has gone, and says so itself.
        }
    }

    /// <summary>Returns N of a request for /gc-pauses?from=N.</summary>
    private static long? PausesFrom(ReadOnlySpan<byte> head)
    {
        var prefix = "GET /gc-pauses?from="u8;
        if (!head.StartsWith(prefix))
        {
            return null;
        }
        var rest = head[prefix.Length..];
        var number = rest[..rest.IndexOfAny(" \r"u8)];
        return long.TryParse(number, NumberStyles.None, CultureInfo.InvariantCulture, out var first) ? first : null;
    }

    private static string Page(PauseLog pauses, string? jsonResolver)
    {
        // A collection counts for its own generation and each younger one.
        var (gen2, gen1, gen0) = (GC.CollectionCount(2), GC.CollectionCount(1), GC.CollectionCount(0));
        ThreadPool.GetMinThreads(out var minThreads, out _);
        // NativeAOT may deliver no event, and an empty log would pass for one of no pauses.
        var logsPauses = RuntimeFeature.IsDynamicCodeSupported || pauses.Count > 0;
        return FormattableString.Invariant($$"""
            # TYPE dotnet_gc_collections_total counter
            dotnet_gc_collections_total{gc_heap_generation="gen0"} {{gen0 - gen1}}
            dotnet_gc_collections_total{gc_heap_generation="gen1"} {{gen1 - gen2}}
            dotnet_gc_collections_total{gc_heap_generation="gen2"} {{gen2}}
            # TYPE dotnet_gc_pause_time_seconds_total counter
            dotnet_gc_pause_time_seconds_total {{GC.GetTotalPauseDuration().TotalSeconds}}
            {{(logsPauses ? $"# TYPE rpclab_gc_pauses_total counter\nrpclab_gc_pauses_total {pauses.Count}" : "")}}
            # TYPE dotnet_gc_heap_total_allocated_bytes_total counter
            dotnet_gc_heap_total_allocated_bytes_total {{GC.GetTotalAllocatedBytes()}}
            # TYPE dotnet_jit_compilation_time_seconds_total counter
            dotnet_jit_compilation_time_seconds_total {{JitInfo.GetCompilationTime().TotalSeconds}}
            # TYPE dotnet_total_memory_bytes gauge
            dotnet_total_memory_bytes {{GC.GetTotalMemory(forceFullCollection: false)}}
            # TYPE dotnet_thread_pool_thread_count gauge
            dotnet_thread_pool_thread_count {{ThreadPool.ThreadCount}}
            # TYPE dotnet_thread_pool_queue_length gauge
            dotnet_thread_pool_queue_length {{ThreadPool.PendingWorkItemCount}}
            # TYPE dotnet_info gauge
            dotnet_info{version="{{Environment.Version}}",cores="{{Environment.ProcessorCount}}",gc="{{Settings.Collector}}",min_threads="{{minThreads}}",json_resolver="{{jsonResolver}}"} 1

            """).ReplaceLineEndings("\n");
    }
}
