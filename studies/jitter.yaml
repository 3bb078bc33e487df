version: 1
question: What do 200 to 500 µs of jitter cost throughput, where the mean delay stays the same?
# Every target's relay holds bytes for 500 µs on average in each direction, so all pay alike for the delay and for the relay.
stack: grpc-protobuf
via: relay
set: {relay-delay: 500us}
duration: 500ms
warmup: 160ms
slice: 40ms
budget: 70s
latency-at: 0
# A few calls in flight wait for the path, where jitter can show. Many wait for the cores that the server and the relay share.
vary: {concurrency: [4, 64]}
targets:
  steady: {}
  jitter-200us: {set: {relay-jitter: 200us}}
  jitter-500us: {set: {relay-jitter: 500us}}
