version: 1
question: When 1,000 streams begin at once, does a grpc-java sender that waits for onReady have a lower p99 than one that buffers?
stack: java-grpc
# Flow control matters only under a backlog, so the load is one burst. Each stream's ten responses are four times its window.
set: {call: server-stream, heap: 512MiB}
size: 50KB
stream-window: 64KiB
concurrency: 1000
requests: 1000
# The p99 is of whole streams, which are all due at the start: no coordinated omission, and both senders do the same work.
# A message's time from its send would flatter on-ready, which only moves the wait to before the send.
figure: [p99]
timeout: 30s
# Only the JVM's quick compiler: the optimizing one would still take an uneven part of the core during the burst.
env: {JDK_JAVA_OPTIONS: "-XX:TieredStopAtLevel=1"}
warmup: 3s
rounds: 10
latency-at: 0
targets:
  buffering: {set: {on-ready: false}}
  on-ready: {set: {on-ready: true}}
