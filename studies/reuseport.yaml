version: 1
question: On the same cores, do several processes on one port serve more than one listener does?
stack: http-json
concurrency: 64
duration: 300ms
warmup: 100ms
slice: 40ms
budget: 50s
latency-at: 0
# All of a target's processes share the server's half of the cores. Where that is one core, nothing
# runs in parallel, and the study shows only what more processes cost.
targets:
  kept-1-process: {}
  kept-2-processes: {set: {processes: 2}}
  kept-4-processes: {set: {processes: 4}}

  # A new connection for each call, which is the load that one accept queue could limit.
  per-call-1-process: {baseline: per-call-1-process, max-connection-calls: 1}
  per-call-2-processes: {baseline: per-call-1-process, max-connection-calls: 1, set: {processes: 2}}
  per-call-4-processes: {baseline: per-call-1-process, max-connection-calls: 1, set: {processes: 4}}
