version: 1
question: Does pinning a server to cores of its own, or to one NUMA node with its memory, shorten its tail?
stack: grpc-protobuf
concurrency: 50
duration: 600ms
warmup: 160ms
budget: 45s
# The generator keeps to its half of the cores throughout. A free server may use all of them, so it
# has more cores than a pinned one, and shares some.
targets:
  free: {pin: free}
  pinned: {pin: cores}
  numa-local: {pin: numa} # left out on a machine with one node
