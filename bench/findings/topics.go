package main

// topic is a section of the page, and the one result that it is drawn from.
type topic struct {
	// name is that of the result's file and, unless compare or suites is given, of a shipped study.
	name string
	// compare is the arguments of a run that only a claim needs, and question is what it asks.
	compare, question string
	suites            []suite
	tables            []table
	caveat            string // what the study's design leaves open, on any machine
	section           string // the title of a part of the result's own report, to show as well
}

const goStackMemory = "A Go stack's memory includes rpclab's own program, which is most of its idle size."

// topics are in the page's order. Each study needs one.
var topics = []topic{
	{name: "protocols", tables: showing(throughput, cpu, p99)},
	{
		name: "thrift-json", question: "Is Thrift quicker than REST when it too is JSON over HTTP?",
		compare: "http-json thrift-http-json -z 1s --warmup 300ms --latency-at 0", tables: showing(throughput, cpu),
	},
	{name: "payload-size", tables: showing(throughput, cpu)},
	{name: "frameworks", tables: showing(throughput, cpu, p99)},
	{name: "tail-latency", tables: showing(p50, p99, paused)},
	{name: "knee", tables: showing(throughput, p99), section: "Load curves"},
	{name: "overload", section: "Overload and recovery"},
	{name: "backpressure", tables: showing(messages, roundTrip, memoryGrowth)},
	{name: "cancellation", tables: showing(cpu, overrun)},
	{name: "mixed-load", tables: showing(named("short calls' p50", "short.p50"), named("short calls' p99", "short.p99"), totalCPU)},
	{name: "cache-cost", tables: showing(cost, totalCPU, p50)},
	{name: "proxies", tables: showing(throughput, totalCPU, p50)},
	{name: "scale-out", tables: showing(throughput, failures)},

	{name: "runtimes", tables: showing(throughput, cpu, peakMemory.noting(goStackMemory))},
	{name: "runtimes-http", tables: showing(throughput, cpu, peakMemory.noting(goStackMemory))},
	{
		name: "crowd", question: "With 10,000 calls in flight, is Go's throughput steadier than .NET's?",
		compare: "http-json dotnet-kestrel-json -c 10000 -z 3s --latency-at 0", tables: showing(throughput, variation),
	},
	{name: "dotnet", tables: showing(throughput, cpu, p99)},
	{
		name: "jvm-gc", tables: showing(throughput, p99, peakMemory, collections, paused.byItself()),
		caveat: "Where no collection ended in a trial, the values say little of that collector in a server that has run for long.",
	},
	{name: "allocators", tables: showing(throughput, cpu, peakMemory)},

	{name: "connections", tables: []table{
		{match: "-(kept|pool|connection)", columns: []column{throughput, cpu}},
		{lead: "A server's first call, against a later one:", match: "-(warm|cold)-", columns: []column{named("latency", "mean")}},
	}},
	{
		name: "idle-connections", tables: showing(perConnection, setupP99.byItself()), section: "A million connections",
		caveat: "Resident memory includes garbage that awaits collection, and at the smaller steps much of it is spent only once, " +
			"as on loading classes. The kernel's memory for the sockets is not in it.",
	},
	{name: "keepalive", tables: showing(reuse, p99)},
	{name: "tls", tables: []table{
		{lead: "On kept connections:", match: "^kept-", columns: []column{throughput, cpu}},
		{lead: "With a connection for each call:", match: "^new-", columns: []column{connectTime, cpu}},
		{
			lead:    "Calls on established connections, while others connect:",
			match:   "storm",
			columns: []column{named("p50", "established.p50"), named("p99", "established.p99")},
		},
	}},
	{
		name: "flow-control", tables: showing(throughput, cpu, p50),
		caveat: "Decoding takes most of a large message's time, and loopback has next to no round trip, " +
			"so a window shows less here than on a real path. Calls past a limit on streams wait in the generator: go by p50 there.",
	},
	{name: "tcp-buffers", tables: showing(throughput, cpu)},
	{name: "reuseport", tables: showing(throughput, cpu)},
	{name: "pinning", tables: showing(throughput, p50, p99)},
	{name: "middleware", tables: showing(throughput, totalCPU, p95)},
	{name: "gc", tables: showing(throughput, p99Pause, peakMemory, allocated.byItself())},
	{name: "worker-pool", tables: showing(throughput, cpu, p99)},
	{
		name: "load-shedding", tables: showing(throughput.byItself(), answeredP99, failures),
		caveat: "A trial is short. Without shedding, the calls that succeed are those that met its empty queue at the start. " +
			"With a failing dependency, calls still queued at its end lower the rate, so go by the share that failed and by latency.",
	},
	{
		name: "jitter", tables: showing(throughput, variation),
		caveat: "Against no-delay, a ratio includes the higher mean delay, " +
			"and the CPU that the relay takes from the server to hold bytes. Only those against steady-500us are of jitter alone.",
	},
	{name: "forwarding", tables: showing(throughput, relayCPU)},
	{name: "pgo", tables: showing(throughput, cpu)},
	{
		name: "ladder", tables: []table{{columns: []column{records, cpuPerRecord}, hottest: true}},
		caveat: "Syscall6 stands for all time in system calls. Redis is on loopback, " +
			"where a new connection costs less than across a network.",
	},

	{
		name: "go-benchmarks", question: "What do the things cost that are too small to see over a socket?",
		suites: []suite{
			{"bench/micro", "."},
			{"internal/servers", "Codec/size=1000$/op=encode/codec=(protobuf|gob)$|GobAlone|EmptyLayers"},
		},
		tables: []table{
			{
				lead:    "Starting one, until it has run:",
				rows:    []string{"Start/kind=goroutine", "Start/kind=thread"},
				columns: []column{timePerOp},
			},
			{
				lead: "Switching between two. Kernel threads share a core and wake each other by a futex; " +
					"locked threads go through Go's scheduler too:",
				rows:    []string{"Switch/kind=goroutine", "Switch/kind=kernel-thread", "Switch/kind=locked-thread"},
				columns: []column{timePerOp},
			},
			{
				lead:    "Holding one that waits, without the kernel's own memory for a thread:",
				rows:    []string{"Hold/kind=goroutine", "Hold/kind=thread"},
				columns: []column{heldBytes},
			},
			{
				lead:    "Returning a value, or a pointer that makes it escape:",
				rows:    []string{"Value/on=stack", "Value/on=heap"},
				columns: []column{timePerOp, bytesPerOp},
			},
			{
				lead:    "Getting a 1KB buffer, new or from a sync.Pool:",
				rows:    []string{smallFresh, smallPooled},
				columns: []column{timePerOp, bytesPerOp},
			},
			{lead: "The same with 32KB:", rows: []string{largeFresh, largePooled}, columns: []column{timePerOp, bytesPerOp}},
			{
				lead:    "Sending and receiving through one queue, with four goroutines for each core:",
				rows:    []string{"Queue/kind=mutex", "Queue/kind=channel", "Queue/kind=ring"},
				columns: []column{timePerOp, waitP99, waitP999},
			},
			{
				lead:    "Encoding a 1KB record:",
				rows:    []string{protobufFresh, protobufReused, gobFresh},
				columns: []column{timePerOp, bytesPerOp, wireBytes.byItself()},
			},
			{
				lead:    "Passing through empty middleware in net/http:",
				rows:    []string{httpBare, httpLayered},
				columns: []column{timePerOp, bytesPerOp},
			},
			{lead: "The same in grpc-go:", rows: []string{grpcBare, grpcLayered}, columns: []column{timePerOp, bytesPerOp}},
		},
	},
}

// The benchmarks that have long names.
const (
	smallFresh  = "Buffer/size=1000/from=heap"
	smallPooled = "Buffer/size=1000/from=pool"
	largeFresh  = "Buffer/size=32000/from=heap"
	largePooled = "Buffer/size=32000/from=pool"

	protobufFresh  = "Codec/size=1000/op=encode/codec=protobuf/reuse=false"
	protobufReused = "Codec/size=1000/op=encode/codec=protobuf/reuse=true"
	gobFresh       = "Codec/size=1000/op=encode/codec=gob/reuse=false"

	httpBare    = "EmptyLayers/server=http/layers=0"
	httpLayered = "EmptyLayers/server=http/layers=5"
	grpcBare    = "EmptyLayers/server=grpc/layers=0"
	grpcLayered = "EmptyLayers/server=grpc/layers=5"
)
