version: 1
question: What do a server's socket buffers, Nagle's algorithm and TCP keepalive each change, over loopback?
stack: http-json
concurrency: 16
duration: 1s
warmup: 300ms
rounds: 6
latency-at: 0
# A baseline has Go's defaults: buffers that the kernel sizes, no Nagle delay, and keepalive after 15 s.
targets:
  # A small message fits any buffer, and its response is one write.
  1KB-default: {}
  1KB-buffers-4MiB: {set: &large {send-buffer: 4MiB, receive-buffer: 4MiB}}
  1KB-nagle: {set: {nagle: true}}

  # A buffer matters to messages that outgrow it. The codec is a cheap one, so as not to hide that.
  1MB-default: &megabyte {baseline: 1MB-default, stack: http-msgpack, size: 1MB, concurrency: 4}
  1MB-buffers-64KiB: {<<: *megabyte, set: {send-buffer: 64KiB, receive-buffer: 64KiB}}
  1MB-buffers-4MiB: {<<: *megabyte, set: *large}

  # This response takes several writes, and Nagle holds a later one until the first is acknowledged.
  10KB-default: {baseline: 10KB-default, size: 10KB}
  10KB-nagle: {baseline: 10KB-default, size: 10KB, set: {nagle: true}}

  # Many small responses on one connection, which Nagle could join into fewer packets.
  grpc-echo-default: &shared {baseline: grpc-echo-default, stack: grpc-protobuf, connections: 1, set: {call: echo}}
  grpc-echo-nagle: {<<: *shared, set: {call: echo, nagle: true}}

  # Only an idle connection is probed, so here there are more connections than calls in a second.
  idle-keepalive-off: &idle {baseline: idle-keepalive-off, rate: 500, connections: 1000, duration: 2s, set: {tcp-keepalive: "off"}}
  idle-keepalive-1s: {<<: *idle, set: {tcp-keepalive: 1s}}
