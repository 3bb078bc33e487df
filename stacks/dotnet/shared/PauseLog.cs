using System.Diagnostics.Tracing;
using System.Globalization;
using System.Text;

namespace Rpclab;

/// <summary>
/// The collector's latest pauses, in the form that rpclab's internal/observe/scrape/pauselog.go reads.
/// A pause lasts from when the runtime begins to suspend the program's threads until it lets them run again.
/// </summary>
internal sealed class PauseLog : EventListener
{
    private const int Kept = 8192;
    private const EventKeywords GCKeyword = (EventKeywords)1;
    // The ids of the runtime's events, and its reasons to suspend that are the collector's.
    private const int GCStart = 1, RestartBegin = 7, SuspendBegin = 9;
    private const uint ForGC = 1, ForGCPreparation = 6;

    private readonly (DateTime End, TimeSpan Length)[] pauses = new (DateTime, TimeSpan)[Kept];
    private long count;
    private DateTime? suspendedAt;
    // The number of the latest collection to begin, and of the latest whose first pause is in the log.
    private long begun, logged = GC.CollectionCount(0);

    public long Count => Interlocked.Read(ref count);

    public string Page(long from)
    {
        long collections = GC.CollectionCount(0);
        lock (pauses)
        {
            // Events come some milliseconds late.
            for (var tries = 0; logged < collections && tries < 50; tries++)
            {
                Monitor.Wait(pauses, 10);
            }
            var first = Math.Clamp(from, count - Kept, count);
            var page = new StringBuilder().Append(CultureInfo.InvariantCulture, $"{Micros(DateTime.UtcNow)} {first}\n");
            for (var i = first; i < count; i++)
            {
                var (end, length) = pauses[i % Kept];
                page.Append(CultureInfo.InvariantCulture, $"{Micros(end)} {length.Ticks * TimeSpan.NanosecondsPerTick}\n");
            }
            return page.ToString();
        }
    }

    protected override void OnEventSourceCreated(EventSource eventSource)
    {
        if (eventSource.Name == "Microsoft-Windows-DotNETRuntime")
        {
            EnableEvents(eventSource, EventLevel.Informational, GCKeyword);
        }
    }

    protected override void OnEventWritten(EventWrittenEventArgs eventData)
    {
        switch (eventData.EventId)
        {
            case SuspendBegin when eventData.Payload is [ForGC or ForGCPreparation, ..]:
                suspendedAt = eventData.TimeStamp;
                break;
            case GCStart when eventData.Payload is [uint number, ..]:
                begun = number;
                break;
            case RestartBegin when suspendedAt is DateTime start:
                suspendedAt = null;
                lock (pauses)
                {
                    pauses[count++ % Kept] = (eventData.TimeStamp, eventData.TimeStamp - start);
                    logged = begun;
                }
                break;
        }
    }

    private static long Micros(DateTime time) => (time.ToUniversalTime() - DateTime.UnixEpoch).Ticks / TimeSpan.TicksPerMicrosecond;
}
