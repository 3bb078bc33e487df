using System.Globalization;
using System.Runtime;

namespace Rpclab;

/// <summary>What rpclab puts in the environment, after it has checked each value.</summary>
internal static class Settings
{
    public const int MaxRequestBytes = 32 << 20;
    private const string LowLatency = "-low-latency";

    public static readonly string Listen = Text("LISTEN") ?? throw new InvalidOperationException("RPCLAB_LISTEN is not set");
    public static readonly string? Debug = Text("DEBUG");
    public static readonly int Middleware = Number("SET_MIDDLEWARE") ?? 0;
    public static readonly int? Http2Window = Number("SET_HTTP2_WINDOW");
    public static readonly bool H2c = Text("SET_H2C") == "true";
    public static readonly TimeSpan Delay = TimeSpan.FromMilliseconds(Number("SET_DELAY") ?? 0);
    public static readonly bool Blocking = Text("SET_HANDLER") == "blocking";
    public static readonly bool ReflectiveJson = Text("SET_JSON") == "reflection";

    /// <summary>The collector that is running, in the words of the setting gc.</summary>
    public static string Collector => (GCSettings.IsServerGC ? "server" : "workstation") + GCSettings.LatencyMode switch
    {
        GCLatencyMode.Batch => "-nonconcurrent",
        GCLatencyMode.SustainedLowLatency => LowLatency,
        _ => "",
    };

    /// <summary>Ends the process if the runtime did not do as it was asked, so that no run bears a wrong name.</summary>
    public static void ApplyToRuntime()
    {
        var asked = Text("SET_GC");
        if (asked is not null && asked.EndsWith(LowLatency, StringComparison.Ordinal))
        {
            GCSettings.LatencyMode = GCLatencyMode.SustainedLowLatency;
        }
        if (asked is not null && asked != Collector)
        {
            Refuse($"gc={asked} was asked for, but .NET runs {Collector} here; a server collector needs 2 cores or more, and it has {Environment.ProcessorCount}");
        }
        ThreadPool.GetMinThreads(out _, out var completionThreads);
        if (Number("SET_MIN_THREADS") is int least && !ThreadPool.SetMinThreads(least, completionThreads))
        {
            Refuse($"the thread pool refuses min-threads={least}");
        }
    }

    private static void Refuse(string reason)
    {
        Console.Error.WriteLine(reason);
        Environment.Exit(1);
    }

    private static string? Text(string name) => Environment.GetEnvironmentVariable("RPCLAB_" + name) is { Length: > 0 } text ? text : null;

    private static int? Number(string name) => Text(name) is string text ? int.Parse(text, CultureInfo.InvariantCulture) : null;
}
