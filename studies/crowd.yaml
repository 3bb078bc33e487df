version: 1
question: With 10,000 calls in flight, is Go's throughput steadier than .NET's?
concurrency: 10000
duration: 12s # variation needs five intervals, each of two latencies
rounds: 7
slice: "off" # variation is of one unbroken load
latency-at: 0
targets:
  http-json: {stack: http-json, warmup: 2s}
  dotnet-kestrel-json: {stack: dotnet-kestrel-json, warmup: 11s} # what its JIT compiler needs on one core
