version: 1
question: What does one caller gain by keeping its connection, and what do fifty gain from a pool?
# Each is set against as many callers that open a connection for each call, so only the connections differ.
stack: http-json
duration: 400ms
warmup: 160ms
slice: 40ms
budget: 80s
latency-at: 0
targets:
  1-caller-per-call: {concurrency: 1, max-connection-calls: 1}
  1-caller-kept: {concurrency: 1}

  50-callers-per-call: {baseline: 50-callers-per-call, concurrency: 50, max-connection-calls: 1}
  50-callers-pool: {baseline: 50-callers-per-call, concurrency: 50}
