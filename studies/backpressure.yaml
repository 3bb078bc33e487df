version: 1
question: When a stream's reader is slow, what does bounding the sender do to latency and memory?
stack: grpc-protobuf
set: {call: bidi-stream, delay: 1ms} # the server reads at most 1,000 messages a second from a stream
concurrency: 8
messages: 2000
requests: 8
warmup: 0s
rounds: 6
latency-at: 0
targets:
  unbounded: {}
  bounded: {max-unanswered: 8}
