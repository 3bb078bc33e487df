version: 1
question: What does a record cost over HTTP, as REST and as GraphQL, on Go, .NET and Node?
concurrency: 50
duration: 2s
rounds: 6
slice: 250ms # about ten of Apollo's median latencies
latency-at: 0
warmup: 300ms
targets: # a longer warm-up is what that JIT compiler needs on one core
  http-json: {stack: http-json}
  graphql: {stack: graphql}
  dotnet-kestrel-json: {stack: dotnet-kestrel-json, warmup: 10s}
  node-apollo: {stack: node-apollo, warmup: 8s}
