version: 1
question: How much memory does an idle gRPC connection take on a server in Go, Java and Rust?
set: {call: echo}
connect-rate: 5000
connect-timeout: 1m # a server that falls behind that pace is slow, and still holds them all
duration: 200ms
rounds: 6
# Each server is one process, so a step past this machine's limit on its files is left out.
vary: {hold-connections: [1000, 4000, 16000, 32000]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  java-grpc: {stack: java-grpc}
  rust-tonic: {stack: rust-tonic}
