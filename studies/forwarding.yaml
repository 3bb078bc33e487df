version: 1
question: Does a relay that splices move more bytes, for less CPU, than one that copies them?
# The server shares the relay's cores. A download costs it little, whereas decoding a record would hide the relay.
stack: fasthttp-json
set: {call: download}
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
