version: 1
question: What does each Go framework cost when the handler does next to nothing?
set: {call: echo}
concurrency: 50
duration: 1200ms
warmup: 500ms
rounds: 6
targets:
  http-json: {stack: http-json}
  http2-json: {stack: http2-json}
  fasthttp-json: {stack: fasthttp-json}
  gin-json: {stack: gin-json}
  echo-json: {stack: echo-json}
  grpc-protobuf: {stack: grpc-protobuf}
  connect: {stack: connect}
  grpc-web: {stack: grpc-web}
  netrpc: {stack: netrpc}
  http-redis: {stack: http-redis}
