version: 1
question: What do GOGC, GOMEMLIMIT and pooled buffers change in a Go server's GC pauses, throughput and memory?
stack: grpc-protobuf
size: 10KB
concurrency: 50
duration: 1500ms
warmup: 300ms
rounds: 6
latency-at: 0
figure: [gc_pause_p50, gc_pause_p99]
targets:
  default: {}
  default-unpinned: {pin: free}
  gogc-30: {set: {gogc: 30}}
  gogc-30-gomemlimit: {set: {gogc: 30, gomemlimit: 128MiB}}
  gogc-400: {set: {gogc: 400}}
  gogc-off-gomemlimit: {set: {gogc: "off", gomemlimit: 128MiB}}

  grpc-fresh-buffers: {baseline: grpc-fresh-buffers, set: {buffers: fresh}}
  grpc-pooled-buffers: {baseline: grpc-fresh-buffers, set: {buffers: pooled}}

  http-fresh-buffers: {baseline: http-fresh-buffers, stack: http-msgpack, set: {buffers: fresh}}
  http-pooled-buffers: {baseline: http-fresh-buffers, stack: http-msgpack, set: {buffers: pooled}}
