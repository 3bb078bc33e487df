using Grpc.Core;

namespace Rpclab;

/// <summary>The service of stack.proto. Settings.Delay comes before each reading of a message.</summary>
internal sealed class StackService : Stack.StackBase
{
    private const int StreamLength = 10;

    public override async Task<EchoMessage> Echo(EchoMessage request, ServerCallContext context)
    {
        await WaitAsync(context);
        return new EchoMessage { Message = request.Message };
    }

    public override async Task<RecordReply> Record(Record request, ServerCallContext context)
    {
        await WaitAsync(context);
        return Answer(request);
    }

    public override async Task ServerStream(Record request, IServerStreamWriter<RecordReply> responseStream, ServerCallContext context)
    {
        for (var sent = 0; sent < StreamLength; sent++)
        {
            await WaitAsync(context);
            await responseStream.WriteAsync(Answer(request));
        }
    }

    public override async Task<RecordReply> ClientStream(IAsyncStreamReader<Record> requestStream, ServerCallContext context)
    {
        var response = new RecordReply();
        await foreach (var record in requestStream.ReadAllAsync())
        {
            await WaitAsync(context);
            response.Record = record;
            response.Checksum += ChecksumOf(record);
        }
        return response.Record is null ? throw new RpcException(new(StatusCode.InvalidArgument, "the stream carried no record")) : response;
    }

    public override async Task BidiStream(
        IAsyncStreamReader<Record> requestStream, IServerStreamWriter<RecordReply> responseStream, ServerCallContext context)
    {
        await foreach (var record in requestStream.ReadAllAsync())
        {
            await WaitAsync(context);
            await responseStream.WriteAsync(Answer(record));
        }
    }

    /// <summary>Asks for the call's token only if there is a wait to cancel, as the library makes it on first use.</summary>
    private static Task WaitAsync(ServerCallContext context) =>
        Settings.Delay == TimeSpan.Zero ? Task.CompletedTask : Work.WaitAsync(context.CancellationToken);

    private static RecordReply Answer(Record record) => new() { Record = record, Checksum = ChecksumOf(record) };

    private static uint ChecksumOf(Record record)
    {
        var sum = Checksum.Empty.Int(record.Id).Time(record.Time?.Seconds ?? 0, record.Time?.Nanos ?? 0);
        sum = sum.Text(record.Buyer?.Name).Int(record.Buyer?.Account ?? 0).Map(record.Tags);
        foreach (var item in record.Items)
        {
            sum = sum.Text(item.Sku).Int(item.Count).Text(item.Title).Int(item.Cents);
        }
        return sum.Text(record.Note).Value;
    }
}
