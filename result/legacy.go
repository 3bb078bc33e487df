package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Everything here is on its way out.

// maxApart is how far apart two shards of one run can have begun.
const maxApart = 24 * time.Hour

// merger takes the shards' results one at a time. Of each it keeps only a name and an audit.
// What has a bound goes to the shards that come first, so they are added in order of index.
type merger struct {
	// origin is when the first shard's window opened, and originName names that shard.
	origin     time.Time
	originName string
	// driven is true where one rpclab began all the shards, and so its user has no --start-at to mend.
	driven bool
	// incidental are the scenario's keys in which shards may differ.
	incidental []string

	first     *Result // without its trial
	firstName string
	names     map[int]string // by index
	cutShort  []int
	otherTool []int
	sum       *trialSum // nil until a shard has a trial
}

// noteStart comes for every shard before any is added.
func (m *merger) noteStart(name string, at time.Time) {
	if !at.IsZero() && (m.origin.IsZero() || at.Before(m.origin)) {
		m.origin = at
		m.originName = name
	}
}

// add uses a shard's result up. If it is refused, the error has its name.
func (m *merger) add(name string, r *Result) error {
	if err := m.check(r); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if m.first == nil {
		first := *r
		first.Trials = nil
		m.first = &first
		m.firstName = name
		m.names = map[int]string{}
	}
	index := r.Shard.Index
	m.names[index] = name
	if r.Tool.Version != m.first.Tool.Version {
		m.otherTool = append(m.otherTool, index)
	}
	for _, w := range r.Warnings {
		if !slices.ContainsFunc(m.first.Warnings, func(known Warning) bool { return known.Code == w.Code }) {
			m.first.Warnings = append(m.first.Warnings, w)
		}
	}
	if !r.Complete || len(r.Trials) == 0 || r.Trials[0].Interrupted {
		m.cutShort = append(m.cutShort, index)
	}
	if len(r.Trials) > 0 {
		if m.sum == nil {
			m.sum = newTrialSum(r.Shard, &r.Trials[0], m.origin)
		}
		m.sum.add(r.Shard, &r.Trials[0])
	}
	return nil
}

func (m *merger) check(r *Result) error {
	if err := r.CheckShard(); err != nil {
		return err
	}
	if err := m.checkBelongs(r); err != nil {
		return err
	}
	if len(r.Trials) > 0 && r.Trials[0].StartedAt.Sub(m.origin).Abs() > maxApart {
		return fmt.Errorf("it is of another run than %s: they began more than a day apart", m.originName)
	}
	return nil
}

// checkBelongs refuses a shard that is not one more of the same run.
func (m *merger) checkBelongs(r *Result) error {
	if m.first == nil {
		return nil
	}
	s, first := r.Shard, m.first.Shard
	other, repeated := m.names[s.Index]
	switch {
	case s.Count != first.Count:
		return fmt.Errorf("it is of another run than %s: one of %d shards, and not of %d", m.firstName, s.Count, first.Count)
	case !s.StartAt.Equal(first.StartAt):
		return fmt.Errorf("it is of another run than %s: it was to start %s, and not %s", m.firstName, when(s.StartAt), when(first.StartAt))
	case s.Fingerprint != first.Fingerprint:
		what := "in something that a result does not store, such as a body, a header, a query, a feed or a schema, or in their seeds"
		if keys := ScenarioDifferences(m.first.Scenario, r.Scenario, append(slices.Clip(m.incidental), "seed")...); keys != nil {
			what = "in " + strings.Join(keys, ", ")
		}
		return fmt.Errorf("it is of another scenario than %s: they differ %s", m.firstName, what)
	case repeated:
		return fmt.Errorf("it repeats shard %d, which is %s; give each shard once", s.Index, other)
	case len(r.Trials) == 0 || m.sum == nil:
		return nil
	case len(s.Whole) != len(m.sum.loads):
		return fmt.Errorf("it is of another scenario than %s: they differ in their groups", m.firstName)
	}
	return nil
}

func when(at time.Time) string {
	if at.IsZero() {
		return "at once"
	}
	return "at " + at.UTC().Format(time.RFC3339Nano)
}

