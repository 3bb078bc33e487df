version: 1
question: What do GOGC, GOMEMLIMIT, pinning and less garbage change in a Go server's GC pauses, throughput and memory?
stack: grpc-protobuf
size: 10KB
concurrency: 50
duration: 1500ms # about 100 collections at the default GOGC, which a p99 of their pauses needs
warmup: 200ms
rounds: 8
latency-at: 0
figure: [gc_pause_p99]
targets:
  default: {}
  default-unpinned: {pin: free}
  gogc-30-gomemlimit: {set: {gogc: 30, gomemlimit: 128MiB}}
  gogc-off-gomemlimit: {set: {gogc: "off", gomemlimit: 128MiB}}

  msgpack-fresh: &msgpack {baseline: msgpack-fresh, stack: http-msgpack, set: {buffers: fresh}}
  msgpack-pooled: {<<: *msgpack, set: {buffers: pooled}}
  msgpack-pooled-zero-copy: {<<: *msgpack, set: {buffers: pooled, zero-copy: true}}
