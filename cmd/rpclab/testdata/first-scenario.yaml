# A scenario of version 1, which every later release must read as it is. Never edit it.
version: 1
question: Does it still open?
seed: 7
rounds: 2
warmup: 0s
timeout: 1m
header: {x-team: blue, authorization: "Bearer ${env.TOKEN}"}
threshold: [errors<1%, read.p99<1m]
feeds: {ids: {file: ids.csv, order: sequential}}
targets:
  steady:
    url: ${env.URL}
    concurrency: 2
    requests: 6
    calls:
      write: {method: PUT, path: "/orders/{{.ids.id}}", data: {id: "{{.ids.id}}"}, save: {made: id}, then: [read]}
      read: {path: "/orders/{{.saved.made}}", expect-status: 2xx}
  staged:
    url: ${env.URL}
    http: 2
    connections: 1
    stages: [100ms:rate=20, {duration: 100ms, rate: 40}]
    calls:
      read: {path: /orders, data: hello, expect-text: hello}
