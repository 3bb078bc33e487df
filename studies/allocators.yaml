version: 1
question: What do tcmalloc and jemalloc change for a Rust gRPC server, against glibc's malloc?
stack: rust-tonic
size: 10KB # a record of many short strings, each of which is an allocation
concurrency: 50
latency-at: 0
budget: 45s
targets:
  glibc: {set: {allocator: glibc}}
  tcmalloc: {set: {allocator: tcmalloc}}
  jemalloc: {set: {allocator: jemalloc}}
