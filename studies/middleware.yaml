version: 1
question: What do empty layers, logging, JWT checks and a rate limit in Redis cost a gRPC server, alone and chained?
stack: grpc-protobuf
concurrency: 50
duration: 400ms
warmup: 160ms
budget: 100s
figure: [p95]
targets:
  none: {}
  empty-5: {set: {middleware: 5}}
  logging: {set: {log: file}}
  jwt: {set: {jwt: true}}
  # A limit that is never reached, so that each call pays for the check and none is refused.
  redis-rate-limit: {set: {rate-limit: 1000000}}
  chained: {set: {log: file, jwt: true, rate-limit: 1000000}}
