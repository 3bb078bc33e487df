version: 1
question: Offered twice its capacity, how soon does each protocol recover, with an unbounded queue and with one that pushes back?
set: {slots: 20, delay: 10ms} # at most 2,000 calls a second, on any machine
timeout: 1s
threshold: [p99<100ms] # which defines the capacity
max-rate: 1800 # just under that, which keeps the searches short, and gives all the same load
warmup: 100ms
rounds: 7 # one more than an interval needs, in case the machine stalls in one
targets:
  http-unbounded: &unbounded
    stack: http-json
    stages:
      - {name: before, duration: 300ms, rate: 0.5x}
      - {name: overload, duration: 500ms, rate: 2x}
      - {name: after, duration: 1800ms, rate: 0.5x}
  grpc-unbounded: {<<: *unbounded, stack: grpc-protobuf}
  mqtt-unbounded: {<<: *unbounded, stack: mqtt-json, set: {broker: none}}

  # The queue holds the 100 ms that the threshold allows. Past it a call gets 503, RESOURCE_EXHAUSTED or QUOTA_EXCEEDED.
  http-bounded: &bounded
    stack: http-json
    set: {queue: 200}
    stages:
      - {name: before, duration: 300ms, rate: 0.5x}
      - {name: overload, duration: 500ms, rate: 2x}
      - {name: after, duration: 1s, rate: 0.5x}
  grpc-bounded: {<<: *bounded, stack: grpc-protobuf}
  mqtt-bounded: {<<: *bounded, stack: mqtt-json, set: {queue: 200, broker: none}}
