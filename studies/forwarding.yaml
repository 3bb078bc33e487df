version: 1
question: Does a relay that splices move more bytes, for less CPU, than one that copies them?
# Decoding a record costs far more than relaying it, and would hide the relay. At a path that it
# does not have, this server takes in the whole body and answers without decoding it.
stack: fasthttp-json
path: /discard
expect-status: 404
via: relay
concurrency: 8
duration: 400ms
warmup: 160ms
slice: 40ms
budget: 100s
latency-at: 0
figure: [relay.cpu_per_request]
vary: {size: [1KB, 100KB, 1MB]}
targets:
  copy: {set: {relay-forward: copy}} # through 32 KiB, as io.Copy does
  splice: {set: {relay-forward: splice}}
  # A splice moves up to 1 MiB at once, so part of its gain may be only that of fewer system calls.
  copy-1MiB-buffer: {set: {relay-forward: copy, relay-buffer: 1MiB}}
