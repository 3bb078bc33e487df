// Both stacks that need no package. The one argument, grpc or json, picks which is served.
using Rpclab;

var grpc = args is ["grpc"];
var builder = Server.CreateBuilder(grpc);
builder.Services.ConfigureHttpJsonOptions(json => JsonApi.Configure(json.SerializerOptions));

await using var app = builder.Build();
if (grpc)
{
    GrpcApi.Map(app);
    await Server.RunAsync(app);
}
else
{
    JsonApi.Map(app);
    await Server.RunAsync(app, JsonApi.Resolver(app));
}
