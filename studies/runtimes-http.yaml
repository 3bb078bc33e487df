version: 1
question: What does a record cost over HTTP, as REST and as GraphQL, on Go, .NET and Node?
concurrency: 50
duration: 2s
rounds: 6
latency-at: 0
profile: syscalls
targets:
  http-json: {stack: http-json}
  graphql: {stack: graphql}
  dotnet-kestrel-json: {stack: dotnet-kestrel-json}
  node-apollo: {stack: node-apollo}
