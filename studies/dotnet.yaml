version: 1
question: Does .NET's SustainedLowLatency lower p99, and what does a blocking handler cost?
stack: dotnet-kestrel-json
rounds: 9
slice: "off" # a background collection, which the mode is about, would run on into the other's turn
latency-at: 0
targets:
  # The mode changes only full collections, which take large records in flight. On one core the JIT compiler needs 9 s.
  gc-default: &gc {size: 100KB, concurrency: 32, warmup: 10s, duration: 3s, set: {gc: workstation}}
  gc-low-latency: {<<: *gc, set: {gc: workstation-low-latency}}

  # A short warm-up, or the pool would grow until a blocked thread no longer mattered.
  async: &waits {baseline: async, concurrency: 64, warmup: 1s, duration: 1500ms, set: {call: echo, delay: 20ms}}
  blocking: {<<: *waits, set: {call: echo, delay: 20ms, handler: blocking}}
  blocking-min-threads-80: {<<: *waits, set: {call: echo, delay: 20ms, handler: blocking, min-threads: 80}}
