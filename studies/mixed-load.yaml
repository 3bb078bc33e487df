version: 1
question: Do short calls fare better when held connections and bursts have servers of their own?
stack: grpc-protobuf
duration: 2s
warmup: 300ms
rounds: 10
figure: [short.p99]
targets:
  shared:
    groups:
      short: &short {rate: 1000}
      held: &held {concurrency: 1000, connections: 1000, path: /rpclab.Stack/BidiStream, message-rate: 1, hold: 2s}
      burst: &burst
        stages: [{duration: 750ms, rate: 10}, {duration: 250ms, rate: 10000}, {duration: 1s, rate: 10}]
  separate: # the three share the cores that the one had
    services:
      held-server: {stack: grpc-protobuf}
      burst-server: {stack: grpc-protobuf}
    groups:
      short: *short
      held: {<<: *held, address: "127.0.0.1:${port.held-server}"}
      burst: {<<: *burst, address: "127.0.0.1:${port.burst-server}"}
