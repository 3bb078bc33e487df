version: 1
question: With an example price on each miss, what does no cache, a cache in the process or Redis cost, by hit rate?
stack: http-json
set: {call: echo, cpu: 100us, delay: 2ms} # a miss's work, as if it read a database
rate: 1000
duration: 500ms
warmup: 100ms
slice: 125ms
rounds: 8
vary: {hit-rate: [10%, 50%, 95%]}
price: {cache_misses_total: 0.125/M} # as for a read from a database that bills each
targets:
  no-cache: {set: {cache: none}}
  in-process: {set: {cache: local}}
  redis: {set: {cache: redis}}
