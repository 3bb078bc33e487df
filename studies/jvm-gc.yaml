version: 1
question: How long do the JVM's Parallel, G1 and ZGC collectors pause grpc-java, and how much memory does each take?
stack: java-grpc
size: 10KB
concurrency: 16
# The heap and its young generation are so small that each collector pauses about 100 times in a trial, which a p99 needs.
# Next to nothing outlives a call. A call that waits for ZGC to free memory is no pause, and shows only in the latency.
set: {heap: 64MiB}
# Only the JVM's quick compiler: the optimizing one would share the core with the pauses for 20 s or more, and lengthen them.
# So the throughput is below grpc-java's best.
env: {JDK_JAVA_OPTIONS: "-Xmn16m -XX:TieredStopAtLevel=1"}
figure: [gc_pause_p99]
warmup: 3s
duration: 9s
rounds: 9
slice: off # ZGC collects between its slices too
latency-at: 0
targets:
  g1: {set: {gc: g1}}
  parallel: {set: {gc: parallel}}
  zgc: {set: {gc: zgc}}
