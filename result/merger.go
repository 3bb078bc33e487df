package result

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// maxApart is how far apart two shards of one run can have begun.
const maxApart = 24 * time.Hour

// These are above what any shard measures, and low enough that sums over the shards cannot overflow.
const (
	maxCalls       = 100_000_000_000_000
	longestWindowS = 1e10
)

// Merger adds up the results of one run's shards, one at a time. Of each it keeps only a name and a ShardAudit.
//
// Counts and histograms are the same in any order. What has a bound, such as the texts of errors, goes to the
// shards that come first, so MergeShards adds them in order of index.
type Merger struct {
	// Origin is when the first shard's window opened, and what the series count from. If it is not set,
	// it is that of the first to be added, and a shard that began earlier is taken to have begun with it.
	Origin time.Time
	// Driven is true where one rpclab began all the shards, and so its user has no --start-at to mend.
	Driven     bool
	originName string // of that shard, if it is known

	first     *Result // without its trial
	firstName string
	names     map[int]string // by index
	cutShort  []int
	otherTool []int
	sum       *trialSum // nil until a shard has a trial
}

// Add adds a shard's result, and uses it up. If it is refused, the error has its name and nothing is added.
func (m *Merger) Add(name string, r *Result) error {
	if err := cmp.Or(checkShard(r), m.checkBelongs(r), m.checkBegan(r)); err != nil {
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
		t := &r.Trials[0]
		if m.Origin.IsZero() {
			m.Origin = t.StartedAt
		}
		if m.sum == nil {
			m.sum = newTrialSum(r.Shard, t, m.Origin)
		}
		m.sum.add(r, max(t.StartedAt.Sub(m.Origin), 0))
	}
	return nil
}

// checkShard refuses a result that no shard could have written.
func checkShard(r *Result) error {
	s := r.Shard
	switch {
	case s == nil && slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Merged != nil }):
		return errors.New("it is merged already; give the shards' own files")
	case s == nil:
		return errors.New("it is not the result of a shard; only those of run --shard can be merged")
	case s.Index < 0 || s.Index >= s.Count:
		return fmt.Errorf("it is damaged: it calls itself shard %d of %d", s.Index, s.Count)
	case len(r.Trials) > 1:
		return fmt.Errorf("it has %d trials, and a shard has one", len(r.Trials))
	case len(r.Trials) == 0:
		return nil
	case len(s.Whole) != len(r.Trials[0].Loads()):
		return errors.New("it is damaged: it lacks the undivided load")
	case !r.Trials[0].Series.regular():
		return errors.New("it is damaged: its series has intervals of a width or a number that rpclab does not write")
	case !r.Trials[0].withinBounds():
		return errors.New("it is damaged: it has a count or a length that no run could have")
	}
	return nil
}

func (t *Trial) withinBounds() bool {
	fits := func(n int64) bool { return n >= 0 && n <= maxCalls }
	var ended int64
	for i := range t.Series.Intervals {
		v := &t.Series.Intervals[i]
		ended += v.OK + v.Failed + v.Unsent
		if !fits(v.OK) || !fits(v.Failed) || !fits(v.Unsent) || !fits(ended) {
			return false
		}
	}
	return fits(t.Requests.Sent) && fits(t.Requests.Unsent) && max(t.DurationS, t.ElapsedS) <= longestWindowS
}

// checkBelongs refuses a shard that is not one more of the same run.
func (m *Merger) checkBelongs(r *Result) error {
	if m.first == nil || r.Shard == nil {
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
		if keys := ScenarioDifferences(m.first.Scenario, r.Scenario, "seed"); keys != nil {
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

// checkBegan refuses a shard that began far from the origin. The first to be added may be such a one too.
func (m *Merger) checkBegan(r *Result) error {
	if len(r.Trials) == 0 || m.Origin.IsZero() && m.sum == nil || r.Trials[0].StartedAt.Sub(m.Origin).Abs() <= maxApart {
		return nil
	}
	return fmt.Errorf("it is of another run than %s: they began more than a day apart", cmp.Or(m.originName, "the first shard"))
}

func when(at time.Time) string {
	if at.IsZero() {
		return "at once"
	}
	return "at " + at.UTC().Format(time.RFC3339Nano)
}

// Result returns the whole, and uses the merger up. At least one shard must have been added.
//
// It has yet to be judged: its thresholds have only their texts, and it has no explanation or cost.
// If it is not complete, its first warning says which shards are lacking.
func (m *Merger) Result() *Result {
	first := m.first
	r := &Result{
		Format: Format, Tool: first.Tool, Host: first.Host, Scenario: first.Scenario, Targets: first.Targets, Baselines: first.Baselines,
		Omitted: first.Omitted, Sweep: first.Sweep, Pricing: first.Pricing, Trials: []Trial{},
	}
	r.Command = slices.DeleteFunc(first.Command, func(word string) bool { return strings.HasPrefix(word, "--shard=") })
	for _, text := range first.Shard.Thresholds {
		r.Thresholds = append(r.Thresholds, Threshold{Threshold: text})
	}
	for _, judged := range first.Thresholds { // by a shard that is the only one
		r.Thresholds = append(r.Thresholds, Threshold{Threshold: judged.Threshold})
	}
	if lacking := m.lacking(); lacking != "" {
		r.Warnings = append(r.Warnings, Warning{Incomplete, fmt.Sprintf("Of %d shards, %s. The figures are of less than the whole load.", first.Shard.Count, lacking)})
	} else {
		r.Complete = true
	}
	slices.Sort(m.otherTool)
	if m.otherTool != nil {
		r.Warnings = append(r.Warnings, Warning{ToolsDiffer, fmt.Sprintf("Another version of rpclab measured %s than shard %d. Use one version for all.",
			NameShards(m.otherTool), first.Shard.Index)})
	}
	r.Warnings = append(r.Warnings, first.Warnings...)
	if m.sum != nil {
		t := m.sum.finish(m.Driven)
		t.Interrupted = !r.Complete // so that a part of the load is never compared as the whole
		r.Trials = append(r.Trials, *t)
	}
	return r
}

// lacking names the shards that are missing or were cut short. It is empty if none is.
func (m *Merger) lacking() string {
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
