version: 1
question: At which size of message do HTTP/2's windows begin to matter to gRPC, and what does a limit on streams cost?
# Loopback has next to no round trip. A small window costs more on a longer path.
stack: grpc-protobuf
connections: 1
concurrency: 16
duration: 300ms
warmup: 100ms
slice: 100ms
budget: 55s
latency-at: 0
targets:
  # By default grpc-go grows its window as it sees fit, and the generator's is 1GiB. A fixed one is set on both sides.
  1KB-window-default: {size: 1KB}
  1KB-window-64KiB: &small {size: 1KB, set: {http2-window: 64KiB}, stream-window: 64KiB, connection-window: 64KiB}

  100KB-window-default: {baseline: 100KB-window-default, size: 100KB}
  100KB-window-64KiB: {<<: *small, baseline: 100KB-window-default, size: 100KB}

  1MB-window-default: {baseline: 1MB-window-default, size: 1MB, concurrency: 4}
  1MB-window-64KiB: {<<: *small, baseline: 1MB-window-default, size: 1MB, concurrency: 4}

  # Each call waits 5 ms, as for a database. Calls past the limit wait in the generator, which warns of it.
  1KB-streams-unlimited: &streams {baseline: 1KB-streams-unlimited, size: 1KB, concurrency: 200, set: {delay: 5ms}}
  1KB-streams-100: {<<: *streams, set: {delay: 5ms, max-streams: 100}}
