version: 1
question: What do empty layers, logging, JWT checks and a rate limit in Redis cost a gRPC server, alone and chained?
stack: grpc-protobuf
concurrency: 50
duration: 1s
warmup: 300ms
rounds: 6
figure: [p95]
targets:
  none: {}
  empty-1: {set: {middleware: 1}}
  empty-5: {set: {middleware: 5}}
  logging: {set: {log: file}}
  jwt: {set: {jwt: true}}
  # A limit that is never reached, so that each call pays for the check and none is refused.
  redis-rate-limit: {set: {rate-limit: 1000000}}
  chained: {set: {log: file, jwt: true, rate-limit: 1000000}}
