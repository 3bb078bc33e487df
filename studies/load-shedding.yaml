version: 1
question: Under overload, how many calls succeed and how fast, with no shedding, a token bucket or a circuit breaker?
stack: grpc-protobuf
set: {slots: 10, delay: 10ms} # at most 1,000 calls a second, on any machine
timeout: 250ms
duration: 800ms
warmup: 200ms
rounds: 6
threshold: [errors<100%] # calls are meant to fail here
figure: [rps, success_p50, success_p99]
targets:
  no-shedding: {rate: 2000}
  token-bucket: {rate: 2000, set: {token-bucket: 900}}
  bounded-queue: {rate: 2000, set: {queue: 10}}

  # The rate would fit, but a tenth of the calls hold a slot while they wait for a dependency that is down.
  # The bucket is still sized for a healthy server.
  failing-no-shedding:
    baseline: failing-no-shedding
    rate: 800
    set: {dependency: 10%, dependency-timeout: 100ms}
  failing-token-bucket:
    baseline: failing-no-shedding
    rate: 800
    set: {dependency: 10%, dependency-timeout: 100ms, token-bucket: 900}
  failing-circuit-breaker:
    baseline: failing-no-shedding
    rate: 800
    set: {dependency: 10%, dependency-timeout: 100ms, breaker: 500ms}
