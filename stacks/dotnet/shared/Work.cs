namespace Rpclab;

internal static class Work
{
    /// <summary>Stands for a call to a database, by an asynchronous client or by one that holds its thread.</summary>
    public static Task WaitAsync(CancellationToken cancellation)
    {
        if (Settings.Delay == TimeSpan.Zero)
        {
            return Task.CompletedTask;
        }
        if (!Settings.Blocking)
        {
            return Task.Delay(Settings.Delay, cancellation);
        }
        Thread.Sleep(Settings.Delay);
        return Task.CompletedTask;
    }
}
