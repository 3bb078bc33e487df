// Package csv writes a result for a spreadsheet: a row for each trial, and after it one for each
// call of a mix. A figure that was not measured is an empty cell.
package csv

import (
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// row is a whole trial, or one of its calls.
type row struct {
	*result.Trial
	call    string
	figures *result.Metrics
}

type column struct {
	header string
	cell   func(row) string
}

// Write writes the header and the rows. The columns of settings and of a benchmark's own units come last, so the rest keep their places.
func Write(w io.Writer, r *result.Result) error {
	columns := slices.Concat(identity, load, counts, latency, streams, resources, outcome, server, connectTimes, pauses, extras(r))
	out := csv.NewWriter(w)
	write := func(cell func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = cell(c)
		}
		_ = out.Write(cells) // Error reports it
	}
	write(func(c column) string { return text(c.header) })
	for i := range r.Trials {
		t := &r.Trials[i]
		write(func(c column) string { return c.cell(row{t, "", &t.Metrics}) })
		for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
			if name != "" && len(t.Calls) > 1 {
				write(func(c column) string { return c.cell(row{t, name, new(t.Calls[name])}) })
			}
		}
	}
	out.Flush()
	return out.Error()
}

// formula is what a spreadsheet would evaluate: at a cell's start, or after a semicolon, where many locales end a cell.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@－＝＋＠])`)

func text(s string) string { return formula.ReplaceAllString(digest.Clean(s), "$1'$2") }

