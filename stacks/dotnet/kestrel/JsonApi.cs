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
            return new RecordReply(order, ChecksumOf(order));
        });
    }

    /// <summary>Names the class from which the endpoints learn a record's shape.</summary>
    public static string? Resolver(WebApplication app) =>
        app.Services.GetRequiredService<IOptions<JsonOptions>>().Value.SerializerOptions.GetTypeInfo(typeof(Order)).OriginatingResolver?.GetType().Name;

    private static uint ChecksumOf(Order order)
    {
        var sum = Checksum.Empty.Int(order.Id).Time(order.Time.Second.ToUnixTimeSeconds(), order.Time.Nanoseconds);
        sum = sum.Text(order.Buyer?.Name).Int(order.Buyer?.Account ?? 0).Map(order.Tags);
        foreach (var item in order.Items ?? [])
        {
            sum = sum.Text(item?.Sku).Int(item?.Count ?? 0).Text(item?.Title).Int(item?.Cents ?? 0);
        }
        return sum.Text(order.Note).Value;
    }
}

// The generated writer is used only where these options agree with those at run time.
[JsonSourceGenerationOptions(JsonSerializerDefaults.Web, DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingDefault)]
[JsonSerializable(typeof(EchoMessage))]
[JsonSerializable(typeof(RecordReply))]
internal sealed partial class GeneratedJson : JsonSerializerContext;
