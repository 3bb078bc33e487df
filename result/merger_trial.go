package result

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// OtherErrors counts the failures whose texts are past a bound.
const OtherErrors = "(other errors)"

// Bounds on what a merged trial keeps, so that it does not grow with its shards.
const (
	maxMergedTexts   = 128 // of errors, and of Server-Timing's names
	maxMergedSamples = 5
	maxMergedStalls  = 64
)

// minShared is the share of the whole's window that should be left when the last shard begins.
const minShared = 0.9

// trialSum adds up the trials of shards, which ran side by side.
type trialSum struct {
	all     Trial
	loads   []Load // by group
	figures figuresSum
	calls   map[string]*callSum
	stages  []*stageSum
	network networkSum
	reuse   weighted
	// lastStartS is when the last window opened.
	lastStartS float64
	// warnings are by code, in the order met. Each has the messages of one shard.
	warnings []shardWarnings
}

type shardWarnings struct {
	code     Code
	from     int
	messages []string
}

func newTrialSum(shard *Shard, t *Trial, origin time.Time) *trialSum {
	return &trialSum{loads: shard.Whole, calls: map[string]*callSum{}, all: Trial{
		Target: t.Target, URL: t.URL, Protocol: t.Protocol, Stack: t.Stack, StackRuntime: t.StackRuntime, StackCaveat: t.StackCaveat,
		Settings: t.Settings, Groups: t.Groups, Role: t.Role, Round: t.Round, StartedAt: origin,
		Merged: &Merged{Count: shard.Count}, Errors: map[string]int64{}, Addresses: map[string]Address{},
	}}
}

// add adds the trial of a shard that began so long after the first.
func (s *trialSum) add(r *Result, start time.Duration) {
	all := &s.all
	t := &r.Trials[0]
	startS := start.Seconds()
	all.Merged.Shards = append(all.Merged.Shards, auditOf(r.Shard, t, startS))
	all.DurationS = max(all.DurationS, startS+t.DurationS)
	all.ElapsedS = max(all.ElapsedS, startS+t.ElapsedS)
	s.lastStartS = max(s.lastStartS, startS)
	s.figures.add(&t.Metrics, t.DurationS)
	s.addCalls(t, r.Shard.WindowsS, startS)
	s.addStages(t.Stages)
	all.Series.addShifted(&t.Series, start)
	s.addWarmup(t)
	s.addFailures(t)
	s.addTraffic(t)
	s.network.add(t, start)
	s.addGenerator(t, startS)
	s.addWarnings(r.Shard.Index, t.Warnings)
	if r.Shard.Count == 1 { // one of several may not watch a server, or do anything to it
		all.Server = t.Server
		all.Services = t.Services
		all.Insights = t.Insights
		all.Profiled = t.Profiled
		all.Events = t.Events
		all.Proxy = t.Proxy
		all.Unwatched = t.Unwatched
	}
}

func (s *trialSum) addWarmup(t *Trial) {
	s.all.WarmupRequests += t.WarmupRequests
	if t.Warmup == nil {
		return
	}
	w := cmp.Or(s.all.Warmup, &Warmup{Steady: true})
	s.all.Warmup, w.DurationS, w.Steady = w, max(w.DurationS, t.Warmup.DurationS), w.Steady && t.Warmup.Steady
	w.RPS = append(w.RPS, make([]float64, max(len(t.Warmup.RPS)-len(w.RPS), 0))...)
	for i, rps := range t.Warmup.RPS {
		w.RPS[i] += rps
	}
}

func (s *trialSum) addFailures(t *Trial) {
	all := &s.all
	addBounded(all.Errors, t.Errors, OtherErrors)
	for _, sample := range t.Samples {
		if len(all.Samples) < maxMergedSamples && !slices.ContainsFunc(all.Samples, func(known Sample) bool { return known.Error == sample.Error }) {
			all.Samples = append(all.Samples, sample)
		}
	}
}

