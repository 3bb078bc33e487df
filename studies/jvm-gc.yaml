version: 1
question: What do the JVM's Parallel, G1 and ZGC collectors each cost grpc-java, in throughput, pauses and memory?
stack: java-grpc
size: 10KB
concurrency: 50
duration: 5s # long enough for several collections
rounds: 6
latency-at: 0
targets:
  g1: {set: {gc: g1}}
  parallel: {set: {gc: parallel}}
  zgc: {set: {gc: zgc}}
