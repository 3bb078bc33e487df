package threshold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"rpclab/internal/base/spell"
	"rpclab/result"
)

// Figure is a metric of a target, or of one of its calls or services.
type Figure struct {
	name, key string // the name is empty for the whole target
	metric    metric
	derive    func(*result.Trial) (float64, bool) // in place of the metric's measure
}

// ParseFigure reads [NAME.]METRIC.
func ParseFigure(text string) (f Figure, err error) {
	f.name, f.key = cutName(text)
	if strings.ContainsFunc(f.name, unicode.IsControl) {
		return f, errors.New("the name has a line break or another control character")
	}
	f.metric, err = metricNamed(f.key)
	return f, err
}

// Derived returns a figure that is no metric, for a comparison to weigh. Less of it is better, unless it is a rate.
func Derived(key, unit string, of func(*result.Trial) (float64, bool)) Figure {
	f := Figure{key: key, metric: metric{scope: perTarget, unit: unit}, derive: of}
	if f.IsRate() {
		f.metric.traits = higherIsBetter
	}
	return f
}

// cutName parts NAME.METRIC at the last dot that is not a percentile's decimal point.
func cutName(text string) (name, key string) {
	dot := strings.LastIndexByte(text, '.')
	if dot >= 0 && strings.Trim(text[dot+1:], "0123456789 \t") == "" {
		dot = strings.LastIndexByte(text[:dot], '.')
	}
	return strings.TrimSpace(text[:max(dot, 0)]), strings.ToLower(strings.Join(strings.Fields(text[dot+1:]), ""))
}

func (f Figure) String() string {
	if f.name == "" {
		return f.key
	}
	return f.name + "." + f.key
}

// Owner returns the name of the call or service, and Metric what follows it.
func (f Figure) Owner() string  { return f.name }
func (f Figure) Metric() string { return f.key }

// Unit is one of those of result.Threshold.
func (f Figure) Unit() string { return f.metric.unit }

// IsLatency reports whether it is a time that a caller waits.
func (f Figure) IsLatency() bool { return f.metric.unit == milliseconds && f.metric.scope == perCall }

// IsOfOneCall reports whether its name is a call's, and not a service's.
func (f Figure) IsOfOneCall() bool { return f.name != "" && f.metric.scope == perCall }

// IsOfSuccesses reports whether it is a latency that leaves out the calls that were lost.
func (f Figure) IsOfSuccesses() bool { return f.metric.has(ofSuccesses) }

// IsOfDueCalls reports whether it is a latency of all due calls, to which one that was lost is a miss.
func (f Figure) IsOfDueCalls() bool { return f.metric.has(ranksCalls | isMean) }

// IsMean reports whether it is their mean.
func (f Figure) IsMean() bool { return f.metric.has(isMean) }

// IsOfCPU reports whether it is CPU that a server or a service used.
func (f Figure) IsOfCPU() bool { return f.metric.has(ofCPU) }

// IsPerSuccess reports whether it is what a process used, over the calls that succeeded.
func (f Figure) IsPerSuccess() bool { return f.metric.has(perSuccess) }

// IsMemory reports whether it is the memory of a server or of its services.
func (f Figure) IsMemory() bool { return f.isOfProcess() && f.metric.unit == bytes }

// IsServerMemory reports whether it is the peak memory of the server alone.
func (f Figure) IsServerMemory() bool {
	return f.IsMemory() && f.name == "" && f.metric.scope == perProcess
}

// CountsErrors reports whether it is the calls that failed or went unsent.
func (f Figure) CountsErrors() bool { return f.metric.has(countsLostCalls) }

// IsRate reports whether it is a number a second.
func (f Figure) IsRate() bool { return f.metric.unit == perSecond }

// MoreIsBetter reports which way is an improvement.
func (f Figure) MoreIsBetter() bool { return f.metric.has(higherIsBetter) }