// whole uses the merger up. At least one shard must have been added.
func (m *merger) whole() *Result {
	first := m.first
	r := &Result{
		Format: Format, Tool: first.Tool, Host: first.Host, Scenario: first.Scenario,
		Targets: first.Targets, Baselines: first.Baselines, Omitted: first.Omitted, Sweep: first.Sweep, Pricing: first.Pricing, Trials: []Trial{},
	}
	r.Command = slices.DeleteFunc(first.Command, func(word string) bool { return strings.HasPrefix(word, "--shard=") })
	for _, text := range first.Shard.Thresholds {
		r.Thresholds = append(r.Thresholds, Threshold{Threshold: text})
	}
	for _, judged := range first.Thresholds { // by a shard that is the only one
		r.Thresholds = append(r.Thresholds, Threshold{Threshold: judged.Threshold})
	}
	if lacking := m.lacking(); lacking != "" {
		message := fmt.Sprintf("Of %d shards, %s. The metrics are of less than the whole load.", first.Shard.Count, lacking)
		r.Warnings = append(r.Warnings, Warning{Code: Incomplete, Message: message})
	} else {
		r.Complete = true
	}
	slices.Sort(m.otherTool)
	if m.otherTool != nil {
		message := fmt.Sprintf("Another version of rpclab measured %s than shard %d. Use one version for all.",
			nameShards(m.otherTool), first.Shard.Index)
		r.Warnings = append(r.Warnings, Warning{Code: ToolsDiffer, Message: message})
	}
	r.Warnings = append(r.Warnings, first.Warnings...)
	if m.sum != nil {
		t := m.sum.finish(m.driven)
		t.Interrupted = !r.Complete // so that a part of the load is never compared as the whole
		r.Trials = append(r.Trials, *t)
	}
	return r
}

// lacking names the shards that are missing or were cut short. It is empty if none is.
func (m *merger) lacking() string {
	var missing []shardRun
	next := 0
	for _, index := range append(slices.Sorted(maps.Keys(m.names)), m.first.Shard.Count) {
		if index > next {
			missing = append(missing, shardRun{next, index - 1})
		}
		next = index + 1
	}
	var clauses []string
	if missing != nil {
		clauses = append(clauses, "there is no result of "+nameRuns(missing))
	}
	slices.Sort(m.cutShort)
	for i, index := range m.cutShort {
		if i == maxNamed {
			clauses = append(clauses, fmt.Sprintf("%d more did not run to their end", len(m.cutShort)-i))
			break
		}
		clauses = append(clauses, fmt.Sprintf("shard %d (%s) was cut short", index, m.names[index]))
	}
	return strings.Join(clauses, "; ")
}

// minShared is the share of the whole's window that should be left when the last shard begins.
const minShared = 0.9

// trialSum adds to a sum of the shards' trials what describes the whole, and what summing would hide.
type trialSum struct {
	sum    Sum
	first  Trial  // for what describes it
	loads  []Load // by group, undivided
	merged Merged
	// warnings are by code, in the order met. Each has the messages of one shard.
	warnings []shardWarnings
}

type shardWarnings struct {
	code     Code
	from     int
	messages []string
}

func newTrialSum(shard *Shard, t *Trial, origin time.Time) *trialSum {
	return &trialSum{
		sum:    Sum{Arrangement: Concurrent, Origin: origin},
		first:  *t,
		loads:  shard.Whole,
		merged: Merged{Count: shard.Count},
	}
}

func (s *trialSum) add(shard *Shard, t *Trial) {
	markUnpaired(&t.Metrics)
	for _, call := range t.Calls {
		markUnpaired(&call)
	}
	s.sum.AddShard(t, shard)
	s.merged.Shards = append(s.merged.Shards, auditOf(shard, t, max(t.StartedAt.Sub(s.sum.Origin), 0)))
	for _, w := range t.Warnings {
		switch i := slices.IndexFunc(s.warnings, func(known shardWarnings) bool { return known.code == w.Code }); {
		case i < 0:
			s.warnings = append(s.warnings, shardWarnings{w.Code, shard.Index, []string{w.Message}})
		case s.warnings[i].from == shard.Index:
			s.warnings[i].messages = append(s.warnings[i].messages, w.Message)
		}
	}
}

// auditOf shares no memory with the trial, which it outlives.
func auditOf(shard *Shard, t *Trial, start time.Duration) ShardAudit {
	a := ShardAudit{
		Index: shard.Index, StartS: start.Seconds(), StartSkewMS: shard.StartSkewMS, DurationS: t.DurationS, Interrupted: t.Interrupted,
		Requests: t.Requests, CPUS: t.Generator.CPUS, Busy: t.Generator.Busy, RSSPeakBytes: shard.RSSPeakBytes,
	}
	if t.Latency != nil {
		a.LatencyP99MS = new(t.Latency.P99)
	}
	if late := t.Generator.Lateness; late != nil {
		a.LatenessP99MS = new(late.P99)
		a.LatenessMaxMS = new(late.Max)
	}
	for _, w := range t.Warnings {
		if !slices.Contains(a.Warnings, w.Code) {
			a.Warnings = append(a.Warnings, w.Code)
		}
	}
	return a
}

