package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/engine/pace"
	"rpclab/internal/spec"
)

// DefaultSize is that of a stack's record, in bytes.
const DefaultSize = 1000

// Limits, set above real use.
const (
	maxRate      = 10e6
	minRate      = 1e-6
	maxMultiple  = 100 // of a capacity
	maxInFlight  = 1_000_000
	maxRounds    = 10_000
	maxStages    = 1000
	maxCalls     = 1000
	maxTargets   = 100
	maxServices  = 100
	maxItems     = 1000 // of any list
	maxSecrets   = 10_000
	maxValueBulk = 256 << 10 // of any key but data
	// maxBulk bounds all targets together, each with what it inherits. A call counts as callBulk more.
	maxBulk  = 32 << 20
	callBulk = 2 << 10
)

var seed = scalar(func(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		err = fmt.Errorf("%q is not a whole number from 0 to 2^64-1", text)
	}
	return n, err
})

// listenAddress reads [HOST:]PORT. Without a host it is on loopback.
var listenAddress = scalar(func(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = "", text
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("it takes a port up to 65535, or HOST:PORT, such as 9464 or 0.0.0.0:9464")
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
})

// The values of the keys that take one of a few.
var (
	arrivals   = []string{"even", "poisson"}
	dialects   = []string{"rpclab", "ghz", "off"}
	feedOrders = []string{"sequential", "random", "once"}
	signals    = []string{"KILL", "TERM", "INT", "HUP", "STOP", "CONT"}
)

// The topics under which help lists the keys.
const (
	TopicLoad       = "Load"
	TopicRequest    = "Request"
	TopicStream     = "Streams"
	TopicCheck      = "Checks"
	TopicSchema     = "gRPC schema"
	TopicConnection = "Connections"
	TopicTLS        = "TLS"
	TopicServer     = "Server"
	TopicProbe      = "Probes"
	TopicVerdict    = "Comparisons"
	TopicCost       = "Cost"
	TopicResult     = "Result"
)

// Keys lists every key. Within a layer they are applied in this order.
var Keys []Key

// The table cannot be a plain initializer, as a sweep's key looks others up in it.
func init() { Keys = allKeys() }

