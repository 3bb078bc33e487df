// Package csv writes a result for a spreadsheet: a row for each trial, and after it one for each
// call of a mix, each flow and each call of a setup. A value that was not measured is an empty cell.
package csv

import (
	"encoding/csv"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// released are the columns that scripts may count on finding in this order. That of any other metric comes after them.
var released = strings.Fields(`target call role round shard tool file started_at duration_s interrupted
	load_model concurrency offered_per_s rps sent ok failed unsent
	latency_min_ms latency_mean_ms latency_p50_ms latency_p90_ms latency_p95_ms latency_p99_ms latency_p999_ms latency_max_ms
	service_p50_ms service_p99_ms few_samples
	messages_sent_per_s messages_received_per_s first_message_p99_ms round_trip_p50_ms round_trip_p99_ms
	server_cpu_s server_cpu_per_request_ms server_rss_idle_bytes server_rss_peak_bytes
	generator_cpu_s connections_opened sent_bytes received_bytes iterations bytes_per_op allocs_per_op
	warnings commonest_error caveat proxy copies proxy_cpu_s proxy_rss_peak_bytes
	connections_resumed opening_p50_ms opening_p99_ms gc_pauses gc_pause_p50_ms gc_pause_p99_ms`)

// row has cells by their header.
type row map[string]string

func Write(w io.Writer, r *result.Result) error {
	out := csv.NewWriter(w)
	headers := headersOf(r)
	if err := out.Write(list.Map(headers, text)); err != nil {
		return err
	}
	for _, t := range list.Pointers(r.Trials) {
		for cells := range rowsOf(t) {
			if err := out.Write(list.Map(headers, func(header string) string { return cells[header] })); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

func rowsOf(t *result.Trial) iter.Seq[row] {
	return func(yield func(row) bool) {
		whole := newRow(t, "")
		whole.addWhole(t)
		if !yield(whole) {
			return
		}
		for _, name := range t.CallNames() {
			if name != "" && len(t.Calls) > 1 && !yield(newRow(digest.WithCalls(t, t.Calls[name]), name)) {
				return
			}
		}
		for _, part := range digest.UserParts(t) {
			cells := newRow(part.Trial, part.Name)
			cells[partHeader] = string(part.Kind)
			if !yield(cells) {
				return
			}
		}
	}
}

const partHeader = "users.part"

// headersOf puts last those that depend on the result, so that the others keep their places.
func headersOf(r *result.Result) []string {
	headers := slices.Clone(released)
	for m := range metric.All() {
		if m.CSV != "" && !slices.Contains(headers, m.CSV) {
			headers = append(headers, m.CSV)
		}
	}
	all := row{}
	for _, t := range list.Pointers(r.Trials) {
		all.addSettings(t)
		all.addWhole(t)
		if len(digest.UserParts(t)) > 0 {
			all[partHeader] = ""
		}
	}
	for _, prefix := range []string{"setting.", "benchmark.", "users.", "aborted"} {
		own := list.Filter(slices.Sorted(maps.Keys(all)), func(header string) bool { return strings.HasPrefix(header, prefix) })
		headers = append(headers, own...)
	}
	return headers
}

// newRow has what a trial's row shares with that of a call, whose trial is as if it had made no others.
func newRow(t *result.Trial, call string) row {
	r := row{
		"target":      text(t.Target),
		"call":        text(call),
		"role":        text(string(t.Role)),
		"round":       number(t.Round),
		"shard":       number(t.Shard),
		"tool":        text(t.Tool()),
		"file":        text(maybe.OrZero(t.Source).File),
		"duration_s":  positive(t.DurationS),
		"interrupted": strconv.FormatBool(!t.Whole()),
		"few_samples": text(strings.Join(t.FewSamples, " ")),
		"caveat":      text(t.StackCaveat),
		"proxy":       text(maybe.OrZero(t.Proxy).Name),
		"copies":      positive(len(maybe.OrZero(t.Proxy).Replicas)),
	}
	if !t.StartedAt.IsZero() {
		r["started_at"] = t.StartedAt.UTC().Format(time.RFC3339Nano)
	}
	if t.Benchmark == nil {
		r[metric.RPS.CSV] = "0" // like the counts, where no call fell due
		r["sent"] = number(t.Requests.Sent)
		r["ok"] = number(t.Requests.OK)
		r["failed"] = number(t.Requests.Failed)
		r["unsent"] = number(t.Requests.Unsent)
	}
	for m := range metric.All() {
		if m.CSV == "" || call != "" && m.Scope != metric.PerCall {
			continue
		}
		if reading := m.Of("").Observe(t); reading.OK {
			r[m.CSV] = number(reading.Value)
		}
	}
	r.addSettings(t)
	return r
}

func (r row) addSettings(t *result.Trial) {
	for key, value := range t.Settings {
		r["setting."+key] = text(value)
	}
}

// addWhole adds what is not kept for each call.
func (r row) addWhole(t *result.Trial) {
	codes := list.Map(t.Warnings, func(w result.Warning) string { return string(w.Code) })
	r["warnings"] = text(strings.Join(slices.Compact(codes), " "))
	r["commonest_error"] = text(t.CommonestError())
	if t.Aborted != "" {
		r["aborted"] = text(t.Aborted)
	}
	if t.Users != nil {
		r["users.setups_again"] = number(t.Users.SetupsAgain)
	}
	if len(t.Groups) < 2 {
		r["load_model"] = text(t.Load.Model)
		r["concurrency"] = positive(t.Load.Concurrency)
		r["offered_per_s"] = positive(t.Load.Rate)
	}
	if !t.Imported() {
		r["generator_cpu_s"] = positive(t.Generator.CPUTimeS)
		r["connections_opened"] = number(t.Connections.Opened)
		r["sent_bytes"] = positive(t.Bytes.Sent)
		r["received_bytes"] = positive(t.Bytes.Received)
	}
	if t.Server != nil {
		r["server_cpu_s"] = positive(t.Server.CPUTimeS())
	}
	if t.Proxy != nil && t.Process(t.Proxy.Name) != nil {
		r["proxy_cpu_s"] = positive(t.Process(t.Proxy.Name).CPUTimeS())
		r["proxy_rss_peak_bytes"] = positive(metric.PeakMemory.Of(t.Proxy.Name).Observe(t).Value)
	}
	if maybe.OrZero(t.Network).ConnectTime != nil {
		r["connections_resumed"] = number(t.Connections.Resumed)
	}
	if pauses := t.GCPauseTimes(); pauses != nil {
		r["gc_pauses"] = number(pauses.Count())
	}
	if b := t.Benchmark; b != nil {
		r["iterations"] = number(b.Iterations)
		for unit, value := range b.Other {
			r["benchmark."+unit] = number(value)
		}
	}
}

// formula is what a spreadsheet would evaluate: at a cell's start, or after a semicolon, where many locales end a cell.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@－＝＋＠])`)

func text(s string) string { return formula.ReplaceAllString(digest.Clean(s), "$1'$2") }

func number[N int | int64 | float64](n N) string {
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// positive writes a value that is 0 where it was not measured.
func positive[N int | int64 | float64](n N) string {
	if n == 0 {
		return ""
	}
	return number(n)
}
