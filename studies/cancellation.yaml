version: 1
question: After a client gives up, how soon does the server see it, and free what the call held?
# The server has one slot, which a call holds for 30 ms. It waits there, since a handler that computes keeps the news from its own core.
set: {call: echo, slots: 1, delay: 30ms}
warmup: 0
rounds: 12
figure: [next.p50, alone.p50]
# Every 125 ms a call is given up after 20 ms, and at that moment the next one comes. Later a third finds the slot free.
# So the latency of next, less that of alone, is how long the server held on.
groups:
  given-up: {cancel-after: 20ms, stages: [1s:rate=8]}
  next: {stages: [20ms:rate=0, 1s:rate=8]}
  alone: {stages: [80ms:rate=0, 1s:rate=8]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  http-json: {stack: http-json}
  fasthttp-json: {stack: fasthttp-json}
