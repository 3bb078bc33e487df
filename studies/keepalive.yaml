version: 1
question: With time run 300 times as fast, so that 100 ms stands for 30 s, what do pings, idle timeouts and a maximum age do to connection reuse?
# Twenty connections carry bursts of five calls each. The pauses stand for 30 s, 90 s and 150 s, the
# timeouts for 60 s, and the age for 3 min. How much reuse is lost follows from these pauses.
stack: http2-json # grpc-go will not ping more often than once a second
set: {call: echo}
connections: 20
stages: [200ms:rate=500, 100ms:rate=0, 200ms:rate=500, 300ms:rate=0, 200ms:rate=500, 500ms:rate=0, 200ms:rate=500]
warmup: 200ms
rounds: 6
targets:
  no-limit: {}
  max-age: {set: {max-age: 600ms}}

  # The server closes a connection that has had no call.
  idle-timeout: {baseline: idle-timeout, set: {idle-timeout: 200ms}}
  idle-timeout-with-pings: {baseline: idle-timeout, set: {idle-timeout: 200ms, ping: 100ms}}

  # A balancer on the way closes a connection that has had no bytes.
  silence-timeout: {baseline: silence-timeout, set: {silence-timeout: 200ms}}
  silence-timeout-with-pings: {baseline: silence-timeout, set: {silence-timeout: 200ms, ping: 100ms}}

  grpc-no-limit: {baseline: grpc-no-limit, stack: grpc-protobuf}
  grpc-idle-timeout-and-max-age: {baseline: grpc-no-limit, stack: grpc-protobuf, set: {idle-timeout: 200ms, max-age: 600ms}}
