package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// Settings lists a trial's settings, other than those of a point.
func Settings(t *result.Trial, except result.Point) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		if _, varied := except[key]; !varied {
			pairs = append(pairs, key+"="+t.Settings[key])
		}
	}
	return strings.Join(pairs, ", ")
}

// Groups returns at least one group.
func Groups(t *result.Trial) []result.Group {
	if len(t.Groups) == 0 {
		return []result.Group{{Load: t.Load}}
	}
	return t.Groups
}

// UsesModel reports whether any of the trial's loads is of that model.
func UsesModel(t *result.Trial, model string) bool {
	return slices.ContainsFunc(t.Loads(), func(l result.Load) bool { return l.Model == model })
}

// GroupName stands in for the name that a group may lack.
func GroupName(name string) string { return cmp.Or(name, "(no group)") }

// Level writes a rate or a concurrency: in full if a person may have typed it, else to three digits.
func Level(level float64) string {
	if text := humanize.Commaf(level); len(text) < 12 {
		return text
	}
	return units.Number(level)
}

// LoadModel describes a load in a clause.
func LoadModel(load result.Load) string {
	upTo := ""
	if load.Stages > 1 {
		upTo = units.Counted(load.Stages, "stage") + " of up to "
	}
	text := "closed loop, " + upTo + units.Counted(load.Concurrency, "call") + " in flight"
	if load.Idle() {
		text = "idle connections"
	} else if load.Model == result.OpenLoop {
		level := Level(load.Rate) + " a second"
		if multiple := Level(load.Multiple) + "× its capacity"; load.Rate == 0 {
			level = multiple
		} else if load.Multiple > 0 {
			level = multiple + " of " + units.Number(load.CapacityRPS) + " a second"
		}
		text = fmt.Sprintf("open loop, %s%s, %s arrivals", upTo, level, load.Arrival)
	}
	if load.MaxUnanswered > 0 {
		text += ", each a stream with up to " + units.Counted(load.MaxUnanswered, "message") + " unanswered"
	}
	if load.ThinkS > 0 {
		text += ", " + units.Setting(load.ThinkS) + " of think time"
	}
	if load.CancelAfterS > 0 {
		text += ", each cancelled after " + units.Setting(load.CancelAfterS)
	}
	var limits []string
	if load.DurationS > 0 {
		limits = append(limits, units.Setting(load.DurationS))
	}
	if load.Requests > 0 {
		limits = append(limits, units.Counted(load.Requests, "request"))
	}
	if len(limits) > 0 {
		text += ", for " + strings.Join(limits, " or ")
	}
	if load.UntilSteady {
		text += " after a warm-up until steady"
	} else if load.WarmupS > 0 {
		text += " after " + units.Setting(load.WarmupS) + " of warm-up"
	}
	return text
}

// Warmups says how long those took that ran until throughput was steady, and what they gained.
func Warmups(trials []*result.Trial) string {
	figure := func(of func(*result.Warmup) float64) *float64 {
		return result.MedianOf(trials, func(t *result.Trial) (float64, bool) {
			if t.Warmup == nil || len(t.Warmup.RPS) == 0 {
				return 0, false
			}
			return of(t.Warmup), true
		})
	}
	length := figure(func(w *result.Warmup) float64 { return w.DurationS })
	if length == nil {
		return ""
	}
	return fmt.Sprintf("%.0f s, from %s a second in the first to %s in the best", *length,
		units.Number(*figure(func(w *result.Warmup) float64 { return w.RPS[0] })), units.Number(*figure(func(w *result.Warmup) float64 { return slices.Max(w.RPS) })))
}

// Pool says how many connections a load had.
func Pool(load result.Load) string {
	if load.Connections == 0 {
		return "one per call in flight"
	}
	if load.Holds() {
		return units.Count(int64(load.Connections)) + ", opened at " + Level(load.ConnectRate) + " a second and held"
	}
	return units.Count(int64(load.Connections))
}

// Messages counts the messages both ways in a trial that has only streams, and is 0 in any other.
func Messages(t *result.Trial) int64 {
	if t.Stream == nil || !t.OnlyStreams() {
		return 0
	}
	return t.Stream.Sent + t.Stream.Received
}
