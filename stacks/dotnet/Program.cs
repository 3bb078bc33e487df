// Both .NET stacks. The one argument, grpc or json, picks which is served.
using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Rpclab;

var grpc = args is ["grpc"];
Settings.ApplyToRuntime();

// The empty builder reads no configuration, so nothing on the machine adds an endpoint or changes a limit.
var builder = WebApplication.CreateEmptyBuilder(new() { EnvironmentName = Environments.Production });
builder.Logging.AddSimpleConsole().SetMinimumLevel(LogLevel.Warning);
builder.Services.AddRoutingCore();
builder.Services.Configure<HostOptions>(host => host.ShutdownTimeout = TimeSpan.FromSeconds(1));
builder.Services.ConfigureHttpJsonOptions(json => JsonApi.Configure(json.SerializerOptions));
builder.WebHost.UseKestrelCore().ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPEndPoint.Parse(Settings.Listen), port => port.Protocols = grpc || Settings.H2c ? HttpProtocols.Http2 : HttpProtocols.Http1);
    // gRPC bounds the message instead, and answers with a status of its own.
    kestrel.Limits.MaxRequestBodySize = grpc ? null : Settings.MaxRequestBytes;
    if (Settings.Http2Window is int window)
    {
        kestrel.Limits.Http2.InitialStreamWindowSize = window;
        kestrel.Limits.Http2.InitialConnectionWindowSize = window;
    }
});

await using var app = builder.Build();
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
if (grpc)
{
    GrpcApi.Map(app);
}
else
{
    JsonApi.Map(app);
}

if (Settings.Debug is string debug)
{
    MetricsPage.Serve(IPEndPoint.Parse(debug), grpc ? null : JsonApi.Resolver(app));
}
await app.StartAsync();
Console.WriteLine($"listening on {Settings.Listen}");
await app.WaitForShutdownAsync();
