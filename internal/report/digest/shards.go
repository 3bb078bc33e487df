package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// maxShardRows is how many shards a report lists. Of more it shows those that stand out.
const maxShardRows = 12

type audit = result.ShardAudit

// shards gives each shard's own audit, for one merged trial of each target.
func shards(r *result.Result) []Section {
	merged := Filter(Trials(r), func(t *result.Trial) bool { return len(result.OrZero(t.Merged).Shards) > 0 })
	return Map(GroupBy(merged, func(t *result.Trial) string { return t.Target }), func(trials []*result.Trial) Section {
		s := shardsOf(trials)
		if len(r.Trials) > len(trials) {
			s.Title += " of " + trials[0].Target
			s.Lead = trials[0].Target + ": " + s.Lead
		}
		return s
	})
}

func shardsOf(trials []*result.Trial) Section {
	t := trials[len(trials)-1]
	which := "last"
	if !t.Interrupted {
		t = slices.MaxFunc(trials, func(a, b *result.Trial) int { return cmp.Compare(a.Generator.Busy, b.Generator.Busy) })
		which = "busiest"
	}
	all := t.Merged.Shards
	lead := clauses{"Merged from " + units.Counted(len(all), "shard")}
	lead.add(len(all) < t.Merged.Count, "of %s", count(t.Merged.Count))
	lead.add(len(trials) > 1, "in the %s of %d trials", which, len(trials))
	s := Section{Title: "Shards", Lead: Sentences(lead...)}
	if len(all) > 1 {
		s.Lead += ", which began within " + units.Seconds(slices.Max(Map(all, func(a audit) float64 { return a.StartS })))
		if all[0].ClockOffsetMS == nil {
			s.Lead += " by their own clocks"
		}
	}
	s.Lead += ":"
	if len(all) > maxShardRows {
		all = outstanding(all)
		s.Notes = []string{fmt.Sprintf("These are the %d that stand out: the last to begin, the busiest, the latest, the slowest, "+
			"and the first with trouble. The JSON has every shard.", len(all))}
	}
	s.Tables = tables(shardTable(all))
	return s
}

// outstanding returns the worst shard by each measure, and then those that were cut short or warned, in order of index.
func outstanding(all []audit) []audit {
	var chosen []audit
	for _, value := range []func(audit) float64{
		func(a audit) float64 { return a.StartS },
		func(a audit) float64 { return result.OrZero(a.StartSkewMS) },
		func(a audit) float64 { return a.Busy },
		func(a audit) float64 { return result.OrZero(a.LatenessP99MS) },
		func(a audit) float64 { return result.OrZero(a.LatencyP99MS) },
		func(a audit) float64 { return a.Requests.Loss() },
	} {
		chosen = append(chosen, slices.MaxFunc(all, func(a, b audit) int { return cmp.Compare(value(a), value(b)) }))
	}
	chosen = append(chosen, Filter(all, func(a audit) bool { return a.Interrupted })...)
	chosen = append(chosen, Filter(all, func(a audit) bool { return len(a.Warnings) > 0 })...)
	indexes := first(distinct(Map(chosen, func(a audit) int { return a.Index })), maxShardRows)
	return Filter(all, func(a audit) bool { return slices.Contains(indexes, a.Index) })
}

func shardTable(shown []audit) Table {
	start := col("began after", func(a audit) Cell { return Seconds.of(a.StartS) })
	if shown[0].StartSkewMS != nil {
		start = col("start skew", func(a audit) Cell { return Milliseconds.optional(a.StartSkewMS) })
	}
	loss := func(m metric.Ref) column[audit] {
		return col(m.Heading, func(a audit) Cell {
			return observed(m, &result.Trial{Metrics: result.Metrics{Requests: a.Requests}})
		}).unlessAll(Share.of(0))
	}
	return tabulate(shown,
		words("shard", func(a audit) string { return strconv.Itoa(a.Index) }),
		start,
		col("sent", func(a audit) Cell { return count(a.Requests.Sent) }),
		loss(metric.Failed),
		loss(metric.Unsent),
		col(metric.P99.Heading, func(a audit) Cell { return Milliseconds.optional(a.LatencyP99MS) }),
		col("generator CPU", func(a audit) Cell { return Seconds.positive(a.CPUS) }),
		col("busy", func(a audit) Cell { return Share.of(a.Busy) }),
		col(metric.PeakMemory.Heading, func(a audit) Cell { return Bytes.positive(float64(a.RSSPeakBytes)) }),
		col("late p99", func(a audit) Cell { return Milliseconds.optional(a.LatenessP99MS) }),
		words("trouble", func(a audit) string {
			var trouble clauses
			trouble.add(a.Interrupted, "cut short")
			return append(trouble, Map(a.Warnings, func(code result.Code) string { return string(code) })...).String()
		}),
	)
}
