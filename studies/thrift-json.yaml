version: 1
question: Is Thrift quicker than REST when it too is JSON over HTTP?
concurrency: 50
duration: 500ms
warmup: 200ms
rounds: 12
latency-at: 0
targets:
  http-json: {stack: http-json}
  thrift-http-json: {stack: thrift-http-json}
