package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rpclab/internal/servers/handler"
)

// SettingCall chooses the request. Every other setting is the server's.
const SettingCall = "call"

// Setting is something that `--set NAME=VALUE` changes in a stack.
type Setting struct {
	Name, Arg, Help string

	has func(Stack) bool
	set func(c *choices, value string) error
}

// choices is what a stack's settings say.
type choices struct {
	stack   Stack
	model   handler.Model
	delay   time.Duration
	cache   string // empty if calls look nothing up
	hitRate float64

	connections connectionChoices
	inside      inside
	sockets     sockets
}

// Settings returns every setting of any stack. A name comes again where it means something else to another.
func Settings() []Setting {
	all := sharedSettings()
	owners := map[[3]string][]string{}
	for _, s := range notInGo() {
		for _, own := range s.ownSettings() {
			key := [3]string{own.Name, own.Arg, own.Help}
			owners[key] = append(owners[key], s.Name)
			if len(owners[key]) == 1 {
				all = append(all, own)
			}
		}
	}
	for i, setting := range all {
		if names := owners[[3]string{setting.Name, setting.Arg, setting.Help}]; names != nil {
			all[i].Help = "for " + strings.Join(names, " and ") + ", " + setting.Help
		}
	}
	return all
}

func (s Stack) ownSettings() (all []Setting) {
	for _, own := range s.own {
		all = append(all, Setting{own.name, own.arg, own.help, anyStack, func(_ *choices, v string) error { return own.check(v) }})
	}
	return all
}

func sharedSettings() []Setting {
	return slices.Concat([]Setting{
		{SettingCall, "NAME", "the call to make: record, echo or, on gRPC, server-stream, client-stream or bidi-stream (record)", anyStack,
			func(c *choices, v string) error { return c.stack.checkCall(v) }},
		{"cpu", "TIME", "CPU time that each call burns", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.CPU, v, 0) }},
		{"slots", "N", "how many calls are served at once; the others wait in order of arrival (no bound)", hasHandler,
			func(c *choices, v string) error { return parseCount(&c.model.Slots, v, 1) }},
		{"queue", "N", "how many calls may wait for a slot; the others are rejected (no bound)", hasHandler,
			func(c *choices, v string) error { c.model.Queue = new(int); return parseCount(c.model.Queue, v, 0) }},
		{"delay", "TIME", "a constant service time, for which a call holds its slot without CPU", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.delay, v, 0) }},
		{"p50", "TIME", "the median of a service time that is drawn for each call", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Service.P50, v, time.Microsecond) }},
		{"p95", "TIME", "the 95th percentile of the service time", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Service.P95, v, time.Microsecond) }},
		{"p99", "TIME", "the 99th percentile of the service time", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Service.P99, v, time.Microsecond) }},
		{"tail", "PERCENT", "the share of calls, the slowest, whose service time is tail-delay", hasHandler,
			func(c *choices, v string) error { return parseShare(&c.model.Service.Tail, v) }},
		{"tail-delay", "TIME", "the service time of the calls in the tail", hasHandler,
			func(c *choices, v string) error { return parseTime(&c.model.Service.TailDelay, v, time.Microsecond) }},
		{"cache", "KIND", "look each call up in a cache, so that only a miss takes cpu and the service time: none, local or redis", hasHandler,
			(*choices).setCache},
		{"hit-rate", "PERCENT", "the share of calls that ask for a key which the cache holds (90%)", hasHandler,
			func(c *choices, v string) error { return parseShare(&c.hitRate, v) }},
	},
		connectionSettings(),
		insideSettings(),
		socketSettings(),
	)
}

func anyStack(Stack) bool     { return true }
func hasHandler(s Stack) bool { return !s.bare && !s.OtherRuntime() }

// CheckSettings refuses a setting that the stack does not have, a bad value, and values that
// contradict each other.
func (s Stack) CheckSettings(given map[string]string) error {
	_, err := s.choose(given)
	return err
}

func (s Stack) choose(given map[string]string) (*choices, error) {
	own := append(slices.DeleteFunc(sharedSettings(), func(setting Setting) bool { return !setting.has(s) }), s.ownSettings()...)
	var names []string
	for _, setting := range own {
		names = append(names, setting.Name)
	}
	c := &choices{stack: s, hitRate: defaultHitRate}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("%s has no setting %.60q; it has %s", s.Name, name, strings.Join(names, ", "))
		}
		if err := own[i].set(c, given[name]); err != nil && name == SettingCall {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%s is %.60q, but %w", name, given[name], err)
		}
	}
	for _, own := range s.own {
		if own.with != "" && given[own.name] != "" && given[own.with] == "" {
			return nil, fmt.Errorf("%s needs the setting %s too", own.name, own.with)
		}
	}
	if err := cmp.Or(c.checkModel(given), c.inside.check()); err != nil {
		return nil, err
	}
	if err := c.connections.checkTLS(given); err != nil {
		return nil, err
	}
	if c.delay > 0 {
		c.model.Service.P50 = c.delay
	}
	return c, nil
}

// checkModel refuses settings of the work model that cannot all hold.
func (c *choices) checkModel(given map[string]string) error {
	for _, pair := range [][2]string{{"queue", "slots"}, {"p95", "p50"}, {"p99", "p50"}, {"tail", "tail-delay"}, {"tail-delay", "tail"}, {"hit-rate", "cache"},
		{"bucket-size", "token-bucket"}, {"dependency-timeout", "dependency"}, {"breaker", "dependency"}} {
		if given[pair[0]] != "" && given[pair[1]] == "" {
			return fmt.Errorf("%s needs the setting %s too", pair[0], pair[1])
		}
	}
	if given["delay"] != "" && given["p50"] != "" {
		return errors.New("delay and p50 each give the service time: keep one")
	}
	service := c.model.Service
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
		below, minimum = step.name, step.time
	}
	return nil
}
