version: 1
question: What does TLS cost on a kept connection and on a new one, what does resumption save, and what does a storm of handshakes do to other calls?
stack: http-json
set: {call: echo}
concurrency: 50
duration: 1s
warmup: 300ms
rounds: 6
latency-at: 0
figure: [established.p99]
targets:
  kept-no-tls: {}
  kept-tls-http1: {set: {tls: ecdsa}}
  kept-tls-http2: {baseline: kept-tls-http1, stack: http2-json, set: {tls: ecdsa}}
  kept-tls-fasthttp: {baseline: kept-tls-http1, stack: fasthttp-json, set: {tls: ecdsa}}

  # A connection for each call, at a rate that leaves both sides mostly idle. Loopback has next to no
  # round trip, so the time to connect is that of the computing.
  new-no-tls: &new {baseline: new-no-tls, rate: 200, max-connection-calls: 1, duration: 600ms, warmup: 100ms}
  new-ecdsa: {<<: *new, set: {tls: ecdsa}}
  new-ecdsa-resumed: {<<: *new, baseline: new-ecdsa, set: {tls: ecdsa}, resume-tls: true}
  new-ecdsa-no-alpn: {<<: *new, baseline: new-ecdsa, set: {tls: ecdsa, alpn: false}}
  new-rsa: {<<: *new, baseline: new-ecdsa, set: {tls: rsa}}
  new-rsa-resumed: {<<: *new, baseline: new-rsa, set: {tls: rsa}, resume-tls: true}
  new-rsa-tls12: {<<: *new, baseline: new-rsa-tls12, set: {tls: rsa, tls-version: 1.2}}
  new-rsa-tls12-resumed: {<<: *new, baseline: new-rsa-tls12, set: {tls: rsa, tls-version: 1.2}, resume-tls: true}

  # The same calls in all three: only the visitors' connections differ. Read the established calls' latency.
  no-storm: &storm
    baseline: no-storm
    set: {tls: rsa}
    groups:
      established: &established {rate: 2000, connections: 50}
      visitors: {rate: 300, connections: 50}
  storm-of-full-handshakes:
    <<: *storm
    groups:
      established: *established
      visitors: {rate: 300, max-connection-calls: 1}
  storm-of-resumed-handshakes:
    <<: *storm
    groups:
      established: *established
      visitors: {rate: 300, max-connection-calls: 1, resume-tls: true}
