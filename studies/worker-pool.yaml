version: 1
question: Does a bounded pool, gRPC's stream workers or a GOMAXPROCS above the cores beat a goroutine for each call?
stack: grpc-protobuf
concurrency: 128
duration: 300ms
warmup: 100ms
budget: 55s
latency-at: 0
targets:
  goroutine-per-call: {}
  pool-8: {set: {workers: 8}}
  pool-128: {set: {workers: 128}}
  stream-workers-128: {set: {stream-workers: 128}}
  gomaxprocs-16: {set: {gomaxprocs: 16}} # the server keeps its cores, which are half the machine's

  # Each call waits, as if for a database.
  waiting-goroutine-per-call: {baseline: waiting-goroutine-per-call, set: {delay: 5ms}}
  waiting-pool-8: {baseline: waiting-goroutine-per-call, set: {delay: 5ms, workers: 8}}
