// rpclab.Stack on grpc-js.

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { entry, read } from "./checksum.js";
import { listenAt, serveMetrics } from "./runtime.js";

const MAX_REQUEST_BYTES = 32 << 20;
const SERVER_STREAM_LENGTH = 10;

/** @import { Halves, Order } from "./checksum.js" */
/** @typedef {Order<Halves> & {tags: {[key: string]: string}}} Request A 64-bit integer is decoded as a Long. */
/** @typedef {{record: Request, checksum: number}} Reply */
/** @typedef {{message: string}} Echo */

/** @type {(record: Request) => Reply} */
function answer(record) {
  let tags = 0;
  for (const key in record.tags) {
    tags = (tags + entry(key, record.tags[key])) | 0;
  }
  return { record, checksum: read(record, tags, (long) => long) };
}

const handlers = {
  /** @type {(call: grpc.ServerUnaryCall<Echo, Echo>, reply: grpc.sendUnaryData<Echo>) => void} */
  Echo: (call, reply) => reply(null, { message: call.request.message }),

  /** @type {(call: grpc.ServerUnaryCall<Request, Reply>, reply: grpc.sendUnaryData<Reply>) => void} */
  Record: (call, reply) => reply(null, answer(call.request)),

  /** @param {grpc.ServerWritableStream<Request, Reply>} call */
  ServerStream(call) {
    for (let i = 0; i < SERVER_STREAM_LENGTH; i++) {
      call.write(answer(call.request));
    }
    call.end();
  },

  /** @type {(call: grpc.ServerReadableStream<Request, Reply>, reply: grpc.sendUnaryData<Reply>) => void} */
  ClientStream(call, reply) {
    /** @type {Request | undefined} */
    let last;
    let total = 0;
    call.on("data", (record) => {
      last = record;
      total = (total + answer(record).checksum) >>> 0;
    });
    call.on("end", () => {
      if (last) {
        reply(null, { record: last, checksum: total });
      } else {
        reply({ code: grpc.status.INVALID_ARGUMENT, details: "the stream carried no record" });
      }
    });
  },

  /** @param {grpc.ServerDuplexStream<Request, Reply>} call */
  BidiStream(call) {
    call.on("data", (record) => {
      if (!call.write(answer(record))) {
        call.pause().once("drain", () => call.resume());
      }
    });
    call.on("end", () => call.end());
  },
};

const schema = loadSync("stack.proto", { defaults: true });
const server = new grpc.Server({ "grpc.max_receive_message_length": MAX_REQUEST_BYTES });
server.addService(/** @type {grpc.ServiceDefinition} */ (schema["rpclab.Stack"]), handlers);
await serveMetrics();
server.bindAsync(listenAt, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) {
    throw error;
  }
  console.log("listening on", listenAt);
});
