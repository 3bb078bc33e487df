package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/catalog/recipe"
	"rpclab/internal/catalog/socket"
)

// Config is what the settings of a Go stack say. A zero value leaves things as the libraries have them.
type Config struct {
	Work    Work
	Cache   string // none, local or redis; empty if calls look nothing up
	HitRate float64
	Buffers string // pooled or fresh

	ZeroCopy bool   // whether MessagePack's strings point into the request
	Broker   string // of MQTT: mosquitto or none

	TLS        string // the certificate's kind: ecdsa or rsa
	TLSVersion string // the highest: 1.2 or 1.3
	NoALPN     bool

	Ping, IdleTimeout, SilenceTimeout, MaxAge time.Duration
	Window                                    int32 // bytes
	MaxStreams                                int
	Socket                                    socket.Options

	EmptyLayers   int
	Log           string // file or stderr
	JWT           bool
	RateLimit     int // calls a second
	Workers       int
	StreamWorkers int

	GCPercent   int   // negative for off
	MemoryLimit int64 // bytes
	MaxProcs    int

	delay time.Duration
}

// Work says what a call costs besides its codec. The zero Work costs nothing.
type Work struct {
	CPU        time.Duration
	Slots      int  // 0 for no bound
	Queue      *int // how many calls may wait for a slot; nil for no bound
	Service    ServiceTime
	Bucket     Bucket
	Dependency Dependency
}

// ServiceTime is the distribution of the time for which a call holds its slot without CPU.
type ServiceTime struct {
	P50, P95, P99 time.Duration // 0 if not stated; P50 alone is a constant
	Tail          float64       // the share of calls that take TailDelay
	TailDelay     time.Duration
}

// Bucket is a token bucket, which starts full. The zero Bucket admits every call.
type Bucket struct {
	Rate  int // tokens a second
	Burst int // how many it holds; if 0, those of 10 ms, and at least one
}

// Dependency models another service that is down: a call that needs it waits out a timeout, and fails.
type Dependency struct {
	Share   float64 // of the calls, evenly spaced, that need it
	Timeout time.Duration
	Breaker time.Duration // how long a circuit breaker stays open; 0 if there is none
}

// Configure reads a stack's settings. It refuses one that the stack does not have, a bad value, and
// values that contradict each other.
func (s Stack) Configure(given map[string]string) (*Config, error) {
	c := &Config{HitRate: 0.9}
	settings := s.settings(c)
	var names []string
	for _, setting := range settings {
		names = append(names, setting.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("%s has no setting %.60q; it has %s", s.Name, name, strings.Join(names, ", "))
		}
		err := settings[i].parse(given[name])
		if err != nil && name != SettingCall {
			err = fmt.Errorf("%s is %.60q, but %w", name, given[name], err)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, setting := range settings {
		if setting.with != "" && given[setting.Name] != "" && given[setting.with] == "" {
			return nil, fmt.Errorf("%s needs the setting %s too", setting.Name, setting.with)
		}
	}
	if err := c.check(given); err != nil {
		return nil, err
	}
	if c.delay > 0 {
		c.Work.Service.P50 = c.delay
	}
	return c, nil
}

// check refuses values that cannot all hold.
func (c *Config) check(given map[string]string) error {
	if c.GCPercent < 0 && c.MemoryLimit == 0 {
		return errors.New("gogc=off needs the setting gomemlimit too, or the heap would grow without end")
	}
	for _, name := range []string{"tls-version", "alpn"} {
		if given[name] != "" && c.TLS == "" {
			return fmt.Errorf("%s needs the setting tls too, as ecdsa or rsa", name)
		}
	}
	if given["delay"] != "" && given["p50"] != "" {
		return errors.New("delay and p50 each give the service time: keep one")
	}
	service := c.Work.Service
	var below string
	var minimum time.Duration
	for _, step := range []struct {
		name  string
		time  time.Duration
		above float64 // the share of calls that may be slower
	}{
		{"delay", c.delay, 1}, {"p50", service.P50, 0.5}, {"p95", service.P95, 0.05}, {"p99", service.P99, 0.01},
		{"tail-delay", service.TailDelay, 1},
	} {
		switch {
		case step.time == 0:
			continue
		case step.time < minimum:
			return fmt.Errorf("%s=%s is below %s=%s", step.name, given[step.name], below, given[below])
		case service.Tail > step.above && step.time < service.TailDelay:
			return fmt.Errorf("with tail=%s, %s would be tail-delay and not %s: lower tail to %g%% or leave out %[2]s",
				given["tail"], step.name, given[step.name], 100*step.above)
		}
		below = step.name
		minimum = step.time
	}
	return nil
}

func (s Stack) CheckSettings(given map[string]string) error {
	_, err := s.Configure(given)
	return err
}

// AvailableWith is [Stack.Available] for the stack with those settings.
func (s Stack) AvailableWith(given map[string]string) error {
	if given["broker"] == none {
		s.needs = nil
	}
	if err := s.BuiltFor(given).Available(); err != nil {
		return err
	}
	c := new(Config)
	for _, setting := range s.settings(c) {
		if value, ok := given[setting.Name]; ok {
			_ = setting.parse(value) // CheckSettings reports a bad one
		}
	}
	if s.hasAll(rust) && given["allocator"] != "" {
		if _, err := recipe.Allocator(given["allocator"]); err != nil {
			return err
		}
	}
	if s.hasAll(threaded) && !s.ThreadPerConnection(given) {
		if err := recipe.VirtualThreads(); err != nil {
			return err
		}
	}
	if c.Cache == "redis" || c.RateLimit > 0 {
		if err := Redis.Available(); err != nil {
			return err
		}
	}
	return c.Socket.Available()
}

// FitsCores refuses settings that the stack's runtime would ignore on that many cores.
func (s Stack) FitsCores(given map[string]string, cores int) error {
	if gc := given["gc"]; s.hasAll(dotnet) && strings.HasPrefix(gc, "server") && cores == 1 {
		return fmt.Errorf("gc=%s needs 2 cores, as .NET runs the workstation collector on one, and the server gets 1 here; "+
			"give it more with --cpus", gc)
	}
	return nil
}

// UsualSettings returns, in a new map, those that rpclab chooses for the runtime unless they are given.
func (s Stack) UsualSettings() map[string]string {
	if s.hasAll(java) {
		return map[string]string{"gc": recipe.JavaCollector}
	}
	return map[string]string{}
}

// Processes returns how many processes share the port of a stack with these valid settings.
func Processes(settings map[string]string) int {
	n, _ := strconv.Atoi(settings["processes"])
	return max(n, 1)
}
