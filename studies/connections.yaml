version: 1
question: What do kept connections gain over one for each call, how many should gRPC share, and how slow is a server's first call?
stack: http-json
set: {call: echo}
concurrency: 50
duration: 1s
warmup: 300ms
rounds: 6
latency-at: 0
targets:
  http-connection-per-call: {max-connection-calls: 1}
  http-4-kept: {concurrency: 4} # a connection carries one call at a time, so more callers would only queue
  http-pool-of-50: {}

  grpc-1-connection: &grpc {baseline: grpc-1-connection, stack: grpc-protobuf, concurrency: 100, connections: 1}
  grpc-4-connections: {<<: *grpc, connections: 4}
  grpc-16-connections: {<<: *grpc, connections: 16}
  grpc-100-connections: {<<: *grpc, connections: 100}

  # One call in each trial, on a connection that is already open. gRPC's reflection comes before it.
  http-warm-call: &one {baseline: http-warm-call, rate: 1000, requests: 1}
  http-cold-first-call: {<<: *one, warmup: 0}
  grpc-warm-call: {<<: *one, baseline: grpc-warm-call, stack: grpc-protobuf}
  grpc-cold-first-call: {<<: *one, baseline: grpc-warm-call, stack: grpc-protobuf, warmup: 0}
