version: 1
question: Offered twice its capacity, how does each protocol fail, and how soon does it recover?
set: {cpu: 1ms} # so that the server gives way, and not the generator
timeout: 1s
threshold: [p99<100ms] # which defines the capacity
stages:
  - {name: before, duration: 1s, rate: 0.5x}
  - {name: overload, duration: 2s, rate: 2x}
  - {name: after, duration: 3s, rate: 0.5x}
warmup: 500ms
rounds: 6
targets:
  http-json: {stack: http-json}
  grpc-protobuf: {stack: grpc-protobuf}
  mqtt-json: {stack: mqtt-json}
  webtransport: {stack: webtransport}