// Of returns the figure in one trial, or false if it has none.
func (f Figure) Of(t *result.Trial) (float64, bool) {
	if f.derive != nil {
		return f.derive(t)
	}
	if r := f.read(new(*t)); r.value != nil {
		return *r.value, true
	}
	return 0, false
}

// Subject is what a target will have figures for.
type Subject struct {
	Calls    []string // "" stands for a call with no name
	Services []string
	Watched  bool // its server's CPU and memory
	Cancels  bool // its calls are given up on purpose
	// Holds is true if it holds its connections, and Idle if it makes no call on them.
	Holds, Idle bool
}

// Check refuses a figure that the subject could never have.
func (f Figure) Check(s Subject) error {
	switch scope, unfit := f.metric.scope, f.checkHeld(s); {
	case f.IsPerOp():
		return errors.New("only a Go benchmark has this figure; gate it in rpclab diff of two outputs of go test -bench")
	case unfit != nil:
		return unfit
	case s.Cancels && !f.IsOfHeld() && (f.IsLatency() || f.IsRate()):
		return errors.New("with cancel-after, calls end when rpclab says, so their rate and latency are not the server's")
	case f.name == "" && f.isOfProcess() && !s.Watched:
		return errors.New("the server is not watched; give its process id with --pid, or let rpclab start it")
	case f.name == "", scope == perCall && slices.Contains(s.Calls, f.name), scope == perProcess && slices.Contains(s.Services, f.name):
		return nil
	case scope == perTarget, scope == perProcess && slices.Contains(s.Calls, f.name):
		return fmt.Errorf("this figure is not kept for each call; put it on the target, without %q", f.name+".")
	case scope == perProcess:
		return unknown("service", f.name, s.Services)
	case slices.Contains(s.Services, f.name):
		return fmt.Errorf("%q is a service, which has only cpu, cpu_per_request and rss", f.name)
	}
	return unknown("call", f.name, s.Calls)
}

func unknown(kind, name string, known []string) error {
	known = slices.DeleteFunc(slices.Clone(known), func(name string) bool { return name == "" })
	if len(known) == 0 {
		return fmt.Errorf("there is no %s named %q, nor any other named %[1]s; leave out %[3]q", kind, name, name+".")
	}
	return fmt.Errorf("there is no %s named %q%s", kind, name, spell.Hint(name, known))
}

// isOfProcess reports whether it takes a process that is watched.
func (f Figure) isOfProcess() bool { return f.metric.scope == perProcess || f.metric.has(needsServer) }

// Unwatched says why a process that the figure is of has no figures in the trial, if the trial tells.
func (f Figure) Unwatched(t *result.Trial) string {
	for _, name := range slices.Sorted(maps.Keys(t.Unwatched)) {
		if f.metric.has(withServices) || f.isOfProcess() && name == cmp.Or(f.name, result.TheServer) {
			if name == result.TheServer {
				return "the server has no figures: " + t.Unwatched[name]
			}
			return name + " has no figures: " + t.Unwatched[name]
		}
	}
	return ""
}

// LacksProcess reports whether the trial lacks the figure because a process, or its memory, could not be watched.
func (f Figure) LacksProcess(t *result.Trial) bool {
	if f.Unwatched(t) != "" {
		return true
	}
	p := t.Process(f.name)
	return f.isOfProcess() && (p == nil || f.IsMemory() && p.RSSPeakBytes == 0)
}

// read narrows all to the figure's call or service, and measures it.
func (f Figure) read(all *result.Trial) reading {
	if r, is := f.stated(all); is {
		return r
	}
	if why := f.Unwatched(all); why != "" {
		return missing("%s", why)
	}
	if f.IsOfOneCall() {
		all.Metrics, all.Calls = all.Calls[f.name], nil
	}
	if all.Requests.Due() == 0 && (all.Held == nil || f.needsCalls()) {
		return missing("no call fell due")
	}
	if f.metric.scope == perProcess {
		all.Server = all.Process(f.name)
	}
	if f.metric.unit == count {
		return f.metric.asCount(all)
	}
	return f.metric.measure(all)
}
