package verdict

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/result"
	"rpclab/internal/units"
)

// unevenLoss is by how much more of its calls one side may fail before that flatters its use of CPU and memory.
const unevenLoss = 0.01

// evidence is what a contest shows of one figure.
type evidence struct {
	*contest
	threshold.Figure
	stats.Ratio
	values [2][]float64 // the baseline's, and the candidate's
	// The true ratio may lie any distance below or above the interval, for a reason among the notes.
	mayBeLower, mayBeHigher bool
	notes                   []string
}

// weigh returns nil if a side never has the figure.
func (c *contest) weigh(f threshold.Figure) *evidence {
	e := &evidence{contest: c, Figure: f}
	for i, s := range []*side{&c.baseline, &c.candidate} {
		for _, t := range s.trials {
			e.values[i] = append(e.values[i], e.read(s, t))
		}
	}
	measured := len(e.values[0]) + len(e.values[1])
	if c.paired {
		for i := range e.values[0] {
			if e.values[0][i] == 0 || e.values[1][i] == 0 {
				e.values[0][i], e.values[1][i] = 0, 0
			}
		}
	}
	for i := range e.values {
		if e.values[i] = slices.DeleteFunc(e.values[i], func(v float64) bool { return v == 0 }); len(e.values[i]) == 0 {
			return nil
		}
	}
	if len(e.values[0])+len(e.values[1]) < measured {
		e.note("the rounds in which it was 0 or not measured are left out")
	}
	if e.Ratio = stats.Unpaired(e.values[0], e.values[1]); c.paired {
		e.Ratio = stats.Paired(e.values[0], e.values[1])
	}
	e.doubt()
	return e
}

func (e *evidence) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.notes, text) {
		e.notes = append(e.notes, text)
	}
}

// read returns the figure in one trial, or 0 if it has none.
func (e *evidence) read(s *side, t *result.Trial) float64 {
	a, b := e.firsts()
	switch {
	case e.Owner() != "" || a.OnlyStreams() && b.OnlyStreams():
	case t.OnlyStreams():
		t = messagesAsCalls(t)
		e.note("each message of %s and its reply count as a call", e.named(s))
	case t.Stream != nil && e.IsLatency() && !strings.Contains(e.Metric(), "_"): // a stream's length is no latency
		t = &result.Trial{Figures: *t.Unary(), Load: t.Load}
	}
	value, ok := e.Of(t)
	switch {
	case ok && e.Figure.String() == "rss" && a.Stack != "" && b.Stack != "":
		e.note("memory is the growth above idle, as the stacks share a binary")
		return max(value-float64(t.Server.RSSIdleBytes), 0)
	case ok && e.IsRate() && value == 0 && t.Requests.Due() > 0:
		// Leaving out the rounds in which nothing succeeded would hide the worst of all.
		e.note("a round in which no call of %s succeeded counts as one success", e.named(s))
		return 1 / t.DurationS
	case !ok && e.IsLatency() && t.Requests.Loss() > 0 && !strings.Contains(e.Metric(), "_"):
		e.note("where it falls among the failed calls of %s, it counts as the timeout", e.named(s))
		return 1000 * t.Load.TimeoutS
	}
	return value
}

// messagesAsCalls returns an echoing stream's trial as if each message were a call.
func messagesAsCalls(t *result.Trial) *result.Trial {
	calls := *t
	calls.Calls, calls.Figures = nil, result.Figures{RPS: t.Stream.ReceivedPerS, Histograms: result.Histograms{Latency: t.Histograms.RoundTrip}}
	if answered := t.Histograms.RoundTrip.Count(); answered > 0 {
		calls.Requests = result.Requests{Sent: t.Stream.Sent, OK: answered, Failed: t.Stream.Sent - answered}
	}
	return &calls
}

// doubt finds what, other than noise, may have bent the figure.
func (e *evidence) doubt() {
	sides := [2]*side{&e.baseline, &e.candidate}
	understated := [2]*bool{&e.mayBeLower, &e.mayBeHigher}
	for i, s := range sides {
		switch {
		case e.IsRate() && !e.paced && s.most(func(t *result.Trial) bool { return t.Warned(result.GeneratorSaturated) }):
			*understated[i] = true
			e.note("the generator was the limit for %s", e.named(s))
		case !e.IsRate() && !e.IsLatency() && s.loss() > sides[1-i].loss()+unevenLoss:
			*understated[i] = true
			e.note("%s failed %s of its calls, and so did less work", e.named(s), units.Percent(s.loss()))
		}
	}
	switch {
	case e.IsLatency() && !e.paced:
		e.note("latency is from a closed loop, so each side's is at its own throughput")
	case !e.IsRate() && !e.sameLoad() && e.baseline.Target != e.candidate.Target:
		e.note("the two had different loads")
	}
}

// bounds returns the interval, opened on each side that is in doubt. Without an interval both are.
func (e *evidence) bounds(alpha float64) (low, high float64) {
	low, high, ok := e.Interval(alpha)
	if !ok || e.mayBeLower {
		low = 0
	}
	if !ok || e.mayBeHigher {
		high = math.Inf(1)
	}
	return low, high
}

func (e *evidence) rounds() int { return min(len(e.values[0]), len(e.values[1])) }
