version: 1
question: After a client gives up, how soon does the server stop working?
set: {cpu: 100ms}
cancel-after: 20ms
rate: 5 # so that even a server that finishes every call keeps up
duration: 3s
warmup: 500ms
rounds: 6
targets:
  http-json: {stack: http-json}
  grpc-protobuf: {stack: grpc-protobuf}
  fasthttp-json: {stack: fasthttp-json}
