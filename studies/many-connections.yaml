version: 1
question: What does a quarter of a million idle connections take, over 14 processes of a plain HTTP server?
set: {call: echo, processes: 14} # each stays under 20,000 files, and rpclab divides its own side as it must
hold-connections: 250000
connect-rate: 10000
connect-timeout: 1m # a server that falls behind that pace is slow, and still holds them all
duration: 100ms
rounds: 1
figure: [rss_per_further_connection]
targets:
  go: {stack: http-json}
  rust: {stack: rust-axum}
  java-virtual: {stack: java-http, set: {threads: virtual}}
