package metric

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"rpclab/result"
)

// Reading is a metric's value, in its unit. If there is none, the notes say why.
type Reading struct {
	Value float64
	OK    bool
	// Few is true of a percentile that has too few samples beyond it.
	Few bool
	// Samples is how many a percentile is of, where that is known.
	Samples int64
	Notes   []string
}

type measure func(*result.Trial) Reading

// measured takes the outcome of a division by zero for no value, so that no check can pass on it.
func measured(value float64) Reading {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return Missing("there was nothing to divide by")
	}
	return Reading{Value: value, OK: true}
}

// Missing returns a reading with no value, for that reason.
func Missing(format string, args ...any) Reading { return Reading{}.Noting(format, args...) }

func (r Reading) Noting(format string, args ...any) Reading {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
	return r
}

// Read returns the value that a check judges, of one trial or of several merged. A call that was lost is a miss for
// a latency, so a percentile that falls among those has no value.
func (r Ref) Read(t *result.Trial) Reading {
	switch {
	case r.Has(OfBenchmark | unconditional), r.IsCost() && t.Cost != nil:
		return r.measure(t)
	case t.LacksDistribution() && r.IsLatency() && r.Owner == "":
		return r.stated(t)
	}
	if why := r.Unwatched(t); why != "" {
		return Missing("%s", why)
	}
	if t.Users.IsFlow(r.Owner) && r.Scope == PerCall && t.Named(r.Owner).Requests.Due() == 0 {
		return Missing("no pass ended")
	}
	t = r.narrow(t)
	if t.Requests.Due() == 0 && (t.Held == nil || !r.Has(WithoutCalls)) {
		return Missing("no call fell due")
	}
	return r.measure(t)
}

// Value is Read without the notes.
func (r Ref) Value(t *result.Trial) (float64, bool) {
	reading := r.Read(t)
	return reading.Value, reading.OK
}

// Observe returns the value that a report shows. It differs from Read in that a latency is of the calls that were
// timed, however many others were lost, and in that CPU too little for the clock to tell is absent.
func (r Ref) Observe(t *result.Trial) Reading {
	if r.observe != nil {
		return r.observe(r.narrow(t))
	}
	reading := r.Read(t)
	if r.IsMemory() && r.Has(WithoutCalls) { // even if no call fell due
		reading = r.measure(r.narrow(t))
	}
	if r.Has(OfCPU) && reading.Value == 0 {
		reading.OK = false
	}
	return reading
}

// Overall returns the value that a report shows for several rounds: that of merged, which is all of them together, if
// the metric is Pooled, and else their median. Imports with no histogram cannot be pooled.
func (r Ref) Overall(rounds []*result.Trial, merged *result.Trial) Reading {
	poolable := !r.IsLatency() || !slices.ContainsFunc(rounds, (*result.Trial).LacksDistribution)
	if r.Has(Pooled) && poolable {
		return r.Observe(merged)
	}
	values := r.Rounds(rounds)
	switch n := len(values); {
	case n == 0:
		return Reading{}
	case r.Quantile == 1:
		return measured(values[n-1])
	default:
		return measured((values[n/2] + values[(n-1)/2]) / 2)
	}
}

// Rounds returns what Observe gives for each trial that has a value, in rising order.
func (r Ref) Rounds(trials []*result.Trial) (values []float64) {
	for _, t := range trials {
		if reading := r.Observe(t); reading.OK {
			values = append(values, reading.Value)
		}
	}
	slices.Sort(values)
	return values
}

// UnitIn returns the unit that is stored with the metric's value in a trial. The rate of a flow is not one of calls.
func (r Ref) UnitIn(t *result.Trial) string {
	if r.IsRate() && t.Users.IsFlow(r.Owner) {
		return result.PassesPerS
	}
	return string(r.Unit)
}

// narrow returns the trial as if the owner were its only call, or its server.
func (r Ref) narrow(t *result.Trial) *result.Trial {
	if r.Owner == "" {
		return t
	}
	own := *t
	switch r.Scope {
	case PerCall:
		own.Metrics = t.Named(r.Owner)
		own.Calls = nil
	case PerProcess:
		own.Server = t.Process(r.Owner)
	}
	return &own
}

// stated reads a latency that an imported trial gives as it is, with no histogram behind it.
func (r Ref) stated(t *result.Trial) Reading {
	amongSuccesses := result.Rank(r.Quantile, t.Requests.Due()) <= t.Requests.OK
	if r.Has(OfDueCalls) && (r.IsMean() || amongSuccesses) {
		if reading := r.observe(t); reading.OK {
			return reading
		}
	}
	return Missing("%s did not give it", t.Tool())
}

// Unwatched says why a process that the metric is of has no values in the trial, if the trial tells.
func (r Ref) Unwatched(t *result.Trial) string {
	if len(t.Unwatched) == 0 { // as nearly always, and sorting nothing still allocates
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(t.Unwatched)) {
		isOwner := name == r.Owner || name == result.TheServer && r.Owner == ""
		if !r.Has(WithServices) && (!r.isOfProcess() || !isOwner) {
			continue
		}
		if name == result.TheServer {
			return "the server has no metrics: " + t.Unwatched[name]
		}
		return name + " has no metrics: " + t.Unwatched[name]
	}
	return ""
}

// Understated says why the metric may be too low in the trial for a check to pass on it, if it may. Reports still show it.
func (r Ref) Understated(t *result.Trial) string {
	var services []string
	switch {
	case r.Has(WithServices):
		services = append([]string{""}, slices.Sorted(maps.Keys(t.Services))...)
	case r.isOfProcess():
		services = []string{r.Owner}
	}
	for _, service := range services {
		name := cmp.Or(service, "the server")
		switch p := t.Process(service); {
		case p == nil:
		case p.OOMKills > 0:
			return name + " lost a process to an OOM kill, so it needs more than it was seen to use"
		case p.Replaced:
			return name + " was restarted, so its CPU and memory are only lower bounds"
		}
	}
	return ""
}

// LacksProcess reports whether the trial lacks the metric because a process, or its memory, could not be watched.
func (r Ref) LacksProcess(t *result.Trial) bool {
	if r.Unwatched(t) != "" {
		return true
	}
	p := t.Process(r.Owner)
	return r.isOfProcess() && (p == nil || r.IsMemory() && p.RSSPeakBytes == 0)
}
