"""rpclab.Stack on grpcio's asyncio server."""

import asyncio
import os
from collections.abc import AsyncIterator

import grpc
from grpc_reflection.v1alpha import reflection

import checksum
from stack_pb2 import EchoMessage, Record, RecordReply
from stack_pb2_grpc import StackServicer, add_StackServicer_to_server

MAX_REQUEST_BYTES = 32 << 20
SERVER_STREAM_LENGTH = 10

Context = grpc.aio.ServicerContext[object, object]


def answer(record: Record) -> RecordReply:
    return RecordReply(record=record, checksum=checksum.read(record))


class Stack(StackServicer):
    async def Echo(self, request: EchoMessage, context: Context) -> EchoMessage:
        return EchoMessage(message=request.message)

    async def ServerStream(self, request: Record, context: Context) -> AsyncIterator[RecordReply]:
        for _ in range(SERVER_STREAM_LENGTH):
            yield answer(request)

    async def ClientStream(self, records: AsyncIterator[Record], context: Context) -> RecordReply:
        last, total = None, 0
        async for last in records:
            total += checksum.read(last)
        if last is None:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the stream carried no record")
        return RecordReply(record=last, checksum=total & checksum.WORD)

    async def BidiStream(
        self, records: AsyncIterator[Record], context: Context
    ) -> AsyncIterator[RecordReply]:
        async for record in records:
            yield answer(record)

    # Last, since from here on its name hides the message's.
    async def Record(self, request: Record, context: Context) -> RecordReply:
        return answer(request)


async def serve(address: str) -> None:
    server = grpc.aio.server(
        options=[
            ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
            # By default a second server could bind the same port, and take some of the calls.
            ("grpc.so_reuseport", 0),
        ]
    )
    add_StackServicer_to_server(Stack(), server)
    reflection.enable_server_reflection(["rpclab.Stack", reflection.SERVICE_NAME], server)
    server.add_insecure_port(address)
    await server.start()
    print("listening on", address, flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(serve(os.environ["RPCLAB_LISTEN"]))
