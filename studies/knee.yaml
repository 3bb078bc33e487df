version: 1
question: From 16 to 320 calls in flight, where does each protocol stop gaining throughput and start to queue?
# The handler waits as if for a database. With no wait, a few calls would saturate the server. With a constant one, calls move in step.
set: {p50: 5ms, p99: 10ms}
duration: 300ms
warmup: 80ms
slice: 150ms # long, as fewer calls are in flight while one ends
rounds: 8 # a curve needs every point in every round
vary: {concurrency: [16, 24, 33, 45, 60, 80, 110, 150, 200, 320]}
targets:
  http-json: {stack: http-json}
  grpc-protobuf: {stack: grpc-protobuf}
  thrift-binary: {stack: thrift-binary}
  graphql: {stack: graphql}