func (s *trialSum) addTraffic(t *Trial) {
	all, more := &s.all, &t.Connections
	c := &all.Connections
	c.Opened += more.Opened
	c.Failed += more.Failed
	c.Resumed += more.Resumed
	c.BlockedS += more.BlockedS
	if c.StreamLimit == 0 || more.StreamLimit > 0 && more.StreamLimit < c.StreamLimit {
		c.StreamLimit = more.StreamLimit
	}
	var carried int64
	for name, address := range t.Addresses {
		known := all.Addresses[name]
		all.Addresses[name] = Address{known.Connections + address.Connections, known.Requests + address.Requests}
		carried += address.Requests
	}
	s.reuse.add(more.Reuse, carried)
	all.Bytes.Sent += t.Bytes.Sent
	all.Bytes.Received += t.Bytes.Received
	if t.Held != nil {
		all.Held = cmp.Or(all.Held, &Held{})
		all.Held.Add(t.Held)
	}
	if t.Timing != nil {
		all.Timing = cmp.Or(all.Timing, &Timing{PartsS: map[string]float64{}})
		all.Timing.Calls += t.Timing.Calls
		all.Timing.LatencyS += t.Timing.LatencyS
		all.Timing.ServiceS += t.Timing.ServiceS
		addBounded(all.Timing.PartsS, t.Timing.PartsS, "(other)")
	}
}

func (s *trialSum) addGenerator(t *Trial, startS float64) {
	g, more := &s.all.Generator, &t.Generator
	g.CPUS += more.CPUS
	g.Workers += more.Workers
	g.Busy = max(g.Busy, more.Busy)
	g.PausedS = max(g.PausedS, more.PausedS)
	g.LatenessTimes.Merge(&more.LatenessTimes)
	g.Waited += more.Waited
	g.WaitS += more.WaitS
	for _, stall := range more.Stalls {
		stall.AtS += startS
		g.Stalls = append(g.Stalls, stall)
	}
	slices.SortFunc(g.Stalls, func(a, b Span) int { return cmp.Or(cmp.Compare(b.DurationS, a.DurationS), cmp.Compare(a.AtS, b.AtS)) })
	g.Stalls = g.Stalls[:min(len(g.Stalls), maxMergedStalls)]
	if t.Steal != nil && (s.all.Steal == nil || *t.Steal > *s.all.Steal) {
		s.all.Steal = new(*t.Steal)
	}
}

func (s *trialSum) addWarnings(index int, warnings []Warning) {
	for _, w := range warnings {
		switch i := slices.IndexFunc(s.warnings, func(known shardWarnings) bool { return known.code == w.Code }); {
		case i < 0:
			s.warnings = append(s.warnings, shardWarnings{w.Code, index, []string{w.Message}})
		case s.warnings[i].from == index:
			s.warnings[i].messages = append(s.warnings[i].messages, w.Message)
		}
	}
}

// finish returns the whole. Its window runs from the first shard's opening to the last one's end, so that
// its rates are what the server got, however little the shards overlapped.
func (s *trialSum) finish(driven bool) *Trial {
	all := &s.all
	slices.SortFunc(all.Merged.Shards, func(a, b ShardAudit) int { return cmp.Compare(a.Index, b.Index) })
	all.Load = s.loads[0]
	for i := range all.Groups {
		all.Groups[i].Load = s.loads[i]
	}
	all.Metrics = s.figures.total(all.DurationS)
	if len(s.calls) > 0 {
		all.Calls = map[string]Metrics{}
	}
	for name, call := range s.calls {
		all.Calls[name] = call.figures.total(call.windowS)
	}
	for _, stage := range s.stages {
		all.Stages = append(all.Stages, stage.total())
	}
	all.Connections.Reuse, all.Network = s.reuse.mean(), s.network.total()
	all.Generator.Lateness = all.Generator.LatenessTimes.Summary()
	slices.SortStableFunc(all.Generator.Stalls, func(a, b Span) int { return cmp.Compare(a.AtS, b.AtS) })
	if all.Held != nil {
		all.Held.Summarize()
	}
	s.finishWarnings(driven)
	return all
}

func (s *trialSum) warn(code Code, format string, args ...any) {
	s.all.Warnings = append(s.all.Warnings, Warning{code, fmt.Sprintf(format, args...)})
}

func (s *trialSum) finishWarnings(driven bool) {
	for _, w := range s.warnings {
		var warned []int
		for _, shard := range s.all.Merged.Shards {
			if slices.Contains(shard.Warnings, w.code) {
				warned = append(warned, shard.Index)
			}
		}
		who := NameShards(warned)
		if len(warned) > 1 {
			who += ", as told by shard " + strconv.Itoa(w.from)
		}
		for _, message := range w.messages {
			s.warn(w.code, "In %s: %s", who, message)
		}
	}
	if s.lastStartS > (1-minShared)*s.all.DurationS {
		remedy := "Give all one --start-at that leaves them time to connect, and keep their clocks in step."
		if driven {
			remedy = "Run for longer."
		}
		s.warn(ShardsApart, "The shards began up to %v apart, so for a part of the window the server had less than the whole load. %s",
			OfSeconds(s.lastStartS).Round(10*time.Microsecond), remedy)
	}
}