func allKeys() []Key {
	return slices.Concat(
		topic(TopicLoad, GroupScope, []Key{
			{Name: "concurrency", Short: "c", Arg: "N", family: "load", set: setConcurrency, needs: needs(ownConcurrency), defines: true,
				Help: "closed loop: calls in flight (50 when no load is given)"},
			{Name: "rate", Short: "r", Arg: "N", family: "load", set: setRate, defines: true,
				Help: "open loop: calls a second, in total, or a multiple of the measured capacity such as 2x"},
			{Name: "stages", Arg: "LIST", Repeats: true, family: "load", set: setStages, defines: true, undoes: "duration",
				Help: "a changing load, such as 10s:rate=100,30s:rate=100..500"},
			{Name: "arrival", Arg: "KIND", needs: needs(openLoop, someCalls), Help: "an open loop's arrivals: even or poisson (even)",
				set: to(oneOf(arrivals...), func(o *options) *string { return &o.Arrival })},
			{Name: "max-in-flight", Arg: "N", needs: needs(openLoop, someCalls), Help: "in an open loop, due calls wait past this many (10000)",
				set: to(integer(1, maxInFlight), func(o *options) *int { return &o.MaxInFlight })},
			{Name: "think", Arg: "D", needs: needs(closedLoop), Help: "a closed loop's pause after each call, in a chain too; users begin spread over one pause",
				set: to(durationOrZero, func(o *options) *time.Duration { return &o.Think })},
			{Name: "duration", Short: "z", Arg: "D", needs: needs(roomInStages),
				Help: "when to stop (10s, unless a number of requests is given)",
				set:  to(duration, func(o *options) *time.Duration { return &o.duration })},
			{Name: "requests", Short: "n", Arg: "N", needs: needs(someCalls), defines: true, Help: "stop after this many calls",
				set: to(integer[int64](1, 1e15), func(o *options) *int64 { return &o.Requests })},
		}),
		heldKeys,
		topic(TopicLoad, TargetScope, []Key{
			{Name: "warmup", Arg: "D", set: setWarmup, needs: needs(callsToWarmUp),
				Help: "unmeasured load first, or steady: until throughput stops rising (none for run, else 1s; steady for a stack with a JIT)"},
		}),
		topic(TopicLoad, TopScope, []Key{
			{Name: "rounds", Arg: "N", Help: "trials of each target (1 for run, 6 for compare, 10 with a gate)",
				set: to(integer(1, maxRounds), func(o *options) *int { return &o.Rounds })},
			{Name: "seed", Arg: "N", Help: "the source of all randomness (drawn and recorded)",
				set: to(seed, func(o *options) *uint64 { return &o.Seed })},
			{Name: "processes", Arg: "N", Help: "divide the load among this many processes on this machine (1, or as many as the file limit calls for)",
				set: to(integer(1, MaxProcesses), func(o *options) *int { return &o.Processes })},
			{Name: "shard", Arg: "I/N", Help: "run share I, counted from 0, of a load that N processes divide",
				set: to(shard, func(o *options) *pace.Share { return &o.Shard })},
			{Name: "start-at", Arg: "TIME", Help: "begin the measured load at this time, such as 2030-01-31T14:05:00Z (at once)",
				set: to(instant, func(o *options) *time.Time { return &o.StartAt })},
		}),

		topic(TopicRequest, CallScope, []Key{
			{Name: "data", Short: "d", Arg: "TEXT", family: "data", set: setData, defines: true, store: storeMask,
				Help: "the request's body; JSON for gRPC"},
			{Name: "data-file", Short: "D", Arg: "FILE", family: "data", set: setDataFile, defines: true,
				Help: "the same from a file, or from standard input with -"},
			{Name: "binary-file", Arg: "FILE", family: "data", set: setBinaryFile, defines: true,
				Help: "a body, or an encoded gRPC message, to send unchanged"},
			{Name: "delimited", needs: needs(protobuf, binaryFile), Help: "the binary file holds several gRPC messages, each after its varint length",
				set: to(boolean, func(o *options) *bool { return &o.Delimited })},
			{Name: "header", Short: "H", Arg: "'K: V'", Repeats: true, merges: true, set: setHeader, store: storeHeaders,
				Help: "a header or gRPC metadata; it reaches reflection too"},
			{Name: "method", Short: "X", Arg: "M", needs: needs(httpRequests), defines: true, Help: "the HTTP method (GET, or POST with a body)",
				set: to(method, func(o *options) *string { return &o.Method })},
			{Name: "timeout", Short: "t", Arg: "D", Help: "a call's deadline, from its due time (10s)",
				set: to(duration, func(o *options) *time.Duration { return &o.Timeout })},
			{Name: "cancel-after", Arg: "D", needs: needs(someCalls),
				Help: "give each call up on purpose after this long, to see how soon the server stops",
				set:  to(duration, func(o *options) *time.Duration { return &o.CancelAfter })},
			{Name: "gzip", Help: "compress requests, and accept compressed responses",
				set: to(boolean, func(o *options) *bool { return &o.Gzip })},
			{Name: "follow-redirects", needs: needs(httpRequests), Help: "follow up to ten redirects; the call's latency covers them all",
				set: to(boolean, func(o *options) *bool { return &o.FollowRedirects })},
			{Name: "templates", Arg: "KIND", Help: "how {{...}} is read: rpclab, ghz or off (rpclab)",
				set: to(oneOf(dialects...), func(o *options) *string { return &o.Templates })},
			{Name: "path", FileOnly: true, store: storeURL, Help: "an HTTP path, after the URL's own, or /pkg.Service/Method",
				set: setPath},
			{Name: "weight", FileOnly: true, callOnly: true, Help: "the call's share of its group's load (1, or 0 if it follows another)",
				set: to(weight, func(o *options) *float64 { return &o.Weight })},
			{Name: "then", FileOnly: true, callOnly: true, Repeats: true, Help: "calls that follow a success of this one, in order",
				set: to(commaList(word), func(o *options) *[]string { return &o.then })},
			{Name: "save", FileOnly: true, callOnly: true, set: setSave, Help: "names for values in the response, which the calls that follow can use"},
		}),
		topic(TopicRequest, TopScope, []Key{
			{Name: "feeds", Arg: "NAME=FILE[,ORDER]", Repeats: true, merges: true, set: setFeeds, Help: "rows for templates, in sequential, random or once order"},
		}),

		topic(TopicStream, CallScope, []Key{
			{Name: "messages", Arg: "N", Help: "messages to send on a stream (its data, once), or to receive where only the server streams",
				set: to(messageCount, func(o *options) *int { return &o.Messages })},
			{Name: "message-rate", Arg: "N", Help: "messages sent a second on each stream (as fast as flow control allows)",
				set: to(rate, func(o *options) *float64 { return &o.MessageRate })},
			{Name: "hold", Arg: "D", Help: "keep each stream open this long, then end it: a success if the server is alive",
				set: to(duration, func(o *options) *time.Duration { return &o.Hold })},
			{Name: "max-unanswered", Arg: "N", needs: needs(aStream),
				Help: "on a stream that echoes, send no more while this many messages await their responses",
				set:  to(integer(0, maxInFlight), func(o *options) *int { return &o.MaxUnanswered })},
		}),

		topic(TopicCheck, CallScope, []Key{
			{Name: "expect-status", Arg: "STATUS", Repeats: true, needs: needs(someResponses), defines: true,
				Help: "the statuses that are a success, such as 404, 2xx or NOT_FOUND",
				set:  to(commaList(word), func(o *options) *[]string { return &o.ExpectStatus })},
			{Name: "expect-text", Arg: "TEXT", Repeats: true, needs: needs(someResponses), defines: true, store: storeMask, Help: "text that a response must hold",
				set: to(listOf(anyText), func(o *options) *[]string { return &o.ExpectText })},
			{Name: "expect-field", Arg: "PATH[=VALUE]", Repeats: true, set: setExpectField, needs: needs(someResponses), defines: true, store: storeNames,
				Help: "a field that a response must have"},
			{Name: "threshold", Arg: "LIMIT", Repeats: true, set: setThresholds, adds: true,
				Help: "a limit on a figure, such as 'p99<20ms'; a miss gives exit status 1; the flag adds to a file's"},
		}),

		topic(TopicSchema, GroupScope, []Key{
			{Name: "proto", Arg: "FILE", Repeats: true, family: "schema", set: setProto, needs: needs(protobuf),
				Help: "a .proto file, in place of reflection"},
			{Name: "import-path", Short: "I", Arg: "DIR", Repeats: true, needs: needs(aSchemaFile), Help: "a root for its imports",
				set: to(commaList(path), func(o *options) *[]string { return &o.ImportPaths })},
			{Name: "protoset", Arg: "FILE", Repeats: true, family: "schema", set: setProtoset, needs: needs(protobuf),
				Help: "a descriptor set, in place of reflection"},
			{Name: "reflect-header", Arg: "'K: V'", Repeats: true, needs: needs(protobuf, reflection), store: storeHeaders, Help: "a header for reflection alone",
				set: to(headers, func(o *options) *[]spec.Header { return &o.ReflectHeader })},
		}),

		protocolCallKeys, protocolGroupKeys,

		topic(TopicConnection, GroupScope, []Key{
			{Name: "url", FileOnly: true, family: "place", set: setURL, store: storeURL,
				Help: "where the server is; its scheme picks the protocol"},
			{Name: "http", Arg: "VERSION", Help: "1.1, 2 or 3; 2 on http:// is h2c (1.1)",
				set: to(httpVersion, func(o *options) *string { return &o.HTTP })},
			{Name: "connections", Arg: "N", needs: needs(replacedAtWill),
				Help: "in total (4 where calls share a connection, else one per call in flight)",
				set:  to(integer(1, maxInFlight), func(o *options) *int { return &o.Connections })},
			{Name: "address", Arg: "ADDRESS", Repeats: true, Help: "connect to HOST:PORT or unix:PATH in place of the URL's host; several share the load",
				set: to(commaList(address), func(o *options) *[]string { return &o.Addresses })},
			{Name: "authority", Arg: "HOST", needs: needs(namesHost), Help: "the Host or :authority to send (the URL's)",
				set: to(authority, func(o *options) *string { return &o.authority })},
			{Name: "resolve-every", Arg: "D", needs: needs(replacedAtWill, hostName),
				Help: "look the name up again this often, and move connections to new addresses",
				set:  to(durationOrZero, func(o *options) *time.Duration { return &o.ResolveEvery })},
			{Name: "connect-timeout", Arg: "D", Help: "how long opening a connection may take (the timeout, from 2s to 10s)",
				set: to(duration, func(o *options) *time.Duration { return &o.ConnectTimeout })},
			{Name: "max-connection-age", Arg: "D", needs: needs(replacedAtWill), Help: "replace a connection after this long",
				set: to(durationOrZero, func(o *options) *time.Duration { return &o.MaxAge })},
			{Name: "max-connection-calls", Arg: "N", needs: needs(replacedAtWill),
				Help: "replace a connection after this many calls; 1 means no reuse",
				set:  to(integer(0, math.MaxInt32), func(o *options) *int { return &o.MaxCalls })},
			{Name: "keepalive", Arg: "D", needs: needs(http2), Help: "the time between HTTP/2 pings",
				set: to(durationOrZero, func(o *options) *time.Duration { return &o.Keepalive })},
			{Name: "stream-window", Arg: "SIZE", needs: needs(http2), Help: "HTTP/2's receive window for a stream (1GiB)",
				set: to(size(1), func(o *options) *int { return &o.StreamWindow })},
			{Name: "connection-window", Arg: "SIZE", needs: needs(http2), Help: "the same for a connection (1GiB; at least 65535 bytes)",
				set: to(size(65535), func(o *options) *int { return &o.ConnectionWindow })},
		}),
		sourceKeys,

		topic(TopicTLS, GroupScope, []Key{
			{Name: "cacert", Arg: "FILE", needs: needs(someTLS, verifying), Help: "the certificates to trust (the system's)",
				set: to(path, func(o *options) *string { return &o.CACert })},
			{Name: "cert", Arg: "FILE", needs: needs(ownTLS), Help: "a client certificate, for mutual TLS",
				set: to(path, func(o *options) *string { return &o.Cert })},
			{Name: "key", Arg: "FILE", needs: needs(ownTLS), Help: "its private key",
				set: to(path, func(o *options) *string { return &o.Key })},
			{Name: "server-name", Arg: "NAME", needs: needs(ownTLS), Help: "the name to ask for and verify (the authority's)",
				set: to(word, func(o *options) *string { return &o.ServerName })},
			{Name: "skip-verify", needs: needs(someTLS), Help: "accept any certificate",
				set: to(boolean, func(o *options) *bool { return &o.SkipVerify })},
			{Name: "resume-tls", needs: needs(someTLS), Help: "let new connections resume a TLS session",
				set: to(boolean, func(o *options) *bool { return &o.ResumeTLS })},
		}),

		topic(TopicServer, TargetScope, []Key{
			{Name: "size", Arg: "SIZE", needs: needs(aStack, aRecord), Help: "the size of a stack's record (1KB)",
				set: to(size(1), func(o *options) *int { return &o.Size })},
			{Name: "set", Arg: "KEY=VALUE", Repeats: true, merges: true, set: setSettings, needs: needs(stackOrRelay),
				Help: "a setting of a stack or the relay, such as call=echo or cpu=200us; see rpclab list settings"},
			{Name: "pin", Arg: "MODE", needs: needs(aStart),
				Help: "where a server that rpclab starts runs: free, on every core; cores, on its half; or numa, on one node of that half, with its memory (cores)",
				set:  to(oneOf(pinModes...), func(o *options) *string { return &o.Pin })},
			{Name: "cpus", Arg: "LIST", needs: needs(aStart),
				Help: "pin a server that rpclab starts to these CPUs, such as 0-3,6 (half the cores)",
				set:  to(cpuList, func(o *options) *[]int { return &o.CPUs })},
			{Name: "numa-node", Arg: "N", needs: needs(aStart), Help: "pin it, and its memory, to this NUMA node",
				set: to(numaNode, func(o *options) **int { return &o.NUMANode })},
			{Name: "stack", FileOnly: true, family: "place", set: setStack, Help: "a reference server to start, in place of a URL"},
			{Name: "build", FileOnly: true, set: setBuild, store: storeProgram,
				Help: "a command to run once, before the first trial; it can name an earlier target's CPU profile"},
			{Name: "source", FileOnly: true, needs: needs(aBuild),
				Help: "run build, start and before-trial in a copy of a server's source that rpclab ships: ladder",
				set:  to(oneOf(catalog.Ladder), func(o *options) *string { return &o.Source })},
			{Name: "start", FileOnly: true, needs: needs(aURL), store: storeProgram, Help: "the command that runs the server, in the foreground, for each trial",
				set: to(command, func(o *options) *Command { return &o.Start })},
			{Name: "env", FileOnly: true, Repeats: true, merges: true, set: setEnv, needs: needs(aCommand), store: storeNames,
				Help: "environment variables for the target's commands"},
			{Name: "ready", FileOnly: true, needs: needs(aStart), store: storeReady,
				Help: "how to tell that the server is ready (its URL's port accepts a connection)",
				set:  to(ready, func(o *options) *Ready { return &o.Ready })},
			{Name: "ready-timeout", FileOnly: true, needs: needs(aStart), Help: "how long that may take (30s)",
				set: to(duration, func(o *options) *time.Duration { return &o.ReadyTimeout })},
			{Name: "before-trial", FileOnly: true, store: storeProgram, Help: "a command to run once the servers are ready, before the load",
				set: to(command, func(o *options) *Command { return &o.BeforeTrial })},
			{Name: "services", FileOnly: true, merges: true, set: setServices, store: storeServices,
				Help: "other servers, started with each target and watched"},
			{Name: "events", FileOnly: true, Repeats: true, store: storeEvents,
				Help: "commands to run, or servers to kill, at set times in a trial",
				set:  to(listOf(event), func(o *options) *[]Event { return &o.Events })},
		}),

		topic(TopicServer, TopScope, []Key{
			{Name: "require", Arg: "NAME=VALUE", Repeats: true, merges: true, set: setRequire, Help: "refuse a machine that does not meet this, such as cores=4; see rpclab doctor"},
		}),

		proxyKeys(), probeKeys(), verdictKeys(), costKeys(), kubernetesKeys,

		topic(TopicResult, TopScope, []Key{
			{Name: "output", Short: "o", Arg: "FILE", Repeats: true, Help: "save the result; the extension picks the format: .json, .html, .md, .prom, .csv, .txt or .bench for benchstat, or .xml for JUnit; - is JSON on standard output",
				set: to(listOf(resultPath), func(o *options) *[]string { return &o.Output })},
			{Name: "resume", Help: "keep the trials that the .json output already holds, and run the rest",
				set: to(boolean, func(o *options) *bool { return &o.Resume })},
			{Name: "serve-metrics", Arg: "ADDRESS", Help: "serve /metrics for Prometheus during the run; a port alone means loopback",
				set: to(listenAddress, func(o *options) *string { return &o.ServeMetrics })},
			{Name: "metrics-linger", Arg: "D", needs: needs(livePage),
				Help: "go on serving them this long after the end (until the next scrape, at most 30s)",
				set:  to(durationOrZero, func(o *options) *time.Duration { o.MetricsLinger = new(time.Duration); return o.MetricsLinger })},
			{Name: "dry-run", Help: "print the trials and how long they will take",
				set: to(boolean, func(o *options) *bool { return &o.DryRun })},
			{Name: "question", FileOnly: true, Help: "what the scenario is meant to answer",
				set: to(anyText, func(o *options) *string { return &o.Question })},
			{Name: "version", FileOnly: true, set: checkVersion, Help: "the version of the scenario format: 1"},
		}),
	)
}
