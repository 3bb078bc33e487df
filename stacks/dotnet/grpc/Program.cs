// The stack dotnet-grpc.
using Rpclab;

var builder = Server.CreateBuilder(grpc: true);
builder.Services.AddGrpc(grpc => grpc.MaxReceiveMessageSize = Settings.MaxRequestBytes);

await using var app = builder.Build();
app.MapGrpcService<StackService>();
await Server.RunAsync(app);
