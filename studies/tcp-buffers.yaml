version: 1
question: What do a server's socket buffers and Nagle's algorithm change, over loopback?
stack: http-json
concurrency: 16
duration: 300ms
warmup: 100ms
budget: 55s
latency-at: 0
# A baseline has Go's defaults: buffers that the kernel sizes, and no Nagle delay.
targets:
  # A small message fits any buffer, and its response is one write.
  1KB-default: {}
  1KB-buffers-4MiB: {set: &large {send-buffer: 4MiB, receive-buffer: 4MiB}}
  1KB-nagle: {set: {nagle: true}}

  # This response takes several writes, and Nagle holds a later one until the first is acknowledged.
  10KB-default: {baseline: 10KB-default, size: 10KB}
  10KB-nagle: {baseline: 10KB-default, size: 10KB, set: {nagle: true}}

  # A buffer matters to messages that outgrow it. The codec is a cheap one, so as not to hide that.
  1MB-default: &megabyte {baseline: 1MB-default, stack: http-msgpack, size: 1MB, concurrency: 4}
  1MB-buffers-64KiB: {<<: *megabyte, set: {send-buffer: 64KiB, receive-buffer: 64KiB}}
  1MB-buffers-4MiB: {<<: *megabyte, set: *large}
