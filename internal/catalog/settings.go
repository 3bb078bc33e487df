package catalog

import (
	"slices"
	"strings"
	"time"
)

// SettingCall chooses the request. Every other setting is the server's.
const SettingCall = "call"

// Setting is something that `--set NAME=VALUE` changes in a stack.
type Setting struct {
	Name, Arg, Help string

	of    feature // what a stack must have for it
	parse parseFunc
	with  string // the setting, if any, without which this one has no effect
}

func setting(name, arg, help string, parse parseFunc) Setting {
	return Setting{Name: name, Arg: arg, Help: help, parse: parse}
}

func (s Setting) needs(other string) Setting {
	s.with = other
	return s
}

// section gives settings to the stacks with a feature.
func section(of feature, settings ...Setting) []Setting {
	for i := range settings {
		settings[i].of = of
	}
	return settings
}

// Settings returns every setting of any stack. A name comes again where it means something else to another.
func Settings() []Setting {
	all := Stack{}.table(new(Config))
	for i, setting := range all {
		var owners []string
		for _, s := range inOtherRuntimes {
			if setting.of != 0 && s.hasAll(setting.of) {
				owners = append(owners, s.Name)
			}
		}
		if owners != nil {
			all[i].Help = "for " + strings.Join(owners, " and ") + ", " + setting.Help
		}
	}
	return all
}

// settings returns those that the stack has, each of which reads into c.
func (s Stack) settings(c *Config) []Setting {
	return slices.DeleteFunc(s.table(c), func(setting Setting) bool { return !s.hasAll(setting.of) })
}

