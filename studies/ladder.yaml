version: 1
question: What does each step gain, from JSON with a new Redis connection for each call to a batched stream built with its profile?
source: ladder
build: go build -pgo=off -o plain/ ./ladder
services:
  redis: {start: "redis-server --bind 127.0.0.1 --port ${port.redis} --save ''"}
pprof: ${port.debug}
metrics: http://127.0.0.1:${port.debug}/metrics
profile: cpu # for each step's hottest functions
concurrency: 64
duration: 1s
warmup: 160ms
slice: 100ms
budget: 85s
latency-at: 0
targets:
  slow:
    url: http://127.0.0.1:${port}/record
    start: plain/ladder --http ${port} --debug ${port.debug} --redis ${port.redis}
  pooling:
    baseline: slow
    url: http://127.0.0.1:${port}/record
    start: plain/ladder --http ${port} --debug ${port.debug} --redis ${port.redis} --pool
  protobuf:
    baseline: pooling
    url: grpc://127.0.0.1:${port}/rpclab.Stack/Record
    start: plain/ladder --grpc ${port} --debug ${port.debug} --redis ${port.redis} --pool

  # A message is one record, and 64 are in flight as before: 32 on each of two streams.
  # A stream ends after a thousand, which is soon enough for the steps to take turns in time slices.
  batched-stream:
    baseline: protobuf
    url: grpc://127.0.0.1:${port}/rpclab.Stack/BidiStream
    concurrency: 2
    max-unanswered: 32
    messages: 1000
    start: plain/ladder --grpc ${port} --debug ${port.debug} --redis ${port.redis} --pool
  reused-buffers:
    baseline: batched-stream
    url: grpc://127.0.0.1:${port}/rpclab.Stack/BidiStream
    concurrency: 2
    max-unanswered: 32
    messages: 1000
    start: plain/ladder --grpc ${port} --debug ${port.debug} --redis ${port.redis} --pool --reuse
  pgo:
    baseline: reused-buffers
    url: grpc://127.0.0.1:${port}/rpclab.Stack/BidiStream
    concurrency: 2
    max-unanswered: 32
    messages: 1000
    build: go build -pgo=${profile.reused-buffers} -o pgo/ ./ladder
    start: pgo/ladder --grpc ${port} --debug ${port.debug} --redis ${port.redis} --pool --reuse
data:
  id: 48213977
  time: "2026-03-14T09:26:53.589Z"
  buyer: {name: Example Tea Rooms, account: 7730214598}
  tags: {channel: web, region: north, campaign: spring-sale, delivery: next-day}
  items:
    - {sku: KT-20418, count: 1, title: Stainless steel kettle with a whistle, cents: 3499}
    - {sku: MG-77302, count: 6, title: Stoneware mug in slate blue, cents: 850}
    - {sku: TE-10055, count: 2, title: Loose Assam tea in a tin, cents: 1275}
    - {sku: SP-63190, count: 6, title: Long-handled teaspoon, cents: 199}
    - {sku: TR-48826, count: 1, title: Oak serving tray with handles, cents: 4200}
    - {sku: CL-90417, count: 4, title: Striped linen tea towel, cents: 725}
    - {sku: JR-35561, count: 3, title: Glass storage jar with a cork lid, cents: 1150}
    - {sku: ST-52073, count: 1, title: Fine mesh strainer, cents: 640}
  note: Please leave the parcel with the neighbour at number twelve if nobody answers the door.
