version: 1
question: Do short calls fare better when held connections and bursts have servers of their own?
stack: grpc-protobuf
duration: 4s
warmup: 500ms
rounds: 6
targets:
  shared:
    groups:
      short: &short {rate: 1000}
      held: &held {concurrency: 1000, connections: 1000, path: /rpclab.Stack/BidiStream, message-rate: 1, hold: 4s}
      burst: &burst
        stages: [{duration: 1500ms, rate: 10}, {duration: 500ms, rate: 10000}, {duration: 2s, rate: 10}]
  separate: # the three share the cores that the one had
    services:
      held-server: {stack: grpc-protobuf}
      burst-server: {stack: grpc-protobuf}
    groups:
      short: *short
      held: {<<: *held, address: "127.0.0.1:${port.held-server}"}
      burst: {<<: *burst, address: "127.0.0.1:${port.burst-server}"}