// table returns the settings of all stacks. Those of other runtimes are only checked: their programs get the values as they were given.
func (s Stack) table(c *Config) []Setting {
	const maxWorkers = 10_000
	minPing := time.Millisecond
	if s.hasAll(grpcGo) {
		minPing = time.Second // to which it would silently raise a shorter time
	}
	return slices.Concat(
		section(0,
			setting(SettingCall, "NAME",
				"the call to make: record, echo or, if served, server-stream, client-stream, bidi-stream or download (record)",
				s.checkCall)),
		section(handler,
			setting("cpu", "TIME", "CPU time that each call burns",
				duration(&c.Work.CPU, 0)),
			setting("slots", "N", "how many calls are served at once; the others wait in order of arrival (no bound)",
				count(&c.Work.Slots, 1, maxCount)),
			setting("queue", "N", "how many calls may wait for a slot; the others are rejected (no bound)", c.parseQueue).needs("slots"),
			setting("delay", "TIME", "a constant service time, for which a call holds its slot without CPU",
				duration(&c.delay, 0)),
			setting("p50", "TIME", "the median of a service time that is drawn for each call",
				duration(&c.Work.Service.P50, time.Microsecond)),
			setting("p95", "TIME", "the 95th percentile of the service time",
				duration(&c.Work.Service.P95, time.Microsecond)).needs("p50"),
			setting("p99", "TIME", "the 99th percentile of the service time",
				duration(&c.Work.Service.P99, time.Microsecond)).needs("p50"),
			setting("tail", "PERCENT", "the share of calls, the slowest, whose service time is tail-delay",
				share(&c.Work.Service.Tail)).needs("tail-delay"),
			setting("tail-delay", "TIME", "the service time of the calls in the tail",
				duration(&c.Work.Service.TailDelay, time.Microsecond)).needs("tail"),
			setting("cache", "KIND",
				"look each call up in a cache, so that only a miss takes cpu and the service time: none, local or redis",
				word(&c.Cache, none, "local", "redis")),
			setting("hit-rate", "PERCENT", "the share of calls that ask for a key which the cache holds (90%)",
				share(&c.HitRate)).needs("cache")),
		section(connections,
			setting("tls", "KIND", "serve over TLS, with a self-signed certificate: none, ecdsa (P-256) or rsa (2048 bits)",
				optional(&c.TLS, "ecdsa", "rsa")),
			setting("tls-version", "VERSION", "the highest version of TLS to accept: 1.2 or 1.3 (1.3)",
				word(&c.TLSVersion, "1.2", "1.3"))),
		section(http1,
			setting("alpn", "BOOL", "whether an HTTP/1.1 server names its protocol in the TLS handshake (true)",
				toggle(&c.NoALPN, "false"))),
		section(http2,
			setting("ping", "TIME", "send an HTTP/2 ping on a connection that has been silent for this long", duration(&c.Ping, minPing))),
		section(connections,
			setting("idle-timeout", "TIME", "close a connection that has carried no call for this long",
				duration(&c.IdleTimeout, time.Millisecond)),
			setting("silence-timeout", "TIME", "cut a connection that has carried no byte for this long, as a balancer would",
				duration(&c.SilenceTimeout, time.Millisecond)),
			setting("max-age", "TIME", "end a connection of this age, and let its calls finish",
				duration(&c.MaxAge, time.Millisecond))),
		section(http2,
			setting("http2-window", "SIZE",
				"a fixed receive window, for a stream and for a connection (grpc-go adapts its own; net/http has 1MiB)", window(&c.Window)),
			setting("max-streams", "N", "how many calls an HTTP/2 connection may carry at once (grpc-go has no limit; net/http has 250)",
				count(&c.MaxStreams, 1, maxCount))),
		section(middleware,
			setting("middleware", "N", "empty layers that each call passes through, from 0 to 5 (0)",
				count(&c.EmptyLayers, 0, 5)),
			setting("log", "KIND", "where to write a line of JSON for each call: none, file (a temporary one) or stderr (none)",
				optional(&c.Log, "file", "stderr")),
			setting("jwt", "BOOL", "verify an ES256 token with each call; rpclab sends one (false)",
				toggle(&c.JWT, "true")),
			setting("rate-limit", "N", "count each call in Redis, and reject those past N in a second",
				count(&c.RateLimit, 1, maxCount)),
			setting("workers", "N", "hand each call to a pool of N goroutines; 0 for none (0)",
				count(&c.Workers, 0, maxWorkers))),
		section(grpcGo,
			setting("stream-workers", "N", "goroutines that grpc-go keeps for calls; it starts others while all are busy (0)",
				count(&c.StreamWorkers, 0, maxWorkers))),
		section(handler,
			setting("gomaxprocs", "N", "how many threads run Go code at once (one for each core)",
				count(&c.MaxProcs, 1, 1024)),
			setting("gogc", "N", "by what percentage the heap grows between collections, or off with gomemlimit (100)", c.parseGCPercent),
			setting("gomemlimit", "SIZE", "the memory under which Go's collector tries to stay (no limit)",
				size(&c.MemoryLimit, 1<<20, 1<<40, "from 1MiB to 1TiB, such as 128MiB"))),
		section(buffers,
			setting("buffers", "KIND",
				"the buffers of requests and responses: pooled in a sync.Pool, or fresh for each (as the library does)",
				word(&c.Buffers, "pooled", "fresh"))),
		section(messagePack,
			setting("zero-copy", "BOOL", "decode MessagePack to strings that point into the request's bytes (false)",
				toggle(&c.ZeroCopy, "true"))),
		section(responder,
			setting("broker", "KIND", "mosquitto, or none: the MQTT responder listens itself, and rejects with QUOTA_EXCEEDED (mosquitto)",
				word(&c.Broker, "mosquitto", none))),
		section(handler,
			setting("token-bucket", "N", "admit N calls a second, and reject the others at once",
				count(&c.Work.Bucket.Rate, 1, maxCount)),
			setting("bucket-size", "N", "how many tokens the bucket holds (those of 10 ms)",
				count(&c.Work.Bucket.Burst, 1, maxCount)).needs("token-bucket"),
			setting("dependency", "PERCENT", "the share of calls that need a service which is down, and so fail",
				share(&c.Work.Dependency.Share)),
			setting("dependency-timeout", "TIME", "how long such a call holds its slot before it fails (0)",
				duration(&c.Work.Dependency.Timeout, 0)).needs("dependency"),
			setting("breaker", "TIME", "after six failures in a row, a circuit breaker fails such calls at once for this long",
				duration(&c.Work.Dependency.Breaker, time.Millisecond)).needs("dependency")),
		section(tcp,
			setting("send-buffer", "SIZE", "each connection's SO_SNDBUF, on Linux (the kernel adjusts it)",
				socketBuffer(&c.Socket.SendBuffer)),
			setting("receive-buffer", "SIZE", "each connection's SO_RCVBUF, on Linux (the kernel adjusts it)",
				socketBuffer(&c.Socket.ReceiveBuffer)),
			setting("tcp-keepalive", "TIME", "how long a connection is idle before each TCP keepalive probe, or off (15s)",
				c.parseKeepalive),
			setting("nagle", "BOOL", "hold a small write back until the last is acknowledged: true or false (false)",
				toggle(&c.Socket.Nagle, "true")),
			processesSetting(c)),
		s.dotnetSettings(),
		javaSettings(),
		rustSettings(),
		plainHTTPSettings(c),
	)
}
