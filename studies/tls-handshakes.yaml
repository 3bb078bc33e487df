version: 1
question: How long does a new TLS connection take, and what do resumption and ALPN change?
# One connection at a time, so that none waits for another. Loopback has next to no round trip, so the time is that of the computing.
stack: http-json
set: {call: echo}
concurrency: 1
max-connection-calls: 1
duration: 300ms
warmup: 100ms
slice: 50ms
budget: 70s
latency-at: 0
figure: [opening_p50]
targets:
  ecdsa: {set: {tls: ecdsa}}
  ecdsa-resumed: {set: {tls: ecdsa}, resume-tls: true}
  ecdsa-no-alpn: {set: {tls: ecdsa, alpn: false}}
  no-tls: {}
  rsa: {set: {tls: rsa}}
  rsa-resumed: {baseline: rsa, set: {tls: rsa}, resume-tls: true}
  rsa-tls12: {baseline: rsa-tls12, set: {tls: rsa, tls-version: 1.2}}
  rsa-tls12-resumed: {baseline: rsa-tls12, set: {tls: rsa, tls-version: 1.2}, resume-tls: true}
