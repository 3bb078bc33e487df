version: 1
question: What does each Go framework cost when the handler does next to nothing?
set: {call: echo}
concurrency: 50
duration: 400ms
warmup: 160ms
slice: 50ms
budget: 160s # Gin and Echo lie within a few percent of net/http
latency-at: 0
targets:
  http-json: {stack: http-json}
  gin-json: {stack: gin-json}
  echo-json: {stack: echo-json}
  fasthttp-json: {stack: fasthttp-json}
  grpc-protobuf: {stack: grpc-protobuf}
  grpc-redis: {stack: grpc-redis} # one SET in the handler
