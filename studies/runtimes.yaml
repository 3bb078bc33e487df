version: 1
question: What does the same gRPC echo cost on Go, .NET, Java, Rust, Node and Python?
set: {call: echo}
concurrency: 50
duration: 2s
rounds: 6
latency-at: 0
profile: syscalls
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  dotnet-kestrel-grpc: {stack: dotnet-kestrel-grpc}
  java-grpc: {stack: java-grpc}
  rust-tonic: {stack: rust-tonic}
  node-grpc: {stack: node-grpc}
  python-grpc: {stack: python-grpc}
