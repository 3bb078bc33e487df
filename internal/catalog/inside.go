package catalog

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"rpclab/internal/servers/handler"
)

const (
	maxEmptyLayers = 5
	maxWorkers     = 10_000
	maxProcs       = 1024
	gcOff          = -1
)

// inside is what the settings of a Go server's middleware, workers and runtime say. The zero value changes nothing.
type inside struct {
	emptyLayers   int
	log           string
	jwt           bool
	rateLimit     int // calls a second
	workers       int
	streamWorkers int

	gcPercent   int
	memoryLimit int64 // bytes
	procs       int
}

// insideSettings are those of what a Go server does once a request has reached it.
func insideSettings() []Setting {
	var (
		isGRPC     = among("grpc-protobuf", "grpc-flatbuffers")
		hasBuffers = among("grpc-protobuf", "http-json", "http2-json", "http3-json", "http-msgpack", "http2-msgpack")
		hasLayers  = among("grpc-protobuf", "grpc-flatbuffers", "http-json", "http2-json", "http-msgpack", "http2-msgpack", "gin-json", "echo-json", "http-redis")
	)
	return []Setting{
		{"middleware", "N", "empty layers that each call passes through, from 0 to 5 (0)", hasLayers,
			func(c *choices, v string) error { return parseBetween(&c.inside.emptyLayers, v, 0, maxEmptyLayers) }},
		{"log", "KIND", "where to write a line of JSON for each call: none, file (a temporary one) or stderr (none)", hasLayers,
			func(c *choices, v string) error {
				c.inside.log = v
				return oneOf(logNowhere, logToFile, logToStderr)(v)
			}},
		{settingJWT, "BOOL", "verify an ES256 token with each call; rpclab sends one (false)", hasLayers,
			func(c *choices, v string) error { c.inside.jwt = v == "true"; return oneOf("true", "false")(v) }},
		{settingRateLimit, "N", "count each call in Redis, and reject those past N in a second", hasLayers,
			func(c *choices, v string) error { return parseCount(&c.inside.rateLimit, v, 1) }},
		{"workers", "N", "hand each call to a pool of N goroutines; 0 for none (0)", hasLayers,
			func(c *choices, v string) error { return parseBetween(&c.inside.workers, v, 0, maxWorkers) }},
		{"stream-workers", "N", "goroutines that grpc-go keeps for calls; it starts others while all are busy (0)", isGRPC,
			func(c *choices, v string) error { return parseBetween(&c.inside.streamWorkers, v, 0, maxWorkers) }},
		{"gomaxprocs", "N", "how many threads run Go code at once (one for each core)", hasHandler,
			func(c *choices, v string) error { return parseBetween(&c.inside.procs, v, 1, maxProcs) }},
		{"gogc", "N", "by what percentage the heap grows between collections, or off with gomemlimit (100)", hasHandler,
			(*choices).setGCPercent},
		{"gomemlimit", "SIZE", "the memory under which Go's collector tries to stay (no limit)", hasHandler,
			(*choices).setMemoryLimit},
		{"buffers", "KIND", "the buffers of requests and responses: pooled in a sync.Pool, or fresh for each (as the library does)", hasBuffers,
			func(c *choices, v string) error {
				c.model.Buffers = &handler.Buffers{Pooled: v == "pooled"}
				return oneOf("pooled", "fresh")(v)
			}},
		{"token-bucket", "N", "admit N calls a second, and reject the others at once", hasHandler,
			func(c *choices, v string) error { return parseCount(&c.model.Bucket.Rate, v, 1) }},
		{"bucket-size", "N", "how many tokens the bucket holds (those of 10 ms)", hasHandler,
			func(c *choices, v string) error { return parseCount(&c.model.Bucket.Burst, v, 1) }},
		{"dependency", "PERCENT", "the share of calls that need a service which is down, and so fail", hasHandler,
			func(c *choices, v string) error { return parseShare(&c.model.Dependency.Share, v) }},
		{"dependency-timeout", "TIME", "how long such a call holds its slot before it fails (0)", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Dependency.Timeout, v, 0) }},
		{"breaker", "TIME", "after six failures in a row, a circuit breaker fails such calls at once for this long", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Dependency.Breaker, v, time.Millisecond) }},
	}
}

func among(names ...string) func(Stack) bool {
	return func(s Stack) bool { return slices.Contains(names, s.Name) }
}

func (c *choices) setGCPercent(text string) error {
	if text == "off" {
		c.inside.gcPercent = gcOff
	} else if err := parseCount(&c.inside.gcPercent, text, 1); err != nil {
		return fmt.Errorf("%w, or off", err)
	}
	return nil
}

func (c *choices) setMemoryLimit(text string) error {
	return parseSize(&c.inside.memoryLimit, text, 1<<20, 1<<40, "from 1MiB to 1TiB, such as 128MiB")
}

func (in inside) check() error {
	if in.gcPercent == gcOff && in.memoryLimit == 0 {
		return errors.New("gogc=off needs the setting gomemlimit too, or the heap would grow without end")
	}
	return nil
}

// tuneRuntime applies to the whole process, until restore is called.
func (in inside) tuneRuntime() (restore func()) {
	var undo []func()
	if in.memoryLimit != 0 {
		before := debug.SetMemoryLimit(in.memoryLimit)
		undo = append(undo, func() { debug.SetMemoryLimit(before) })
	}
	if in.gcPercent != 0 {
		before := debug.SetGCPercent(in.gcPercent)
		undo = append(undo, func() { debug.SetGCPercent(before) })
	}
	if in.procs != 0 {
		before := runtime.GOMAXPROCS(in.procs)
		undo = append(undo, func() { runtime.GOMAXPROCS(before) })
	}
	return func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}
}
