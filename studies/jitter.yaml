version: 1
question: What do 200 to 500 µs of jitter cost throughput and its steadiness, apart from the delay that comes with them?
stack: grpc-protobuf
via: relay
duration: 1s
warmup: 300ms
rounds: 6
latency-at: 0
# A few calls in flight wait for the path, and many wait for the server.
vary: {concurrency: [4, 64]}
targets:
  # Jitter that is added to a path raises its mean delay too. Times are for each direction.
  no-delay: {}
  added-jitter-0-to-200us: {set: {relay-delay: 100us, relay-jitter: 100us}}
  added-jitter-0-to-500us: {set: {relay-delay: 250us, relay-jitter: 250us}}
  steady-500us: {set: {relay-delay: 500us}}

  # These have the mean of steady-500us, so only the jitter differs.
  same-mean-jitter-200us: {baseline: steady-500us, set: {relay-delay: 500us, relay-jitter: 200us}}
  same-mean-jitter-500us: {baseline: steady-500us, set: {relay-delay: 500us, relay-jitter: 500us}}
