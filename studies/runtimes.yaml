version: 1
question: What does the same gRPC echo cost on Go, .NET, Java, Rust, Node and Python?
set: {call: echo}
concurrency: 50
duration: 1s
rounds: 6
slice: 200ms # about ten of Python's median latencies
latency-at: 0
warmup: 300ms
targets: # a longer warm-up is what that JIT compiler needs on one core
  grpc-protobuf: {stack: grpc-protobuf}
  dotnet-grpc: {stack: dotnet-grpc, warmup: 8s}
  dotnet-grpc-aot: {stack: dotnet-grpc, set: {aot: true}, warmup: 1s}
  java-grpc: {stack: java-grpc, warmup: 25s}
  rust-tonic: {stack: rust-tonic}
  node-grpc: {stack: node-grpc, warmup: 5s}
  python-grpc: {stack: python-grpc}
