package digest

import (
	"cmp"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// HighestSpikes returns a trial's recorded spikes, the highest first.
func HighestSpikes(t *result.Trial) []result.Spike {
	all := result.OrZero(t.Explanation).Spikes
	return slices.SortedStableFunc(slices.Values(all), func(a, b result.Spike) int { return cmp.Compare(b.PeakMS, a.PeakMS) })
}

// SpikeText gives a spike's height, and what coincided with it.
func SpikeText(s result.Spike) string {
	evidence := strings.Join(Map(s.Causes, func(c result.Cause) string { return c.Evidence }), "; ")
	return units.Milliseconds(s.PeakMS) + ": " + cmp.Or(evidence, noKnownCause)
}

const noKnownCause = "no cause was seen"

func spikes(t *result.Trial, e result.Explanation) Fact {
	shown := first(HighestSpikes(t), maxListed)
	if len(shown) == 0 {
		return Fact{}
	}
	slices.SortFunc(shown, func(a, b result.Spike) int { return cmp.Compare(a.AtS, b.AtS) })
	var lines clauses
	lines.add(true, "%s, where an interval's slowest call usually took %s", count(e.SpikeCount), Milliseconds.of(shown[0].UsualMS))
	if e.SpikeCount > len(shown) {
		lines[0] += "; the highest:"
	}
	for _, spike := range shown {
		lines.add(true, "at %.1f s, %s", spike.AtS, SpikeText(spike))
	}
	couldTrace := serverRuntime(t).Goroutines > 0 && !slices.Contains(t.Profiled, "trace")
	lines.add(couldTrace && slices.ContainsFunc(shown, func(s result.Spike) bool { return s.Causes == nil }),
		"locks were not watched: --profile trace shows them")
	return Line("Spikes", lines...)
}

// circumstances are by the stored kind of a cause.
var circumstances = map[string]string{
	"gc":             "during a GC pause",
	"lock":           "while a lock was held",
	"throttling":     "while a CPU quota held a process back",
	"run-queue":      "while threads waited for a core",
	"retransmission": "while TCP retransmitted",
	"generator":      "while the generator itself was stalled",
	"reconnect":      "while connections were opened",
	"event":          "at an event",
	"start":          "in the first calls",
}

// spikesOverRounds counts each variant's spikes, and those of the recorded ones that each cause coincided with.
func spikesOverRounds(list []Rounds) Fact {
	var lines clauses
	for _, loads := range GroupBy(list, Rounds.String) {
		var total int64
		byKind := map[string]int64{}
		for _, t := range slices.Concat(Map(loads, func(r Rounds) []*result.Trial { return r.Trials })...) {
			e := result.OrZero(t.Explanation)
			total += int64(e.SpikeCount)
			for _, spike := range e.Spikes {
				for _, cause := range spike.Causes {
					byKind[cause.Kind]++
				}
			}
		}
		with := clauses(Map(result.CommonestFirst(byKind), func(kind string) string {
			when := cmp.Or(circumstances[kind], "with "+kind)
			if total == 1 {
				return when
			}
			return units.Count(byKind[kind]) + " " + when
		}))
		lines.add(total > 0, "%s in %s%s", units.Counted(total, "latency spike"), loads[0], cmp.Or(with.after(", "), "; "+noKnownCause))
	}
	return Line("Spikes", lines...)
}
