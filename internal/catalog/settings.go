package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SettingCall chooses the request. Every other setting is the server's.
const SettingCall = "call"

const (
	settingTLS       = "tls"
	settingJWT       = "jwt"
	settingProcesses = "processes"
)

// Setting is something that `--set NAME=VALUE` changes in a stack.
type Setting struct {
	Name, Arg, Help string

	of    feature // what a stack must have for it
	parse parser
	with  string // the setting, if any, without which this one has no effect

	// Only those of other runtimes have these.
	usual     string                              // what rpclab chooses where no value is given
	available func(value string) error            // names what this machine lacks, and how to install it
	onCores   func(value string, cores int) error // refuses what the runtime would ignore
}

func setting(name, arg, help string, parse parser) Setting {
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
	var own []Setting
	owners := map[string][]string{} // by help
	for _, s := range inOtherRuntimes {
		for _, setting := range s.own {
			if owners[setting.Help] == nil {
				own = append(own, setting)
			}
			owners[setting.Help] = append(owners[setting.Help], s.Name)
		}
	}
	for i, setting := range own {
		own[i].Help = "for " + strings.Join(owners[setting.Help], " and ") + ", " + setting.Help
	}
	return slices.Concat(shared, own)
}

func (s Stack) settings() []Setting {
	return slices.DeleteFunc(slices.Concat(shared, s.own), func(setting Setting) bool { return !s.hasAll(setting.of) })
}

const maxWorkers = 10_000

var shared = slices.Concat(
	section(0,
		setting(SettingCall, "NAME", "the call to make: record, echo or, on gRPC, server-stream, client-stream or bidi-stream (record)",
			func(c *Config, v string) error { return c.stack.checkCall(v) })),
	section(handler,
		setting("cpu", "TIME", "CPU time that each call burns",
			func(c *Config, v string) error { return parseTime(&c.Work.CPU, v, 0) }),
		setting("slots", "N", "how many calls are served at once; the others wait in order of arrival (no bound)",
			func(c *Config, v string) error { return parseCount(&c.Work.Slots, v, 1, maxCount) }),
		setting("queue", "N", "how many calls may wait for a slot; the others are rejected (no bound)", parseQueue).needs("slots"),
		setting("delay", "TIME", "a constant service time, for which a call holds its slot without CPU",
			func(c *Config, v string) error { return parseTime(&c.delay, v, 0) }),
		setting("p50", "TIME", "the median of a service time that is drawn for each call",
			func(c *Config, v string) error { return parseTime(&c.Work.Service.P50, v, time.Microsecond) }),
		setting("p95", "TIME", "the 95th percentile of the service time",
			func(c *Config, v string) error { return parseTime(&c.Work.Service.P95, v, time.Microsecond) }).needs("p50"),
		setting("p99", "TIME", "the 99th percentile of the service time",
			func(c *Config, v string) error { return parseTime(&c.Work.Service.P99, v, time.Microsecond) }).needs("p50"),
		setting("tail", "PERCENT", "the share of calls, the slowest, whose service time is tail-delay",
			func(c *Config, v string) error { return parseShare(&c.Work.Service.Tail, v) }).needs("tail-delay"),
		setting("tail-delay", "TIME", "the service time of the calls in the tail",
			func(c *Config, v string) error { return parseTime(&c.Work.Service.TailDelay, v, time.Microsecond) }).needs("tail"),
		setting("cache", "KIND", "look each call up in a cache, so that only a miss takes cpu and the service time: none, local or redis",
			func(c *Config, v string) error { return parseWord(&c.Cache, v, none, "local", "redis") }),
		setting("hit-rate", "PERCENT", "the share of calls that ask for a key which the cache holds (90%)",
			func(c *Config, v string) error { return parseShare(&c.HitRate, v) }).needs("cache")),
	section(connections,
		setting(settingTLS, "KIND", "serve over TLS, with a self-signed certificate: none, ecdsa (P-256) or rsa (2048 bits)",
			func(c *Config, v string) error { return parseOptional(&c.TLS, v, "ecdsa", "rsa") }),
		setting("tls-version", "VERSION", "the highest version of TLS to accept: 1.2 or 1.3 (1.3)",
			func(c *Config, v string) error { return parseWord(&c.TLSVersion, v, "1.2", "1.3") })),
	section(http1,
		setting("alpn", "BOOL", "whether an HTTP/1.1 server names its protocol in the TLS handshake (true)",
			func(c *Config, v string) error { return parseSwitch(&c.NoALPN, v, "false") })),
	section(http2,
		setting("ping", "TIME", "send an HTTP/2 ping on a connection that has been silent for this long", parsePing)),
	section(connections,
		setting("idle-timeout", "TIME", "close a connection that has carried no call for this long",
			func(c *Config, v string) error { return parseTime(&c.IdleTimeout, v, time.Millisecond) }),
		setting("silence-timeout", "TIME", "cut a connection that has carried no byte for this long, as a balancer would",
			func(c *Config, v string) error { return parseTime(&c.SilenceTimeout, v, time.Millisecond) }),
		setting("max-age", "TIME", "end a connection of this age, and let its calls finish",
			func(c *Config, v string) error { return parseTime(&c.MaxAge, v, time.Millisecond) })),
	section(http2,
		setting("http2-window", "SIZE",
			"a fixed receive window, for a stream and for a connection (grpc-go adapts its own; net/http has 1MiB)", parseWindow),
		setting("max-streams", "N", "how many calls an HTTP/2 connection may carry at once (grpc-go has no limit; net/http has 250)",
			func(c *Config, v string) error { return parseCount(&c.MaxStreams, v, 1, maxCount) })),
	section(middleware,
		setting("middleware", "N", "empty layers that each call passes through, from 0 to 5 (0)",
			func(c *Config, v string) error { return parseCount(&c.EmptyLayers, v, 0, 5) }),
		setting("log", "KIND", "where to write a line of JSON for each call: none, file (a temporary one) or stderr (none)",
			func(c *Config, v string) error { return parseOptional(&c.Log, v, "file", "stderr") }),
		setting(settingJWT, "BOOL", "verify an ES256 token with each call; rpclab sends one (false)",
			func(c *Config, v string) error { return parseSwitch(&c.JWT, v, "true") }),
		setting("rate-limit", "N", "count each call in Redis, and reject those past N in a second",
			func(c *Config, v string) error { return parseCount(&c.RateLimit, v, 1, maxCount) }),
		setting("workers", "N", "hand each call to a pool of N goroutines; 0 for none (0)",
			func(c *Config, v string) error { return parseCount(&c.Workers, v, 0, maxWorkers) })),
	section(grpcGo,
		setting("stream-workers", "N", "goroutines that grpc-go keeps for calls; it starts others while all are busy (0)",
			func(c *Config, v string) error { return parseCount(&c.StreamWorkers, v, 0, maxWorkers) })),
	section(handler,
		setting("gomaxprocs", "N", "how many threads run Go code at once (one for each core)",
			func(c *Config, v string) error { return parseCount(&c.MaxProcs, v, 1, 1024) }),
		setting("gogc", "N", "by what percentage the heap grows between collections, or off with gomemlimit (100)", parseGCPercent),
		setting("gomemlimit", "SIZE", "the memory under which Go's collector tries to stay (no limit)",
			func(c *Config, v string) error {
				return parseSize(&c.MemoryLimit, v, 1<<20, 1<<40, "from 1MiB to 1TiB, such as 128MiB")
			})),
	section(buffers,
		setting("buffers", "KIND", "the buffers of requests and responses: pooled in a sync.Pool, or fresh for each (as the library does)",
			func(c *Config, v string) error { return parseWord(&c.Buffers, v, "pooled", "fresh") })),
	section(handler,
		setting("token-bucket", "N", "admit N calls a second, and reject the others at once",
			func(c *Config, v string) error { return parseCount(&c.Work.Bucket.Rate, v, 1, maxCount) }),
		setting("bucket-size", "N", "how many tokens the bucket holds (those of 10 ms)",
			func(c *Config, v string) error { return parseCount(&c.Work.Bucket.Burst, v, 1, maxCount) }).needs("token-bucket"),
		setting("dependency", "PERCENT", "the share of calls that need a service which is down, and so fail",
			func(c *Config, v string) error { return parseShare(&c.Work.Dependency.Share, v) }),
		setting("dependency-timeout", "TIME", "how long such a call holds its slot before it fails (0)",
			func(c *Config, v string) error { return parseTime(&c.Work.Dependency.Timeout, v, 0) }).needs("dependency"),
		setting("breaker", "TIME", "after six failures in a row, a circuit breaker fails such calls at once for this long",
			func(c *Config, v string) error { return parseTime(&c.Work.Dependency.Breaker, v, time.Millisecond) }).needs("dependency")),
	section(tcp,
		setting("send-buffer", "SIZE", "each connection's SO_SNDBUF, on Linux (the kernel adjusts it)",
			func(c *Config, v string) error { return parseSocketBuffer(&c.Socket.SendBuffer, v) }),
		setting("receive-buffer", "SIZE", "each connection's SO_RCVBUF, on Linux (the kernel adjusts it)",
			func(c *Config, v string) error { return parseSocketBuffer(&c.Socket.ReceiveBuffer, v) }),
		setting("tcp-keepalive", "TIME", "how long a connection is idle before each TCP keepalive probe, or off (15s)", parseKeepalive),
		setting("nagle", "BOOL", "hold a small write back until the last is acknowledged: true or false (false)",
			func(c *Config, v string) error { return parseSwitch(&c.Socket.Nagle, v, "true") }),
		setting(settingProcesses, "N", "how many processes share the port, by SO_REUSEPORT, on Linux (1)",
			func(c *Config, v string) error { return parseCount(&c.Socket.Processes, v, 1, 64) })),
)

