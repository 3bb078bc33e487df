version: 1
question: At the same 2,000 records a second, which has the shortest tail?
duration: 2500ms # 5,000 records, so that 50 lie beyond p99 in each trial
warmup: 300ms
rounds: 11
targets:
  grpc-stream:
    stack: grpc-protobuf
    set: {call: bidi-stream}
    concurrency: 1
    message-rate: 2000
    hold: 2500ms
  http-json: {stack: http-json, rate: 2000}
  grpc-flatbuffers: {stack: grpc-flatbuffers, rate: 2000}
