using System.Text.Json;
using System.Text.Json.Serialization;
using Microsoft.AspNetCore.Http.Json;
using Microsoft.Extensions.Options;

namespace Rpclab;

/// <summary>The echo and record calls as a minimal API.</summary>
internal static class JsonApi
{
    public static void Configure(JsonSerializerOptions options)
    {
        options.DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingDefault;
        if (!Settings.ReflectiveJson)
        {
            options.TypeInfoResolverChain.Insert(0, GeneratedJson.Default);
        }
    }

    public static void Map(WebApplication app)
    {
        app.MapPost("/echo", async (EchoMessage request, CancellationToken aborted) =>
        {
            await Work.WaitAsync(aborted);
            return new EchoMessage(request.Message);
        });
        app.MapPost("/record", async (Order order, CancellationToken aborted) =>
        {
            await Work.WaitAsync(aborted);
            return new RecordReply(order, Checksum.Of(order));
        });
    }

    /// <summary>Names the class from which the endpoints learn a record's shape.</summary>
    public static string? Resolver(WebApplication app) =>
        app.Services.GetRequiredService<IOptions<JsonOptions>>().Value.SerializerOptions.GetTypeInfo(typeof(Order)).OriginatingResolver?.GetType().Name;
}

// The generated writer is used only where these options agree with those at run time.
[JsonSourceGenerationOptions(JsonSerializerDefaults.Web, DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingDefault)]
[JsonSerializable(typeof(EchoMessage))]
[JsonSerializable(typeof(RecordReply))]
internal sealed partial class GeneratedJson : JsonSerializerContext;
