version: 1
question: How much memory does an idle connection take on a plain HTTP server in Go, in Rust, and in Java with a thread for each?
set: {call: echo} # each connection carries one, to show that it was accepted
hold-connections: 8000 # so many threads still leave most of a machine's process ids free
connect-rate: 2000
connect-timeout: 1m # a server that falls behind that pace is slow, and still holds them all
duration: 100ms
rounds: 7 # one more than an interval needs, in case the machine stalls in one
figure: [rss_per_further_connection, reserved_per_connection]
targets:
  go: {stack: http-json}
  rust: {stack: rust-axum}
  java-threads: {stack: java-http, set: {threads: platform}}
  java-virtual: {stack: java-http, set: {threads: virtual}}
