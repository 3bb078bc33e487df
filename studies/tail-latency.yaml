version: 1
question: At the same 2,000 records a second, which has the shortest tail?
duration: 10s # 20,000 records, so that 20 lie beyond p99.9 in each trial
warmup: 1s
rounds: 6
targets:
  grpc-stream:
    stack: grpc-protobuf
    set: {call: bidi-stream}
    concurrency: 1
    message-rate: 2000
    hold: 10s
  http-json: {stack: http-json, rate: 2000}
  grpc-flatbuffers: {stack: grpc-flatbuffers, rate: 2000}
