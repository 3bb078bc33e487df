version: 1
question: What do 100,000 idle connections take on a plain HTTP server in Go, 300,000 in Rust, and 50,000 in Java?
set: {call: echo}
connect-rate: 10000
connect-timeout: 2m # a server that falls behind that pace is slow, and still holds them all
duration: 100ms
rounds: 1
figure: [rss_per_further_connection]
# Each has as many as let the study end in two minutes on two cores. No process needs 20,000 files; rpclab divides its own side.
targets:
  go: {stack: http-json, hold-connections: 100000, set: {processes: 6}}
  rust: {stack: rust-axum, hold-connections: 300000, set: {processes: 17}}
  java-virtual: {stack: java-http, hold-connections: 50000, set: {processes: 3, threads: virtual}}
