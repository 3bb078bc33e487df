package csv

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

type column struct {
	header string
	cell   func(row) string
}

// released is the order in which scripts may count on finding the columns. It only sorts them: any other comes after these.
var released = strings.Fields(`target call role round shard tool file started_at duration_s interrupted
	load_model concurrency offered_per_s rps sent ok failed unsent
	latency_min_ms latency_mean_ms latency_p50_ms latency_p90_ms latency_p95_ms latency_p99_ms latency_p999_ms latency_max_ms
	service_p50_ms service_p99_ms few_samples
	messages_sent_per_s messages_received_per_s first_message_p99_ms round_trip_p50_ms round_trip_p99_ms
	server_cpu_s server_cpu_per_request_ms server_rss_idle_bytes server_rss_peak_bytes
	generator_cpu_s connections_opened sent_bytes received_bytes iterations bytes_per_op allocs_per_op
	warnings commonest_error caveat proxy copies proxy_cpu_s proxy_rss_peak_bytes
	connections_resumed opening_p50_ms opening_p99_ms gc_pauses gc_pause_p50_ms gc_pause_p99_ms`)

// fixedColumns are those that every result has.
func fixedColumns() []column {
	columns := slices.Concat(identity, load, counts, resources, outcome, proxy)
	for m := range metric.All() {
		if m.CSV != "" {
			columns = append(columns, metricColumn(m))
		}
	}
	place := func(c column) uint { return uint(slices.Index(released, c.header)) } // -1 is last
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(place(a), place(b)) })
	return columns
}

func metricColumn(m *metric.Metric) column {
	return column{m.CSV, func(r row) string {
		if m.Scope != metric.PerCall && !whole(r) {
			return ""
		}
		reading := m.Of("").Observe(r.Trial)
		// Like the counts beside it, throughput is 0 where no call fell due.
		return when(reading.Value, reading.OK || m == metric.RPS.Metric && r.Benchmark == nil)
	}}
}

// where empties the columns in the rows that lack them.
func where(has func(row) bool, columns ...column) []column {
	return digest.Map(columns, func(c column) column {
		return column{c.header, func(r row) string {
			if has(r) {
				return c.cell(r)
			}
			return ""
		}}
	})
}

func whole(r row) bool { return r.call == "" }

var identity = []column{
	{"target", func(r row) string { return text(r.Target) }},
	{"call", func(r row) string { return text(r.call) }},
	{"role", func(r row) string { return text(string(r.Role)) }},
	{"round", func(r row) string { return number(r.Round) }},
	{"shard", func(r row) string { return number(r.Shard) }},
	{"tool", func(r row) string { return text(r.Tool()) }},
	{"file", func(r row) string { return text(result.OrZero(r.Source).File) }},
	{"started_at", func(r row) string {
		if r.StartedAt.IsZero() {
			return ""
		}
		return r.StartedAt.UTC().Format(time.RFC3339Nano)
	}},
	{"duration_s", func(r row) string { return positive(r.DurationS) }},
	{"interrupted", func(r row) string { return strconv.FormatBool(!r.Whole()) }},
	{"few_samples", func(r row) string { return text(strings.Join(r.FewSamples, " ")) }},
	{"caveat", func(r row) string { return text(r.StackCaveat) }},
}

// load is empty where a trial has several.
var load = where(func(r row) bool { return whole(r) && len(r.Groups) < 2 },
	column{"load_model", func(r row) string { return text(r.Load.Model) }},
	column{"concurrency", func(r row) string { return positive(r.Load.Concurrency) }},
	column{"offered_per_s", func(r row) string { return positive(r.Load.Rate) }},
)

var counts = where(func(r row) bool { return r.Benchmark == nil },
	column{"sent", func(r row) string { return number(r.Requests.Sent) }},
	column{"ok", func(r row) string { return number(r.Requests.OK) }},
	column{"failed", func(r row) string { return number(r.Requests.Failed) }},
	column{"unsent", func(r row) string { return number(r.Requests.Unsent) }},
)

var resources = slices.Concat(
	where(func(r row) bool { return whole(r) && r.Server != nil },
		column{"server_cpu_s", func(r row) string { return positive(r.Server.CPUS()) }},
	),
	where(func(r row) bool { return whole(r) && !r.Imported() },
		column{"generator_cpu_s", func(r row) string { return positive(r.Generator.CPUS) }},
		column{"connections_opened", func(r row) string { return number(r.Connections.Opened) }},
		column{"sent_bytes", func(r row) string { return positive(r.Bytes.Sent) }},
		column{"received_bytes", func(r row) string { return positive(r.Bytes.Received) }},
	),
	where(func(r row) bool { return whole(r) && r.Network != nil && r.Network.ConnectTime != nil },
		column{"connections_resumed", func(r row) string { return number(r.Connections.Resumed) }},
	),
	where(func(r row) bool { return whole(r) && r.GCPauseTimes() != nil },
		column{"gc_pauses", func(r row) string { return number(r.GCPauseTimes().Count()) }},
	),
)

var outcome = where(whole,
	column{"iterations", func(r row) string { return when(float64(result.OrZero(r.Benchmark).Iterations), r.Benchmark != nil) }},
	column{"warnings", func(r row) string {
		codes := digest.Map(r.Warnings, func(w result.Warning) string { return string(w.Code) })
		return text(strings.Join(slices.Compact(codes), " "))
	}},
	column{"commonest_error", func(r row) string { return text(append(result.CommonestFirst(r.Errors), "")[0]) }},
)

var proxy = slices.Concat(
	where(func(r row) bool { return r.Proxy != nil },
		column{"proxy", func(r row) string { return text(r.Proxy.Name) }},
		column{"copies", func(r row) string { return positive(len(r.Proxy.Replicas)) }},
	),
	where(func(r row) bool { return whole(r) && r.Proxy != nil && r.Process(r.Proxy.Name) != nil },
		column{"proxy_cpu_s", func(r row) string { return positive(r.Process(r.Proxy.Name).CPUS()) }},
		column{"proxy_rss_peak_bytes", func(r row) string { return positive(metric.PeakMemory.Of(r.Proxy.Name).Observe(r.Trial).Value) }},
	),
)

// resultColumns are the settings, and a benchmark's own units. They come last, so that the others keep their places.
func resultColumns(r *result.Result) (columns []column) {
	settings := map[string]string{}
	units := map[string]float64{}
	for _, t := range digest.Trials(r) {
		maps.Copy(settings, t.Settings)
		maps.Copy(units, result.OrZero(t.Benchmark).Other)
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		columns = append(columns, column{"setting." + key, func(r row) string { return text(r.Settings[key]) }})
	}
	for _, unit := range slices.Sorted(maps.Keys(units)) {
		columns = append(columns, column{"benchmark." + unit, func(r row) string {
			value, ok := result.OrZero(r.Benchmark).Other[unit]
			return when(value, ok)
		}})
	}
	return columns
}
