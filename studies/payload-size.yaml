version: 1
question: How does the gap between gRPC and HTTP with JSON change with the size of a message?
concurrency: 50
duration: 300ms
warmup: 100ms
slice: 100ms
budget: 55s
latency-at: 0
vary: {size: [128B, 1KB, 10KB, 100KB]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  http-json: {stack: http-json}
