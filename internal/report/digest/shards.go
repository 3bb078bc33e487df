package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// maxShardRows is how many shards a report lists. Of more it shows those that stand out.
const maxShardRows = 12

// shards gives each shard's own audit, for one merged trial of each target.
func shards(r *result.Result) (sections []Section) {
	var targets []string
	merged := map[string][]*result.Trial{}
	for i := range r.Trials {
		if t := &r.Trials[i]; t.Merged != nil && len(t.Merged.Shards) > 0 {
			merged[t.Target] = append(merged[t.Target], t)
			if len(merged[t.Target]) == 1 {
				targets = append(targets, t.Target)
			}
		}
	}
	for _, target := range targets {
		trials := merged[target]
		t, which := trials[len(trials)-1], "last"
		if !t.Interrupted {
			t = slices.MaxFunc(trials, func(a, b *result.Trial) int { return cmp.Compare(a.Generator.Busy, b.Generator.Busy) })
			which = "busiest"
		}
		all := t.Merged.Shards
		s := Section{Title: "Shards", Lead: "Merged from " + units.Counted(len(all), "shard")}
		if len(all) < t.Merged.Count {
			s.Lead += " of " + units.Count(int64(t.Merged.Count))
		}
		if len(trials) > 1 {
			s.Lead += fmt.Sprintf(" in the %s of %d trials", which, len(trials))
		}
		if len(r.Trials) > len(trials) {
			s.Title, s.Lead = "Shards of "+t.Target, t.Target+": "+s.Lead
		}
		if len(all) > 1 {
			s.Lead += ", which began within " + units.Seconds(slices.MaxFunc(all, byStart).StartS)
			if all[0].ClockOffsetMS == nil {
				s.Lead += " by their own clocks"
			}
		}
		s.Lead += ":"
		shown := all
		if len(all) > maxShardRows {
			shown = outstanding(all)
			s.Notes = []string{fmt.Sprintf("These are the %d that stand out: the last to begin, the busiest, the latest, the slowest, "+
				"and the first with trouble. The JSON has every shard.", len(shown))}
		}
		s.Tables = tables(shardTable(shown))
		sections = append(sections, s)
	}
	return sections
}

func byStart(a, b result.ShardAudit) int { return cmp.Compare(a.StartS, b.StartS) }

// outstanding returns the worst shard by each figure, and then those that were cut short or warned, in order of index.
func outstanding(all []result.ShardAudit) []result.ShardAudit {
	chosen := map[int]bool{}
	for _, figure := range []func(result.ShardAudit) *float64{
		func(a result.ShardAudit) *float64 { return &a.StartS },
		func(a result.ShardAudit) *float64 { return a.StartSkewMS },
		func(a result.ShardAudit) *float64 { return &a.Busy },
		func(a result.ShardAudit) *float64 { return a.LatenessP99MS },
		func(a result.ShardAudit) *float64 { return a.LatencyP99MS },
		func(a result.ShardAudit) *float64 { return new(a.Requests.Loss()) },
	} {
		value := func(a result.ShardAudit) float64 { return result.OrZero(figure(a)) }
		chosen[slices.MaxFunc(all, func(a, b result.ShardAudit) int { return cmp.Compare(value(a), value(b)) }).Index] = true
	}
	for _, troubled := range []func(result.ShardAudit) bool{
		func(a result.ShardAudit) bool { return a.Interrupted },
		func(a result.ShardAudit) bool { return len(a.Warnings) > 0 },
	} {
		for _, a := range all {
			if len(chosen) < maxShardRows && troubled(a) {
				chosen[a.Index] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(a result.ShardAudit) bool { return !chosen[a.Index] })
}

func shardTable(shown []result.ShardAudit) Table {
	type audit = result.ShardAudit
	type column = Column[audit]
	start := column{Upper: "began", Lower: "after", Cell: func(a audit) string { return units.Seconds(a.StartS) }}
	if shown[0].StartSkewMS != nil {
		start = column{Upper: "start", Lower: "skew", Cell: func(a audit) string { return optional(a.StartSkewMS, units.Milliseconds) }}
	}
	return Tabulate(shown, []column{{Lower: "shard", Cell: func(a audit) string { return strconv.Itoa(a.Index) }}},
		start,
		column{Lower: "sent", Cell: func(a audit) string { return units.Count(a.Requests.Sent) }},
		column{Lower: "failed", Usual: "0%", Cell: func(a audit) string { return units.Share(a.Requests.Failed, a.Requests.Due()) }},
		column{Lower: "unsent", Usual: "0%", Cell: func(a audit) string { return units.Share(a.Requests.Unsent, a.Requests.Due()) }},
		column{Lower: "p99", Cell: func(a audit) string { return optional(a.LatencyP99MS, units.Milliseconds) }},
		column{Upper: "generator", Lower: "CPU", Cell: func(a audit) string { return positive(a.CPUS, units.Seconds) }},
		column{Lower: "busy", Cell: func(a audit) string { return units.Percent(a.Busy) }},
		column{Upper: "peak", Lower: "memory", Cell: func(a audit) string { return positive(float64(a.RSSPeakBytes), units.Size) }},
		column{Upper: "late", Lower: "p99", Cell: func(a audit) string { return optional(a.LatenessP99MS, units.Milliseconds) }},
		column{Lower: "trouble", Words: true, Cell: func(a audit) string {
			var words []string
			if a.Interrupted {
				words = append(words, "cut short")
			}
			for _, code := range a.Warnings {
				words = append(words, string(code))
			}
			return strings.Join(words, ", ")
		}},
	)
}
