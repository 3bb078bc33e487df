version: 1
question: What does a reverse proxy cost a gRPC service, in throughput, latency and CPU?
stack: grpc-protobuf
concurrency: 50
duration: 1s
warmup: 300ms
rounds: 6
vary: {size: [1KB, 10KB, 100KB]}
targets:
  direct: {via: none}
  nginx: {via: nginx}
  haproxy: {via: haproxy}
  traefik: {via: traefik}
