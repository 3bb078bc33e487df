package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// maxShardRows is how many shards a report lists. Of more it shows those that stand out.
const maxShardRows = 12

type audit = result.ShardAudit

// shards gives each shard's own audit, for one merged trial of each target.
func shards(r *result.Result) []Section {
	merged := list.Filter(list.Pointers(r.Trials), func(t *result.Trial) bool { return len(maybe.OrZero(t.Merged).Shards) > 0 })
	return list.Map(list.GroupBy(merged, func(t *result.Trial) string { return t.Target }), func(trials []*result.Trial) Section {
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
		s.Lead += ", which began within " + units.Seconds(slices.Max(list.Map(all, func(a audit) float64 { return a.StartS })))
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
		func(a audit) float64 { return maybe.OrZero(a.StartSkewMS) },
		func(a audit) float64 { return a.Busy },
		func(a audit) float64 { return maybe.OrZero(a.LatenessP99MS) },
		func(a audit) float64 { return maybe.OrZero(a.LatencyP99MS) },
		func(a audit) float64 { return a.Requests.Loss() },
	} {
		chosen = append(chosen, slices.MaxFunc(all, func(a, b audit) int { return cmp.Compare(value(a), value(b)) }))
	}
	chosen = append(chosen, list.Filter(all, func(a audit) bool { return a.Interrupted })...)
	chosen = append(chosen, list.Filter(all, func(a audit) bool { return len(a.Warnings) > 0 })...)
	indexes := first(distinct(list.Map(chosen, func(a audit) int { return a.Index })), maxShardRows)
	return list.Filter(all, func(a audit) bool { return slices.Contains(indexes, a.Index) })
}

func shardTable(shown []audit) Table {
	return tabulate(shown, func(row *fields, a audit) {
		row.text("shard", strconv.Itoa(a.Index))
		if shown[0].StartSkewMS != nil {
			row.add("start skew", Milliseconds.optional(a.StartSkewMS))
		} else {
			row.add("began after", Seconds.of(a.StartS))
		}
		row.add("sent", count(a.Requests.Sent))
		calls := oneRound(&result.Trial{Metrics: result.Metrics{Requests: a.Requests}})
		row.metric(calls, metric.Failed.Metric)
		row.metric(calls, metric.Unsent.Metric)
		row.add("p99", Milliseconds.optional(a.LatencyP99MS))
		row.add("generator CPU", Seconds.positive(a.CPUTimeS))
		row.add("busy", Share.of(a.Busy))
		row.add("peak memory", Bytes.positive(float64(a.RSSPeakBytes)))
		row.add("late p99", Milliseconds.optional(a.LatenessP99MS))
		var trouble clauses
		trouble.add(a.Interrupted, "cut short")
		for _, code := range a.Warnings {
			trouble = append(trouble, string(code))
		}
		row.text("trouble", trouble.String())
	})
}