func number[N int | int64 | uint64 | float64](n N) string {
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// positive writes a figure that is 0 where it was not measured.
func positive[N int | int64 | uint64 | float64](n N) string {
	if n == 0 {
		return ""
	}
	return number(n)
}

func optional(n *float64) string {
	if n == nil {
		return ""
	}
	return number(*n)
}

// where empties the columns in the rows that lack them.
func where(has func(row) bool, columns ...column) []column {
	for i, c := range columns {
		columns[i].cell = func(r row) string {
			if has(r) {
				return c.cell(r)
			}
			return ""
		}
	}
	return columns
}

func whole(r row) bool { return r.call == "" }

var identity = []column{
	{"target", func(r row) string { return text(r.Target) }},
	{"call", func(r row) string { return text(r.call) }},
	{"role", func(r row) string { return text(string(r.Role)) }},
	{"round", func(r row) string { return number(r.Round) }},
	{"shard", func(r row) string { return number(r.Shard) }},
	{"tool", func(r row) string { return text(r.Tool()) }},
	{"file", func(r row) string {
		if r.Source == nil {
			return ""
		}
		return text(r.Source.File)
	}},
	{"started_at", func(r row) string {
		if r.StartedAt.IsZero() {
			return ""
		}
		return r.StartedAt.UTC().Format(time.RFC3339Nano)
	}},
	{"duration_s", func(r row) string { return positive(r.DurationS) }},
	{"interrupted", func(r row) string { return strconv.FormatBool(!r.Whole()) }},
}

// load is empty where a trial has several.
var load = where(func(r row) bool { return whole(r) && len(r.Groups) < 2 },
	column{"load_model", func(r row) string { return text(r.Load.Model) }},
	column{"concurrency", func(r row) string { return positive(r.Load.Concurrency) }},
	column{"offered_per_s", func(r row) string { return positive(r.Load.Rate) }},
)

var counts = where(func(r row) bool { return r.Benchmark == nil },
	column{"rps", func(r row) string { return number(r.figures.RPS) }},
	column{"sent", func(r row) string { return number(r.figures.Requests.Sent) }},
	column{"ok", func(r row) string { return number(r.figures.Requests.OK) }},
	column{"failed", func(r row) string { return number(r.figures.Requests.Failed) }},
	column{"unsent", func(r row) string { return number(r.figures.Requests.Unsent) }},
)

// times has a column for each key of a distribution.
func times(name string, of func(*result.Metrics) *result.Latency, keys ...string) (columns []column) {
	for _, key := range keys {
		columns = append(columns, column{name + "_" + key + "_ms", func(r row) string {
			l := of(r.figures)
			if l == nil {
				return ""
			}
			ms := map[string]float64{"min": l.Min, "mean": l.Mean, "p50": l.P50, "p90": l.P90, "p95": l.P95, "p99": l.P99, "p999": l.P999, "max": l.Max}[key]
			if r.Imported() {
				return positive(ms)
			}
			return number(ms)
		}})
	}
	return columns
}

var latency = slices.Concat(
	times("latency", func(f *result.Metrics) *result.Latency { return f.Latency }, "min", "mean", "p50", "p90", "p95", "p99", "p999", "max"),
	times("service", func(f *result.Metrics) *result.Latency { return f.Service }, "p50", "p99"),
	[]column{{"few_samples", func(r row) string { return text(strings.Join(r.figures.FewSamples, " ")) }}},
)

var streams = where(func(r row) bool { return r.figures.Stream != nil }, slices.Concat(
	[]column{
		{"messages_sent_per_s", func(r row) string { return number(r.figures.Stream.SentPerS) }},
		{"messages_received_per_s", func(r row) string { return number(r.figures.Stream.ReceivedPerS) }},
	},
	times("first_message", func(f *result.Metrics) *result.Latency { return f.Stream.FirstMessage }, "p99"),
	times("round_trip", func(f *result.Metrics) *result.Latency { return f.Stream.RoundTrip }, "p50", "p99"),
)...)

var resources = slices.Concat(
	where(func(r row) bool { return whole(r) && r.Server != nil },
		column{"server_cpu_s", func(r row) string { return positive(r.Server.CPUS()) }},
		column{"server_cpu_per_request_ms", func(r row) string { s, _ := r.ServerCPUPerRequest(); return positive(1000 * s) }},
		column{"server_rss_idle_bytes", func(r row) string { return positive(r.Server.RSSIdleBytes) }},
		column{"server_rss_peak_bytes", func(r row) string { return positive(r.Server.RSSPeakBytes) }},
	),
	where(func(r row) bool { return whole(r) && !r.Imported() },
		column{"generator_cpu_s", func(r row) string { return positive(r.Generator.CPUS) }},
		column{"connections_opened", func(r row) string { return number(r.Connections.Opened) }},
		column{"sent_bytes", func(r row) string { return positive(r.Bytes.Sent) }},
		column{"received_bytes", func(r row) string { return positive(r.Bytes.Received) }},
	),
	where(func(r row) bool { return r.Benchmark != nil },
		column{"iterations", func(r row) string { return number(r.Benchmark.Iterations) }},
		column{"bytes_per_op", func(r row) string { return optional(r.Benchmark.BytesPerOp) }},
		column{"allocs_per_op", func(r row) string { return optional(r.Benchmark.AllocsPerOp) }},
	),
)

var outcome = where(whole,
	column{"warnings", func(r row) string {
		var codes []string
		for _, w := range r.Warnings {
			codes = append(codes, string(w.Code))
		}
		return text(strings.Join(slices.Compact(codes), " "))
	}},
	column{"commonest_error", func(r row) string { return text(append(result.CommonestFirst(r.Errors), "")[0]) }},
)

var server = slices.Concat(
	[]column{{"caveat", func(r row) string { return text(r.StackCaveat) }}},
	where(func(r row) bool { return r.Proxy != nil },
		column{"proxy", func(r row) string { return text(r.Proxy.Name) }},
		column{"copies", func(r row) string { return positive(len(r.Proxy.Replicas)) }},
	),
	where(func(r row) bool { return whole(r) && r.Proxy != nil && r.Process(r.Proxy.Name) != nil },
		column{"proxy_cpu_s", func(r row) string { return positive(r.Process(r.Proxy.Name).CPUS()) }},
		column{"proxy_rss_peak_bytes", func(r row) string { return positive(r.Process(r.Proxy.Name).RSSPeakBytes) }},
	),
)

var connectTimes = where(func(r row) bool { return whole(r) && r.Network != nil && r.Network.ConnectTime != nil },
	column{"connections_resumed", func(r row) string { return number(r.Connections.Resumed) }},
	column{"opening_p50_ms", func(r row) string { return number(r.Network.ConnectTime.P50) }},
	column{"opening_p99_ms", func(r row) string { return number(r.Network.ConnectTime.P99) }},
)

var pauses = where(func(r row) bool { return whole(r) && r.GCPauseTimes() != nil },
	column{"gc_pauses", func(r row) string { return number(r.GCPauseTimes().Count()) }},
	column{"gc_pause_p50_ms", func(r row) string { return number(r.GCPauseTimes().Summary().P50) }},
	column{"gc_pause_p99_ms", func(r row) string { return number(r.GCPauseTimes().Summary().P99) }},
)

func extras(r *result.Result) (columns []column) {
	settings, units := map[string]string{}, map[string]float64{}
	for i := range r.Trials {
		maps.Copy(settings, r.Trials[i].Settings)
		if r.Trials[i].Benchmark != nil {
			maps.Copy(units, r.Trials[i].Benchmark.Other)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		columns = append(columns, column{"setting." + key, func(r row) string { return text(r.Settings[key]) }})
	}
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		columns = append(columns, where(
			func(r row) bool { return r.Benchmark != nil && hasKey(r.Benchmark.Other, unit) },
			column{"benchmark." + unit, func(r row) string { return number(r.Benchmark.Other[unit]) }},
		)...)
	}
	return columns
}

func hasKey(m map[string]float64, key string) bool {
	_, ok := m[key]
	return ok
}
