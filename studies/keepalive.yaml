version: 1
question: Do pings every 30 s keep a connection that a balancer or the server would close in a pause?
# Twenty connections carry five calls each after a pause that outlasts the timeout. Any timeout above 30 s acts alike, and a short
# one keeps the study short. How much reuse is lost follows from the traffic: put in the pauses of yours.
stack: grpc-protobuf
set: {call: echo}
connections: 20
stages: [200ms:rate=500, 34s:rate=0, 200ms:rate=500]
warmup: 200ms
rounds: 1 # reuse is a count, which is the same in every round
targets:
  # A balancer on the way closes a connection that has had no bytes.
  silence-timeout: {set: {silence-timeout: 32s}}
  silence-timeout-with-pings: {set: {silence-timeout: 32s, ping: 30s}}

  # The server closes a connection that has had no call.
  idle-timeout: {baseline: idle-timeout, set: {idle-timeout: 32s}}
  idle-timeout-with-pings: {baseline: idle-timeout, set: {idle-timeout: 32s, ping: 30s}}
