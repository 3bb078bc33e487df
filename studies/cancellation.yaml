version: 1
question: After a client gives up, how soon does the server see it, and free what the call held?
# The server has one slot, which a call holds for 20 ms. It waits there, since a handler that computes keeps the news from its own core.
set: {call: echo, slots: 1, delay: 20ms}
warmup: 0
rounds: 12
# Every 100 ms a call is given up after 5 ms, and at that moment the next one comes. Later a third finds the slot free.
# So the latency of next, less that of alone, is how long the server held on.
groups:
  given-up: {cancel-after: 5ms, stages: [1s:rate=10]}
  next: {stages: [5ms:rate=0, 1s:rate=10]}
  alone: {stages: [60ms:rate=0, 1s:rate=10]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  http-json: {stack: http-json}
  fasthttp-json: {stack: fasthttp-json}
