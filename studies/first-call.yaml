version: 1
question: How much slower is a server's first call than a later one?
# One call in each trial, on a connection that is already open. gRPC's reflection comes before it.
set: {call: echo}
rate: 1000
requests: 1
warmup: 100ms
rounds: 40
targets:
  http-warm: {stack: http-json}
  http-cold: {stack: http-json, warmup: 0}

  grpc-warm: {baseline: grpc-warm, stack: grpc-protobuf}
  grpc-cold: {baseline: grpc-warm, stack: grpc-protobuf, warmup: 0}
