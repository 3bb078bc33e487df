package main

// topic is a section of the page, and the one result that it is drawn from.
type topic struct {
	// name is that of the result's file and, unless it has suites, of a shipped study.
	name     string
	suites   []suite
	question string // of the suites, as a study has its own
	answer   []sentence
	table    table
	caveat   string // what the study's design leaves open, on any machine
}

// versus sets each subject after the first against the first.
func versus(c column, all subjects) []sentence { return []sentence{comparison{c, all}} }

const (
	goStackMemory = "A Go stack's memory includes rpclab's own program."
	sharedCores   = "The proxy shares its cores with the server."
	quickCompiler = "The JVM has only its quick compiler, so it is slower than it can be."
)

var (
	rest   = subject{"REST with JSON", "http-json"}
	grpcGo = subject{"gRPC", "grpc-protobuf"}
)

// topics are in the page's order. Each study needs one.
var topics = []topic{
	{
		name:   "protocols",
		answer: versus(throughput, subjects{rest, grpcGo, {"Thrift", "thrift-binary"}, {"GraphQL", "graphql"}}),
		table:  showing(throughput, cpu),
	},
	{
		name:   "thrift-json",
		answer: versus(throughput, subjects{rest, {"Thrift", "thrift-http-json"}}),
		table:  showing(throughput),
	},
	{
		name:   "payload-size",
		answer: versus(throughput, subjects{{"gRPC at 100KB", "grpc-protobuf size=100KB"}, {"REST", "http-json size=100KB"}}),
		table:  showing(throughput),
	},
	{
		name:   "frameworks",
		answer: versus(throughput, subjects{{"net/http", "http-json"}, {"Gin", "gin-json"}, {"fasthttp", "fasthttp-json"}}),
		table:  showing(throughput),
	},
	{
		name:   "tail-latency",
		answer: versus(p99, subjects{{"a gRPC stream", "grpc-stream"}, {"FlatBuffers", "grpc-flatbuffers"}, rest}),
		table:  table{compared: []column{p99, paused}},
	},
	{
		name:   "knee",
		answer: []sentence{listing{"Calls in flight at the knee are", knee, subjects{rest, grpcGo}}},
		table:  table{lastOnly: true, compared: []column{throughput}, remarks: []remark{{"knee", of(knee)}}},
		caveat: "The knee has the most throughput per unit of median latency. " +
			"The claims' ratios place it more finely, as the highest throughput times the lowest latency.",
	},
	{
		name: "overload",
		answer: []sentence{listing{"Recovery of gRPC takes", recovery, subjects{
			{"an unbounded queue", "grpc-unbounded"}, {"a bounded one", "grpc-bounded"},
		}}},
		table: table{plain: []column{failures}, remarks: []remark{{"how it fails", failureMode}, {"recovery", of(recovery)}}},
		caveat: "Recovery time follows from the queue's length, which the study chose. " +
			"HTTP pushes back by 503, not by refusing connections. MQTT has no broker.",
	},
	{
		name: "load-shedding",
		answer: versus(goodput, subjects{
			{"no shedding, at twice capacity", "no-shedding"}, {"a bounded queue", "bounded-queue"}, {"a token bucket", "token-bucket"},
		}),
		table:  table{plain: []column{throughput, answeredP99, failures}},
		caveat: "Without shedding only the first calls meet a short queue, so a longer trial has a lower rate.",
	},
	{
		name:   "backpressure",
		answer: versus(p99, subjects{{"a sender that buffers", "buffering"}, {"one that heeds onReady", "on-ready"}}),
		table:  showing(p99, firstMessageP99, peakMemory),
		caveat: "p99 is that of a whole stream. " + quickCompiler,
	},
	{
		name:   "cancellation",
		answer: []sentence{listing{"The slot is freed after", levels(heldOn), subjects{grpcGo, {"net/http", "http-json"}}}},
		table:  table{plain: []column{heldOn}},
	},
	{
		name:   "mixed-load",
		answer: versus(shortP99, subjects{{"one server", "shared"}, {"a server of their own", "separate"}}),
		table:  showing(shortP99, totalCPU),
	},
	{
		name: "cache-cost",
		answer: versus(cost, subjects{
			{"no cache", "no-cache hit-rate=95%"}, {"a local one with 95% hits", "in-process hit-rate=95%"},
			{"Redis", "redis hit-rate=95%"},
		}),
		table: showing(cost),
	},
	{
		name: "proxies",
		answer: versus(throughput, subjects{
			{"gRPC with no proxy", "direct"}, {"nginx", "nginx"}, {"Envoy", "envoy"}, {"HAProxy", "haproxy"}, {"Traefik", "traefik"},
		}),
		table:  showing(throughput),
		caveat: sharedCores,
	},
	{
		name:   "proxies-http",
		answer: versus(throughput, subjects{{"nginx at 1KB", "nginx-1KB"}, {"Envoy", "envoy-1KB"}}),
		table:  showing(throughput),
		caveat: sharedCores,
	},
	{
		name:   "scale-out",
		answer: versus(throughput, subjects{{"one replica", "one"}, {"a set of four", "four"}}),
		table:  showing(throughput, failures),
	},

	{
		name: "runtimes",
		answer: versus(throughput, subjects{
			{"Go", "grpc-protobuf"}, {"Rust", "rust-tonic"}, {"Java", "java-grpc"}, {"grpc-dotnet", "dotnet-grpc"},
			{"Node", "node-grpc"}, {"Python", "python-grpc"},
		}),
		table:  showing(throughput, peakMemory),
		caveat: goStackMemory,
	},
	{
		name: "runtimes-http",
		answer: versus(throughput, subjects{
			{"REST in Go", "http-json"}, {"REST in .NET", "dotnet-kestrel-json"}, {"Apollo", "node-apollo"},
		}),
		table:  showing(throughput, peakMemory),
		caveat: goStackMemory,
	},
	{
		name:   "crowd",
		answer: versus(variation, subjects{{"Go", "http-json"}, {".NET", "dotnet-kestrel-json"}}),
		table:  showing(variation, throughput),
		caveat: "A server that answers in bursts varies more.",
	},
	{
		name: "dotnet",
		answer: []sentence{
			comparison{p99, subjects{{"the default mode", "gc-default"}, {"SustainedLowLatency", "gc-low-latency"}}},
			comparison{throughput, subjects{{"an async handler", "async"}, {"a blocking one", "blocking"}}},
		},
		table:  showing(p99, throughput),
		caveat: "The handlers show the first seconds of a burst: in time the thread pool grows, and blocking costs less.",
	},
	{
		name:   "jvm-gc",
		answer: versus(p99Pause, subjects{{"G1", "g1"}, {"Parallel", "parallel"}, {"ZGC", "zgc"}}),
		table:  showing(p99Pause, throughput, p99, peakMemory),
		caveat: "The heap is small and next to nothing outlives a call; the claims name no heap. " +
			"ZGC's allocation stalls show only in p99. " + quickCompiler,
	},
	{
		name:   "allocators",
		answer: versus(throughput, subjects{{"glibc", "glibc"}, {"tcmalloc", "tcmalloc"}, {"jemalloc", "jemalloc"}}),
		table:  showing(throughput, peakMemory),
	},

	{
		name: "connections",
		answer: versus(throughput, subjects{
			{"a pool of kept connections", "50-callers-pool"}, {"a connection per call", "50-callers-per-call"},
		}),
		table: showing(throughput),
	},
	{
		name:   "grpc-connections",
		answer: versus(throughput, subjects{{"one connection", "1-connection"}, {"one for each call", "100-connections"}}),
		table:  showing(throughput),
	},
	{
		name:   "first-call",
		answer: versus(latency, subjects{{"a later gRPC call", "grpc-warm"}, {"the first", "grpc-cold"}}),
		table:  showing(latency),
	},
	{
		name: "idle-connections",
		answer: versus(perConnection, subjects{
			{"Go", "go"}, {"Rust", "rust"}, {"Java with threads", "java-threads"}, {"virtual threads", "java-virtual"},
		}),
		table: showing(perConnection, reserved),
		caveat: "Memory is resident, garbage included, without the kernel's or what is spent only once. " +
			"Reserved is address space, touched or not, such as a thread's whole stack.",
	},
	{
		name:   "many-connections",
		answer: []sentence{listing{"Each further connection takes", levels(perConnection), subjects{{"Go", "go"}, {"Rust", "rust"}}}},
		table:  table{section: "A million connections"},
	},
	{
		name: "keepalive",
		answer: []sentence{listing{"Where silent connections are closed, reuse is", levels(reuse), subjects{
			{"a quiet server", "silence-timeout"}, {"one that pings", "silence-timeout-with-pings"},
		}}},
		table: table{plain: []column{reuse}},
	},
	{
		name:   "tls",
		answer: versus(throughput, subjects{{"clear text on kept connections", "no-tls-http1"}, {"TLS", "tls-http1"}}),
		table:  showing(throughput),
	},
	{
		name:   "tls-handshakes",
		answer: versus(connectTime, subjects{{"a full ECDSA handshake", "ecdsa"}, {"a resumed one", "ecdsa-resumed"}}),
		table:  showing(connectTime),
	},
	{
		name:   "tls-storm",
		answer: versus(establishedP99, subjects{{"no storm", "no-storm"}, {"a storm of full handshakes", "full-handshakes"}}),
		table:  showing(establishedP99),
	},
	{
		name:   "flow-control",
		answer: versus(throughput, subjects{{"the default window at 1MB", "1MB-window-default"}, {"one of 64KiB", "1MB-window-64KiB"}}),
		table:  showing(throughput),
		caveat: "A window matters less on loopback than on a real path.",
	},
	{
		name:   "tcp-buffers",
		answer: versus(throughput, subjects{{"the default at 10KB", "10KB-default"}, {"Nagle's algorithm", "10KB-nagle"}}),
		table:  showing(throughput),
	},
	{
		name:   "reuseport",
		answer: versus(throughput, subjects{{"one process", "kept-1-process"}, {"a set of four", "kept-4-processes"}}),
		table:  showing(throughput),
	},
	{
		name:   "pinning",
		answer: versus(p99, subjects{{"a free server", "free"}, {"a pinned one", "pinned"}}),
		table:  showing(p99, throughput),
	},
	{
		name: "middleware",
		answer: versus(throughput, subjects{
			{"bare gRPC", "none"}, {"logging", "logging"}, {"a JWT check", "jwt"}, {"a Redis rate limit", "redis-rate-limit"},
		}),
		table: showing(throughput, p95),
	},
	{
		name:   "gc",
		answer: versus(p99Pause, subjects{{"the default", "default"}, {"GOGC=30 with a memory limit", "gogc-30-gomemlimit"}}),
		table:  showing(throughput, p99Pause, peakMemory),
	},
	{
		name:   "worker-pool",
		answer: versus(throughput, subjects{{"a goroutine for each call", "goroutine-per-call"}, {"a pool of 128", "pool-128"}}),
		table:  showing(throughput),
	},
	{
		name: "jitter",
		answer: versus(throughput, subjects{
			{"a steady delay with 4 in flight", "steady concurrency=4"}, {"500 µs of jitter", "jitter-500us concurrency=4"},
		}),
		table:  showing(throughput),
		caveat: "Jitter that is added to a delay, and so raises its mean, costs more.",
	},
	{
		name:   "forwarding",
		answer: versus(relayCPU, subjects{{"a copy at 1MB", "copy size=1MB"}, {"splice", "splice size=1MB"}}),
		table:  showing(throughput),
		caveat: "The relay shares its cores with the server, so throughput understates what splice gains.",
	},
	{
		name:   "pgo",
		answer: versus(throughput, subjects{{"a plain Go build", "plain"}, {"a PGO build", "pgo"}}),
		table:  showing(throughput),
	},
	{
		name:   "ladder",
		answer: versus(records, subjects{{"the first step", "slow"}, {"the last", "pgo"}}),
		table:  table{compared: []column{records}, remarks: []remark{{"hottest function", hottestFunction}}},
		caveat: "Syscall6 is all time in system calls. Redis is on loopback, where a new connection is cheap.",
	},

	{
		name: "go-benchmarks", question: "What do the things cost that are too small to see over a socket?",
		suites: []suite{
			{"bench/micro", "."},
			{"internal/servers", "Codec/size=1000$/op=encode/codec=(protobuf|gob)$|GobAlone|EmptyLayers"},
		},
		answer: versus(timePerOp.called("start time"), subjects{
			{"a goroutine", "Start/kind=goroutine"}, {"a thread", "Start/kind=thread"},
		}),
		table: table{parts: []part{
			{"start", "^Start/", timePerOp},
			{"switch", "^Switch/", timePerOp},
			{"memory while waiting", "^Hold/", heldBytes},
			{"return a value", "^Value/", timePerOp},
			{"get 1KB", "^Buffer/size=1000/", timePerOp},
			{"queue p99", "^Queue/", waitP99},
			{"encode 1KB", "^Codec/", timePerOp},
			{"grpc-go call", "^GRPCClient/", timePerOp},
			{"net/http middleware", "^EmptyLayers/server=http/layers=[05]", timePerOp},
			{"grpc-go middleware", "^EmptyLayers/server=grpc/layers=[05]", timePerOp},
		}},
	},
}

// The benchmarks that have long names.
const (
	smallFresh  = "Buffer/size=1000/from=heap"
	smallPooled = "Buffer/size=1000/from=pool"

	protobufFresh  = "Codec/size=1000/op=encode/codec=protobuf/reuse=false"
	protobufReused = "Codec/size=1000/op=encode/codec=protobuf/reuse=true"
	gobFresh       = "Codec/size=1000/op=encode/codec=gob/reuse=false"

	httpBare    = "EmptyLayers/server=http/layers=0"
	httpLayered = "EmptyLayers/server=http/layers=5"
	grpcBare    = "EmptyLayers/server=grpc/layers=0"
	grpcLayered = "EmptyLayers/server=grpc/layers=5"
)