// markUnpaired is for a result that was stored without that key. It has responses, and no round trip.
func markUnpaired(m *Metrics) {
	if m.Stream != nil && m.Stream.Received > 0 && m.Histograms.RoundTrip.IsZero() {
		m.Stream.Unpaired = true
	}
}

func (s *trialSum) finish(driven bool) *Trial {
	all, first := s.sum.Trial(), &s.first
	all.Target = first.Target
	all.URL = first.URL
	all.Protocol = first.Protocol
	all.Stack = first.Stack
	all.StackRuntime = first.StackRuntime
	all.StackCaveat = first.StackCaveat
	all.Settings = first.Settings
	all.Role = first.Role
	all.Round = first.Round
	all.Load = s.loads[0]
	all.Groups = first.Groups
	for i := range all.Groups {
		all.Groups[i].Load = s.loads[i]
	}
	if s.merged.Count == 1 { // one of several may not watch a server, or do anything to it
		all.Server = first.Server
		all.Services = first.Services
		all.Insights = first.Insights
		all.Profiled = first.Profiled
		all.Events = first.Events
		all.Proxy = first.Proxy
		all.Unwatched = first.Unwatched
	}
	slices.SortFunc(s.merged.Shards, func(a, b ShardAudit) int { return cmp.Compare(a.Index, b.Index) })
	all.Merged = &s.merged
	all.Warnings = append(s.attributed(), s.apart(all.DurationS, driven)...)
	all.Summarize()
	return all
}

// attributed returns the shards' warnings, each with the shards that had one of its code.
func (s *trialSum) attributed() (warnings []Warning) {
	for _, w := range s.warnings {
		var warned []int
		for _, shard := range s.merged.Shards {
			if slices.Contains(shard.Warnings, w.code) {
				warned = append(warned, shard.Index)
			}
		}
		who := nameShards(warned)
		if len(warned) > 1 {
			who += ", as told by shard " + strconv.Itoa(w.from)
		}
		for _, message := range w.messages {
			warnings = append(warnings, Warning{Code: w.code, Message: "In " + who + ": " + message})
		}
	}
	return warnings
}

// apart warns if the shards overlapped too little.
func (s *trialSum) apart(windowS float64, driven bool) []Warning {
	last := slices.MaxFunc(s.merged.Shards, func(a, b ShardAudit) int { return cmp.Compare(a.StartS, b.StartS) })
	if last.StartS <= (1-minShared)*windowS {
		return nil
	}
	remedy := "Give all one --start-at that leaves them time to connect, and keep their clocks in step."
	if driven {
		remedy = "Run for longer."
	}
	message := fmt.Sprintf("The shards began up to %v apart, so for a part of the window the server had less than the whole load. %s",
		OfSeconds(last.StartS).Round(10*time.Microsecond), remedy)
	return []Warning{{Code: ShardsApart, Message: message}}
}

// maxNamed is how many runs of shards a sentence lists.
const maxNamed = 8

// shardRun is the shards from one index to another.
type shardRun struct{ first, last int }

// nameShards returns "shard 2" or "shards 0 to 3, 7", for indexes in rising order.
func nameShards(indexes []int) string {
	var runs []shardRun
	for _, i := range indexes {
		if last := len(runs) - 1; last >= 0 && runs[last].last == i-1 {
			runs[last].last = i
		} else {
			runs = append(runs, shardRun{i, i})
		}
	}
	return nameRuns(runs)
}

func nameRuns(runs []shardRun) string {
	if len(runs) == 1 && runs[0].first == runs[0].last {
		return fmt.Sprint("shard ", runs[0].first)
	}
	var words []string
	unnamed := 0
	for i, run := range runs {
		switch {
		case i >= maxNamed:
			unnamed += run.last - run.first + 1
		case run.first == run.last:
			words = append(words, fmt.Sprint(run.first))
		case run.first+1 == run.last:
			words = append(words, fmt.Sprint(run.first, ", ", run.last))
		default:
			words = append(words, fmt.Sprint(run.first, " to ", run.last))
		}
	}
	text := "shards " + strings.Join(words, ", ")
	if unnamed > 0 {
		text += fmt.Sprintf(" and %d more", unnamed)
	}
	return text
}

type Merger struct {
	Origin time.Time
	Driven bool
	m      merger
}

func (m *Merger) Add(name string, r *Result) error {
	m.m.origin, m.m.driven = m.Origin, m.Driven
	return m.m.add(name, r)
}
func (m *Merger) Result() *Result { return m.m.whole() }
func (h *Held) Add(other *Held)   { h.add(other, Concurrent) }
