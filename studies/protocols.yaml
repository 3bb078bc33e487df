version: 1
question: How do the common protocols compare on the same 1KB record?
concurrency: 50
duration: 400ms
warmup: 160ms
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  grpc-flatbuffers: {stack: grpc-flatbuffers}
  grpc-flatbuffers-pooled: {stack: grpc-flatbuffers, set: {buffers: pooled}}
  http-json: {stack: http-json}
  http-msgpack: {stack: http-msgpack}
  http2-msgpack: {stack: http2-msgpack}
  graphql: {stack: graphql}
  thrift-binary: {stack: thrift-binary}
