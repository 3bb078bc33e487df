version: 1
question: On 2,000 HTTP/1.1 connections, how many responses of 1KB, 10KB and 100KB do nginx and Envoy pass on?
# A proxy shares its cores with the server, which therefore does next to nothing: it returns bytes that it has at hand.
stack: fasthttp-json
set: {call: download}
concurrency: 2000
latency-at: 0
# With so many calls in flight the latency is long, and rpclab would choose whole trials. But the cores are busy from a
# slice's first call to its last, so its throughput holds.
slice: 250ms
duration: 1s
warmup: 300ms
budget: 150s
# The baselines link all six, so that they take turns, and the sizes can be compared too.
targets:
  nginx-1KB: {via: nginx, size: 1KB}
  envoy-1KB: {via: envoy, size: 1KB}
  nginx-10KB: {via: nginx, size: 10KB}
  envoy-10KB: {via: envoy, size: 10KB, baseline: nginx-10KB}
  nginx-100KB: {via: nginx, size: 100KB, baseline: nginx-10KB}
  envoy-100KB: {via: envoy, size: 100KB, baseline: nginx-100KB}
