version: 1
question: From 50 to 2,000 calls in flight, where does each protocol stop gaining throughput and start to queue?
set: {delay: 10ms} # as if it called a database; with no wait at all, 50 in flight would already saturate it
duration: 1200ms
warmup: 500ms
rounds: 6
vary: {concurrency: [50, 150, 400, 1000, 2000]}
targets:
  grpc-protobuf: {stack: grpc-protobuf}
  http-json: {stack: http-json}
  graphql: {stack: graphql}
  thrift-binary: {stack: thrift-binary}
