version: 1
question: What does a storm of TLS handshakes do to the calls on established connections?
stack: http-json
set: {call: echo, tls: rsa}
duration: 700ms
warmup: 100ms
budget: 40s
figure: [established.p99]
# The same calls in all three: only the visitors' connections differ.
targets:
  no-storm:
    groups:
      established: &established {rate: 2000, connections: 50}
      visitors: {rate: 300, connections: 50}
  full-handshakes:
    groups:
      established: *established
      visitors: {rate: 300, max-connection-calls: 1}
  resumed-handshakes:
    groups:
      established: *established
      visitors: {rate: 300, max-connection-calls: 1, resume-tls: true}
