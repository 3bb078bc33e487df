version: 1
question: Does a bounded pool, gRPC's stream workers or another GOMAXPROCS beat a goroutine for each call?
stack: grpc-protobuf
concurrency: 128
duration: 1s
warmup: 300ms
rounds: 6
latency-at: 0
targets:
  goroutine-per-call: {}
  pool-8: {set: {workers: 8}}
  pool-128: {set: {workers: 128}}
  stream-workers-8: {set: {stream-workers: 8}}
  stream-workers-128: {set: {stream-workers: 128}}

  # Each call waits, as if for a database.
  waiting-goroutine-per-call: {baseline: waiting-goroutine-per-call, set: {delay: 5ms}}
  waiting-pool-8: {baseline: waiting-goroutine-per-call, set: {delay: 5ms, workers: 8}}

  # The server keeps its cores, which are half the machine's.
  gomaxprocs-1: {baseline: gomaxprocs-1, set: {gomaxprocs: 1}}
  gomaxprocs-2: {baseline: gomaxprocs-1, set: {gomaxprocs: 2}}
  gomaxprocs-16: {baseline: gomaxprocs-1, set: {gomaxprocs: 16}}
