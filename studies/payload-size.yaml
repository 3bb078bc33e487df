version: 1
question: How does the gap between gRPC and HTTP with JSON change with the size of a message?
concurrency: 50
duration: 3s
warmup: 1s
rounds: 6
targets:
  grpc-protobuf 128B: {stack: grpc-protobuf, size: 128B}
  http-json 128B: {stack: http-json, size: 128B}
  grpc-protobuf 1KB: {stack: grpc-protobuf, size: 1KB}
  http-json 1KB: {stack: http-json, size: 1KB}
  grpc-protobuf 10KB: {stack: grpc-protobuf, size: 10KB}
  http-json 10KB: {stack: http-json, size: 10KB}
  grpc-protobuf 100KB: {stack: grpc-protobuf, size: 100KB}
  http-json 100KB: {stack: http-json, size: 100KB}
