version: 1
question: How many connections should 100 gRPC calls in flight share?
stack: grpc-protobuf
set: {call: echo}
concurrency: 100
duration: 400ms
warmup: 160ms
slice: 40ms
budget: 35s
latency-at: 0
targets:
  1-connection: {connections: 1}
  4-connections: {connections: 4}
  16-connections: {connections: 16}
  100-connections: {connections: 100}
