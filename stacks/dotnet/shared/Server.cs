using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;

namespace Rpclab;

/// <summary>Kestrel as every .NET stack runs it.</summary>
internal static class Server
{
    public static WebApplicationBuilder CreateBuilder(bool grpc)
    {
        Settings.ApplyToRuntime();

        // The empty builder reads no configuration, so nothing on the machine adds an endpoint or changes a limit.
        var builder = WebApplication.CreateEmptyBuilder(new() { EnvironmentName = Environments.Production });
        builder.Logging.AddSimpleConsole().SetMinimumLevel(LogLevel.Warning);
        builder.Services.AddRoutingCore();
        builder.Services.Configure<HostOptions>(host => host.ShutdownTimeout = TimeSpan.FromSeconds(1));
        builder.WebHost.UseKestrelCore().ConfigureKestrel(kestrel =>
        {
            var protocols = grpc || Settings.H2c ? HttpProtocols.Http2 : HttpProtocols.Http1;
            kestrel.Listen(IPEndPoint.Parse(Settings.Listen), port => port.Protocols = protocols);
            // gRPC bounds the message instead, and answers with a status of its own.
            kestrel.Limits.MaxRequestBodySize = grpc ? null : Settings.MaxRequestBytes;
            if (Settings.Http2Window is int window)
            {
                kestrel.Limits.Http2.InitialStreamWindowSize = window;
                kestrel.Limits.Http2.InitialConnectionWindowSize = window;
            }
        });
        return builder;
    }

    /// <summary>Adds the middleware, and serves until the process is told to stop.</summary>
    public static async Task RunAsync(WebApplication app, string? jsonResolver = null)
    {
        for (var layer = 0; layer < Settings.Middleware; layer++)
        {
            // About the least that middleware does: it looks at a header, and awaits the rest.
            app.Use(async (context, next) =>
            {
                if (context.Request.Headers.TryGetValue("x-each-layer", out var mark))
                {
                    context.Response.Headers.Append("x-each-layer", mark);
                }
                await next(context);
            });
        }
        if (Settings.Debug is string debug)
        {
            MetricsPage.Serve(IPEndPoint.Parse(debug), jsonResolver);
        }
        await app.StartAsync();
        Console.WriteLine($"listening on {Settings.Listen}");
        await app.WaitForShutdownAsync();
    }
}