func parseQueue(c *Config, text string) error {
	c.Work.Queue = new(int)
	return parseCount(c.Work.Queue, text, 0, maxCount)
}

func parsePing(c *Config, text string) error {
	if c.stack.hasAll(grpcGo) {
		return parseTime(&c.Ping, text, time.Second) // to which it would silently raise a shorter time
	}
	return parseTime(&c.Ping, text, time.Millisecond)
}

// parseWindow takes nothing below HTTP/2's initial window, to which a connection's cannot be lowered.
func parseWindow(c *Config, text string) error {
	return parseSize(&c.Window, text, 65535, 1<<30, "from 65535 bytes to 1GiB, such as 64KiB")
}

func parseGCPercent(c *Config, text string) error {
	if text == "off" {
		c.GCPercent = -1
	} else if err := parseCount(&c.GCPercent, text, 1, maxCount); err != nil {
		return fmt.Errorf("%w, or off", err)
	}
	return nil
}

// parseSocketBuffer takes nothing so small that Linux would silently raise it.
func parseSocketBuffer(into *int, text string) error {
	return parseSize(into, text, 4<<10, 512<<20, "from 4KiB to 512MiB, such as 64KiB")
}

func parseKeepalive(c *Config, text string) error {
	into := &c.Socket.Keepalive
	if text == "off" {
		*into = -1
	} else if parseTime(into, text, time.Second) != nil || *into%time.Second != 0 {
		return errors.New("it takes off, or whole seconds from 1s to 1h")
	}
	return nil
}
