version: 1
question: How does the gap between gRPC and HTTP with JSON change with the size of a message?
concurrency: 50
duration: 1500ms
warmup: 500ms
rounds: 6
vary: {size: [128B, 1KB, 10KB, 100KB]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  http-json: {stack: http-json}
