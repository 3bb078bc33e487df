package main

// claims are by topic. They are hypotheses: no stack or study is tuned to meet one.
var claims = map[string][]claim{
	"protocols": {
		{says: "gRPC serves more than REST with JSON", claimed: span{1.5, 2.3}, about: ratio(throughput, "grpc-protobuf", "http-json")},
		{says: "Binary Thrift serves more than REST", claimed: about(1.8), about: ratio(throughput, "thrift-binary", "http-json")},
		{says: "MessagePack serves more than JSON", claimed: about(1.36), about: ratio(throughput, "http-msgpack", "http-json")},
		{
			says:    "MessagePack on HTTP/2 serves more than REST",
			claimed: about(1.6),
			about:   ratio(throughput, "http2-msgpack", "http-json"),
		},
		{says: "GraphQL serves less than REST", claimed: about(0.57), about: ratio(throughput, "graphql", "http-json")},
		// The claim names a preallocated arena, so FlatBuffers has its pooled builders.
		{
			says:    "gRPC serves more with FlatBuffers than with protobuf",
			claimed: about(1.19),
			about:   ratio(throughput, "grpc-flatbuffers-pooled", "grpc-protobuf"),
		},
		{
			says:    "FlatBuffers allocates less than protobuf",
			claimed: about(0.72),
			about:   ratio(allocated, "grpc-flatbuffers-pooled", "grpc-protobuf"),
		},
		{
			says:    "Building FlatBuffers in an arena avoids garbage",
			claimed: less,
			about:   ratio(allocated, "grpc-flatbuffers-pooled", "grpc-flatbuffers"),
		},
	},
	"thrift-json": {
		{
			says:    "Thrift as JSON over HTTP serves more than REST",
			claimed: about(1.26),
			about:   ratio(throughput, "thrift-http-json", "http-json"),
		},
	},
	"frameworks": {
		{says: "Echo serves less than net/http", claimed: about(0.93), about: ratio(throughput, "echo-json", "http-json")},
		{says: "Gin serves less than net/http", claimed: about(0.8), about: ratio(throughput, "gin-json", "http-json")},
		{says: "gRPC serves less than net/http", claimed: about(0.32), about: ratio(throughput, "grpc-protobuf", "http-json")},
		{says: "gRPC with a Redis SET serves less still", claimed: about(0.23), about: ratio(throughput, "grpc-redis", "http-json")},
	},
	"tail-latency": {
		{
			says:    "A gRPC stream's p99 is 8 ms to FlatBuffers' 3",
			claimed: about(8.0 / 3),
			about:   ratio(p99, "grpc-stream", "grpc-flatbuffers"),
		},
		{says: "JSON's p99 is 41 ms to FlatBuffers' 3", claimed: about(41.0 / 3), about: ratio(p99, "http-json", "grpc-flatbuffers")},
		{says: "A stream pauses longer for GC than FlatBuffers", claimed: more, about: ratio(paused, "grpc-stream", "grpc-flatbuffers")},
		{says: "JSON pauses longer for GC than a stream", claimed: more, about: ratio(paused, "http-json", "grpc-stream")},
	},
	"knee": {
		{
			says:     "REST's knee is at 600 calls in flight",
			claimed:  about(600),
			about:    knee("http-json"),
			obstacle: always("a knee moves with the cores and the handler, which the claim does not give"),
		},
		{
			says:    "gRPC's knee is at 1,200 to REST's 600",
			claimed: about(1200.0 / 600),
			about:   proportion(knees, "grpc-protobuf", "http-json"),
		},
		{
			says:    "Thrift's knee is at 1,000 to REST's 600",
			claimed: about(1000.0 / 600),
			about:   proportion(knees, "thrift-binary", "http-json"),
		},
		{says: "GraphQL's knee is at 400 to REST's 600", claimed: about(400.0 / 600), about: proportion(knees, "graphql", "http-json")},
	},
	"overload": {
		// The claim gives no size of queue, which sets the times themselves.
		{
			says:    "With push-back, HTTP/1.1 recovers in over 800 ms to gRPC's 180",
			claimed: atLeast(800.0 / 180),
			about:   proportion(recoveries, "http-bounded", "grpc-bounded"),
		},
		{
			says:    "With push-back, MQTT recovers in 95–130 ms to gRPC's 120–180",
			claimed: span{130.0 / 180, 95.0 / 120},
			about:   proportion(recoveries, "mqtt-bounded", "grpc-bounded"),
		},
	},
	"backpressure": {
		{says: "Heeding onReady cuts a grpc-java stream's p99", claimed: about(0.7), about: ratio(p99, "on-ready", "buffering")},
	},
	"cancellation": {
		// At once is taken to mean within a millisecond.
		{says: "grpc-go sees a cancellation at once", claimed: atMost(1), about: level(heldOn, "grpc-protobuf")},
		{says: "net/http sees it late or never", claimed: atLeast(1), about: level(heldOn, "http-json")},
		{says: "fasthttp sees it late or never", claimed: atLeast(1), about: level(heldOn, "fasthttp-json")},
	},
	"proxies-http": {
		{
			says:    "APISIX leads Envoy at each size",
			claimed: span{18600.0 / 16900, 42800.0 / 38200},
			about:   beyondReach("no build of APISIX could be had on this machine"),
		},
		{
			says:    "Envoy serves more than nginx at 1KB",
			claimed: about(38200.0 / 35500),
			about:   ratio(throughput, "envoy-1KB", "nginx-1KB"),
		},
		{
			says:    "Envoy serves more than nginx at 10KB",
			claimed: about(16900.0 / 15300),
			about:   ratio(throughput, "envoy-10KB", "nginx-10KB"),
		},
		{
			says:    "Envoy serves less than nginx at 100KB",
			claimed: about(2900.0 / 3100),
			about:   ratio(throughput, "envoy-100KB", "nginx-100KB"),
		},
		{
			says:    "nginx serves more at 1KB than at 100KB",
			claimed: about(35500.0 / 3100),
			about:   ratio(throughput, "nginx-1KB", "nginx-100KB"),
		},
		{
			says:    "Envoy serves more at 1KB than at 100KB",
			claimed: about(38200.0 / 2900),
			about:   ratio(throughput, "envoy-1KB", "envoy-100KB"),
		},
	},
	"runtimes": {
		{
			says:    "Go serves a little more than NativeAOT .NET",
			claimed: about(1.07),
			about:   ratio(throughput, "grpc-protobuf", "dotnet-grpc-aot"),
		},
		{
			says:    "By another account, Go serves much more",
			claimed: about(2.3),
			about:   ratio(throughput, "grpc-protobuf", "dotnet-grpc-aot"),
		},
		{says: "Go's p99 is below NativeAOT .NET's", claimed: about(0.8), about: ratio(p99, "grpc-protobuf", "dotnet-grpc-aot")},
	},
	"runtimes-http": {
		{says: "Apollo serves less than REST in Go", claimed: about(0.69), about: ratio(throughput, "node-apollo", "http-json")},
		{says: "Apollo takes twice Go's memory", claimed: about(2), about: ratio(peakMemory, "node-apollo", "http-json")},
	},
	"crowd": {
		{
			says:    ".NET's throughput varies by 13% to Go's 3%",
			claimed: about(13.0 / 3),
			about:   ratio(variation, "dotnet-kestrel-json", "http-json"),
		},
	},
	"dotnet": {
		{says: "SustainedLowLatency halves p99", claimed: about(0.5), about: ratio(p99, "gc-low-latency", "gc-default")},
		{says: "Blocking calls starve the thread pool", claimed: less, about: ratio(throughput, "blocking", "async")},
	},
	"jvm-gc": {
		// The claim gives no heap, which sets the pauses themselves.
		{says: "Parallel's p99 pause is 210 ms to G1's 135", claimed: about(210.0 / 135), about: ratio(p99Pause, "parallel", "g1")},
		{says: "ZGC's p99 pause is 2 ms to G1's 135", claimed: about(2.0 / 135), about: ratio(p99Pause, "zgc", "g1")},
	},
	"connections": {
		{
			says:    "A kept connection serves more than one per call",
			claimed: about(1.75),
			about:   ratio(throughput, "1-caller-kept", "1-caller-per-call"),
		},
		{
			says:    "A pool serves more than a connection per call",
			claimed: about(3.2),
			about:   ratio(throughput, "50-callers-pool", "50-callers-per-call"),
		},
	},
	"idle-connections": {
		{says: "An idle connection in Rust takes 1.8 KB", claimed: about(1800), about: level(perConnection, "rust")},
		{says: "One in Go takes 3.2 KB", claimed: about(3200), about: level(perConnection, "go")},
		{says: "One in Java, with its thread, takes 1 MB", claimed: about(1e6), about: level(perConnection, "java-threads")},
	},
	"keepalive": {
		{
			says:    "Pings every 30 s raise connection reuse",
			claimed: more,
			about:   exactRatio(reuse, "silence-timeout-with-pings", "silence-timeout"),
		},
		{
			says:     "Pings raise reuse from 68% to 92%",
			claimed:  about(92.0 / 68),
			about:    exactRatio(reuse, "silence-timeout-with-pings", "silence-timeout"),
			obstacle: always("that follows from the pauses in the traffic, which the claim does not give"),
		},
	},
	"tls": {
		{says: "Over TLS, HTTP/2 serves more than HTTP/1.1", claimed: about(1.8), about: ratio(throughput, "tls-http2", "tls-http1")},
		{
			says:    "Over TLS, fasthttp serves more than net/http",
			claimed: about(2.7),
			about:   ratio(throughput, "tls-fasthttp", "tls-http1"),
		},
	},
	"tls-handshakes": {
		{says: "Resumption cuts connect time, with ECDSA", claimed: about(0.43), about: ratio(connectTime, "ecdsa-resumed", "ecdsa")},
		{says: "Resumption cuts connect time, with RSA", claimed: about(0.43), about: ratio(connectTime, "rsa-resumed", "rsa")},
		{says: "ALPN adds next to nothing to connect time", claimed: about(1), about: ratio(connectTime, "ecdsa", "ecdsa-no-alpn")},
	},
	"pinning": {
		{says: "Pinning to a NUMA node halves p99", claimed: about(0.5), about: ratio(p99, "numa-local", "free")},
	},
	"middleware": {
		{says: "Logging, JWT and a rate limit add to p95", claimed: about(1.54), about: ratio(p95, "chained", "none")},
	},
	"gc": {
		{
			says:     "GOGC=30, a memory limit and pinning cut p99 pauses from 12 ms to 3",
			claimed:  about(3.0 / 12),
			about:    ratio(p99Pause, "gogc-30-gomemlimit", "default-unpinned"),
			obstacle: oneCore("unless it is unpinned, and then it shares a second with the generator"),
		},
	},
	"jitter": {
		// With few calls in flight the path is the limit, and jitter can show.
		{
			says:    "200 µs of jitter costs throughput",
			claimed: about(0.82),
			about:   ratio(throughput, "jitter-200us concurrency=4", "steady concurrency=4"),
		},
		{
			says:    "500 µs of jitter costs throughput",
			claimed: about(0.68),
			about:   ratio(throughput, "jitter-500us concurrency=4", "steady concurrency=4"),
		},
	},
	"forwarding": {
		{says: "splice moves more bytes than a copy", claimed: about(2.7), about: ratio(throughput, "splice size=1MB", "copy size=1MB")},
		{says: "splice takes under half the CPU", claimed: atMost(0.5), about: ratio(relayCPU, "splice size=1MB", "copy size=1MB")},
	},
	"pgo": {
		{says: "A PGO build serves more", claimed: about(1.25), about: ratio(throughput, "pgo", "plain")},
	},
	"ladder": {
		{says: "Pooling and protobuf turn 1,000 req/s into 18,000", claimed: about(18), about: ratio(records, "protobuf", "slow")},
		{says: "Profiling takes 1,000 req/s on to 100,000", claimed: about(100), about: ratio(records, "pgo", "slow")},
	},
	"go-benchmarks": {
		{
			says:    "A thread starts more slowly than a goroutine",
			claimed: about(50),
			about:   ratio(timePerOp, "Start/kind=thread", "Start/kind=goroutine"),
		},
		{
			says:    "Threads switch more slowly than goroutines",
			claimed: about(30),
			about:   ratio(timePerOp, "Switch/kind=kernel-thread", "Switch/kind=goroutine"),
		},
		{says: "A new 1KB buffer is slower than a pooled one", claimed: about(8), about: ratio(timePerOp, smallFresh, smallPooled)},
		{
			says:    "A mutex's p99 is above a lock-free ring's",
			claimed: about(7),
			about:   ratio(waitP99, "Queue/kind=mutex", "Queue/kind=ring"),
		},
		{says: "A reused buffer halves the time to marshal", claimed: about(0.5), about: ratio(timePerOp, protobufReused, protobufFresh)},
		{says: "protobuf is smaller than gob, on an open stream", claimed: about(0.4), about: ratio(wireBytes, protobufFresh, gobFresh)},
		{says: "protobuf is smaller than a lone gob message", claimed: about(0.4), about: ratio(wireBytes, protobufFresh, "GobAlone")},
		{says: "Five empty layers add 80 ns in net/http", claimed: about(80e-6), about: excess(timePerOp, httpLayered, httpBare)},
		{says: "Five empty layers add 80 ns in grpc-go", claimed: about(80e-6), about: excess(timePerOp, grpcLayered, grpcBare)},
	},
}
