version: 1
question: How much more do replicas behind nginx serve, and what is lost when one is killed?
stack: http-json
# A replica serves 4 calls at once, for 10 ms each, as if it waited on a pool of connections. That is at
# most 400 req/s for little CPU, so more replicas help even on one core.
set: {slots: 4, delay: 10ms}
via: nginx
concurrency: 32
latency-at: 0
duration: 1s
warmup: 200ms
rounds: 6
targets:
  one: {replicas: 1}
  two: {replicas: 2}
  four: {replicas: 4}
  four-less-one:
    replicas: 4
    events: [{at: 500ms, kill: server-4}]
