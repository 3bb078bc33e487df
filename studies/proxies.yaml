version: 1
question: What does a reverse proxy cost a gRPC service, in throughput and CPU?
# A proxy shares its cores with the server.
stack: grpc-protobuf
concurrency: 50
latency-at: 0
duration: 500ms
warmup: 200ms
slice: 50ms
budget: 55s
targets:
  direct: {via: none}
  nginx: {via: nginx}
  haproxy: {via: haproxy}
  traefik: {via: traefik}
  envoy: {via: envoy}
