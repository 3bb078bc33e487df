package main

import "rpclab/result"

var (
	notShipped = always("Envoy and APISIX are not shipped, so this is of other proxies")
	onlyTotals = always("the JVM reports the sum of its pauses, so this is their mean")
)

func oneCore(why string) func(result.Host) string {
	return func(h result.Host) string {
		if h.Cores > 2 {
			return ""
		}
		return "the server has one core, " + why
	}
}

var movesWithCores = oneCore("and a knee moves with their number")

// claims are by topic. They are hypotheses: no stack or study is tuned to meet one.
var claims = map[string][]claim{
	"protocols": {
		{
			says:    "gRPC has more throughput than REST with JSON",
			claimed: span{1.5, 2.3},
			about:   ratio(throughput, "grpc-protobuf", "http-json"),
		},
		{says: "Binary Thrift has more than REST with JSON", claimed: about(1.8), about: ratio(throughput, "thrift-binary", "http-json")},
		{says: "MessagePack has more than JSON", claimed: about(1.36), about: ratio(throughput, "http-msgpack", "http-json")},
		{
			says:    "MessagePack on HTTP/2 has more than JSON on HTTP/1.1",
			claimed: about(1.6),
			about:   ratio(throughput, "http2-msgpack", "http-json"),
		},
		{says: "GraphQL has less than REST", claimed: about(0.57), about: ratio(throughput, "graphql", "http-json")},
		{
			says:    "gRPC has more with FlatBuffers than with protobuf",
			claimed: about(1.19),
			about:   ratio(throughput, "grpc-flatbuffers", "grpc-protobuf"),
		},
		{
			says:    "With FlatBuffers it allocates 28% fewer bytes",
			claimed: about(0.72),
			about:   ratio(allocated, "grpc-flatbuffers", "grpc-protobuf"),
		},
	},
	"thrift-json": {
		{
			says:    "Thrift as JSON over HTTP has more throughput than REST",
			claimed: about(1.26),
			about:   ratio(throughput, "thrift-http-json", "http-json"),
		},
	},
	"frameworks": {
		{says: "Echo has less throughput than net/http", claimed: about(0.93), about: ratio(throughput, "echo-json", "http-json")},
		{says: "Gin has less than net/http", claimed: about(0.8), about: ratio(throughput, "gin-json", "http-json")},
		{
			says:    "gRPC has less than net/http, though others claim the reverse",
			claimed: about(0.32),
			about:   ratio(throughput, "grpc-protobuf", "http-json"),
		},
		{
			says:    "One Redis SET in the handler takes most of net/http's",
			claimed: about(0.23),
			about:   ratio(throughput, "http-redis", "http-json"),
		},
	},
	"tail-latency": {
		{
			says:    "p99 is 8 ms on a gRPC stream, against 3 ms with FlatBuffers",
			claimed: about(8.0 / 3),
			about:   ratio(p99, "grpc-stream", "grpc-flatbuffers"),
		},
		{
			says:    "p99 is 41 ms with JSON, against 3 ms with FlatBuffers",
			claimed: about(41.0 / 3),
			about:   ratio(p99, "http-json", "grpc-flatbuffers"),
		},
		{
			says:    "The stream spends longer in GC pauses than FlatBuffers",
			claimed: more,
			about:   ratio(paused, "grpc-stream", "grpc-flatbuffers"),
		},
		{says: "JSON spends longer in them than the stream", claimed: more, about: ratio(paused, "http-json", "grpc-stream")},
	},
	"knee": {
		{says: "Calls in flight at gRPC's knee", claimed: about(1200), about: knee("grpc-protobuf"), obstacle: movesWithCores},
		{says: "At Thrift's", claimed: about(1000), about: knee("thrift-binary"), obstacle: movesWithCores},
		{says: "At REST's", claimed: about(600), about: knee("http-json"), obstacle: movesWithCores},
		{says: "At GraphQL's", claimed: about(400), about: knee("graphql"), obstacle: movesWithCores},
	},
	"overload": {
		{says: "HTTP/1.1 is slow to recover", claimed: atLeast(800), about: recovery("http-json")},
		{says: "gRPC recovers quickly", claimed: span{120, 180}, about: recovery("grpc-protobuf")},
		{says: "MQTT recovers sooner still", claimed: span{95, 130}, about: recovery("mqtt-json")},
	},
	"backpressure": {
		{
			says:    "A sender that holds back takes 30% off a stream's p99",
			claimed: about(0.7),
			about:   ratio(roundTrip, "bounded", "unbounded"),
		},
	},
	"cancellation": {
		{
			says:     "A gRPC server stops at once, which is taken to mean within a millisecond",
			claimed:  atMost(1),
			about:    level(overrun, "grpc-protobuf"),
			obstacle: oneCore("so a busy handler hears nothing until Go preempts it"),
		},
		{
			says:    "An HTTP/1.1 server stops later, or never: net/http's overrun less gRPC's",
			claimed: atLeast(1),
			about:   excess(overrun, "http-json", "grpc-protobuf"),
		},
		{says: "The same for fasthttp", claimed: atLeast(1), about: excess(overrun, "fasthttp-json", "grpc-protobuf")},
	},
	"proxies": {
		{
			says:     "At 1KB APISIX leads Envoy, and Envoy nginx, all within 20% (here HAProxy against nginx)",
			claimed:  span{1, 1.2},
			about:    ratio(throughput, "haproxy size=1KB", "nginx size=1KB"),
			obstacle: notShipped,
		},
		{
			says:     "The same at 10KB",
			claimed:  span{1, 1.2},
			about:    ratio(throughput, "haproxy size=10KB", "nginx size=10KB"),
			obstacle: notShipped,
		},
		{
			says:    "Through nginx, throughput falls 13-fold from 10KB to 100KB",
			claimed: about(13),
			about:   ratio(throughput, "nginx size=10KB", "nginx size=100KB"),
		},
		{
			says:     "So it does through the other two (here HAProxy)",
			claimed:  about(13),
			about:    ratio(throughput, "haproxy size=10KB", "haproxy size=100KB"),
			obstacle: notShipped,
		},
	},
	"runtimes": {
		{
			says:    "Go has a little more throughput than .NET",
			claimed: about(1.07),
			about:   ratio(throughput, "grpc-protobuf", "dotnet-kestrel-grpc"),
		},
		{says: "By another account, much more", claimed: about(2.3), about: ratio(throughput, "grpc-protobuf", "dotnet-kestrel-grpc")},
		{says: "Go's p99 is lower than .NET's", claimed: about(0.8), about: ratio(p99, "grpc-protobuf", "dotnet-kestrel-grpc")},
	},
	"runtimes-http": {
		{
			says:    "GraphQL on Apollo has less throughput than REST in Go",
			claimed: about(0.69),
			about:   ratio(throughput, "node-apollo", "http-json"),
		},
		{says: "It takes twice the memory", claimed: about(2), about: ratio(peakMemory, "node-apollo", "http-json")},
	},
	"crowd": {
		{
			says:    "Go's throughput varies by 3% and .NET's by 13%",
			claimed: about(13.0 / 3),
			about:   ratio(variation, "dotnet-kestrel-json", "http-json"),
		},
	},
	"dotnet": {
		{
			says:    "A low-latency collector halves p99 (here the concurrent one, against one that is not)",
			claimed: about(0.5),
			about:   ratio(p99, "gc-workstation", "gc-workstation-nonconcurrent"),
		},
		{
			says:    "Blocking calls starve the thread pool, and so cost throughput",
			claimed: less,
			about:   ratio(throughput, "blocking", "async"),
		},
	},
	"jvm-gc": {
		{says: "Parallel's p99 pause", claimed: about(210), about: pause("parallel"), obstacle: onlyTotals},
		{says: "G1's", claimed: about(135), about: pause("g1"), obstacle: onlyTotals},
		{says: "ZGC's", claimed: about(2), about: pause("zgc"), obstacle: onlyTotals},
	},
	"connections": {
		{
			says:    "Kept connections have more throughput than one for each call",
			claimed: about(1.75),
			about:   ratio(throughput, "http-4-kept", "http-connection-per-call"),
		},
		{says: "A pool has more still", claimed: about(3.2), about: ratio(throughput, "http-pool-of-50", "http-connection-per-call")},
	},
	"idle-connections": {
		{
			says:    "An idle connection takes next to no memory in Rust",
			claimed: about(1800),
			about:   level(perConnection, "rust-tonic hold-connections=16000"),
		},
		{says: "It takes little more in Go", claimed: about(3200), about: level(perConnection, "grpc-protobuf hold-connections=16000")},
		{says: "It takes a megabyte in Java", claimed: about(1e6), about: level(perConnection, "java-grpc hold-connections=16000")},
	},
	"keepalive": {
		{
			says:    "Pings every 30 s raise reuse, where silent connections are closed",
			claimed: more,
			about:   ratio(reuse, "silence-timeout-with-pings", "silence-timeout"),
		},
		{
			says:    "The same where those without calls are closed",
			claimed: more,
			about:   ratio(reuse, "idle-timeout-with-pings", "idle-timeout"),
		},
		{
			says:     "They raise it from 68% to 92%",
			claimed:  about(92.0 / 68),
			about:    ratio(reuse, "silence-timeout-with-pings", "silence-timeout"),
			obstacle: always("that follows from the pauses in the traffic, which the claim does not give"),
		},
	},
	"tls": {
		{
			says:    "Over TLS, HTTP/2 has more throughput than HTTP/1.1",
			claimed: about(1.8),
			about:   ratio(throughput, "kept-tls-http2", "kept-tls-http1"),
		},
		{
			says:    "Over TLS, fasthttp has more than net/http",
			claimed: about(2.7),
			about:   ratio(throughput, "kept-tls-fasthttp", "kept-tls-http1"),
		},
		{
			says:    "Resumption takes 57% off the time to connect, with ECDSA",
			claimed: about(0.43),
			about:   ratio(connectTime, "new-ecdsa-resumed", "new-ecdsa"),
		},
		{says: "The same with RSA", claimed: about(0.43), about: ratio(connectTime, "new-rsa-resumed", "new-rsa")},
		{says: "ALPN adds next to nothing to that time", claimed: about(1), about: ratio(connectTime, "new-ecdsa", "new-ecdsa-no-alpn")},
	},
	"pinning": {
		{
			says: "Pinning to a NUMA node halves p99 (here pinning to cores)", claimed: about(0.5), about: ratio(p99, "pinned", "free"),
			obstacle: func(h result.Host) string {
				if h.NUMANodes > 1 {
					return "this is of cores; see numa-local in the table"
				}
				return "the machine has one NUMA node"
			},
		},
	},
	"middleware": {
		{says: "Logging, JWT checks and a rate limit together add 54% to p95", claimed: about(1.54), about: ratio(p95, "chained", "none")},
	},
	"gc": {
		{
			says:     "GOGC=30 with a memory limit and pinning cuts the p99 pause from 12 ms to 3 ms",
			claimed:  about(3.0 / 12),
			about:    ratio(p99Pause, "gogc-30-gomemlimit", "default-unpinned"),
			obstacle: oneCore("unless it is free, and then it shares a second with the generator"),
		},
		{
			says:    "The same from GOGC and the limit alone, with both sides pinned",
			claimed: about(3.0 / 12),
			about:   ratio(p99Pause, "gogc-30-gomemlimit", "default"),
		},
	},
	"jitter": {
		{
			says:    "200 µs of jitter costs 18% of throughput, with 4 calls in flight",
			claimed: about(0.82),
			about:   ratio(throughput, "added-jitter-0-to-200us concurrency=4", "no-delay concurrency=4"),
		},
		{
			says:    "The same with 64",
			claimed: about(0.82),
			about:   ratio(throughput, "added-jitter-0-to-200us concurrency=64", "no-delay concurrency=64"),
		},
		{
			says:    "500 µs costs 32%, with 4 in flight",
			claimed: about(0.68),
			about:   ratio(throughput, "added-jitter-0-to-500us concurrency=4", "no-delay concurrency=4"),
		},
		{
			says:    "The same with 64",
			claimed: about(0.68),
			about:   ratio(throughput, "added-jitter-0-to-500us concurrency=64", "no-delay concurrency=64"),
		},
	},
	"forwarding": {
		{
			says:    "splice moves more bytes than a copy, at 1MB",
			claimed: about(2.7),
			about:   ratio(throughput, "splice size=1MB", "copy size=1MB"),
		},
		{
			says:    "It takes under half the CPU for the same bytes",
			claimed: atMost(0.5),
			about:   ratio(relayCPU, "splice size=1MB", "copy size=1MB"),
		},
	},
	"pgo": {
		{says: "A build with its own profile has 25% more throughput", claimed: about(1.25), about: ratio(throughput, "pgo", "plain")},
	},
	"ladder": {
		{
			says:    "Pooling and protobuf turn 1,000 requests a second into 18,000",
			claimed: about(18),
			about:   ratio(records, "protobuf", "slow"),
		},
		{says: "What profiling then shows takes them to 100,000", claimed: about(100), about: ratio(records, "pgo", "slow")},
	},
	"go-benchmarks": {
		{
			says:    "A thread takes longer to start than a goroutine",
			claimed: about(50),
			about:   ratio(timePerOp, "Start/kind=thread", "Start/kind=goroutine"),
		},
		{
			says:    "Threads take longer to switch",
			claimed: about(30),
			about:   ratio(timePerOp, "Switch/kind=kernel-thread", "Switch/kind=goroutine"),
		},
		{
			says:    "A new buffer takes longer than one from a sync.Pool, at 1KB",
			claimed: about(8),
			about:   ratio(timePerOp, smallFresh, smallPooled),
		},
		{
			says:    "A mutex has a longer p99 than a lock-free ring",
			claimed: about(7),
			about:   ratio(waitP99, "Queue/kind=mutex", "Queue/kind=ring"),
		},
		{
			says:    "A reused buffer halves the time to marshal protobuf",
			claimed: about(0.5),
			about:   ratio(timePerOp, protobufReused, protobufFresh),
		},
		{
			says:    "protobuf is 60% smaller than gob, on an open stream",
			claimed: about(0.4),
			about:   ratio(wireBytes, protobufFresh, gobFresh),
		},
		{
			says:    "The same for a lone message, in which gob describes its types",
			claimed: about(0.4),
			about:   ratio(wireBytes, protobufFresh, "GobAlone"),
		},
		{
			says:    "What five empty layers of middleware add in net/http",
			claimed: about(80e-6),
			about:   excess(timePerOp, httpLayered, httpBare),
		},
		{says: "The same in grpc-go", claimed: about(80e-6), about: excess(timePerOp, grpcLayered, grpcBare)},
	},
}
