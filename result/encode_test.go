package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"testing"
	"time"
)

// measuredTrial has every figure, and a series of that many intervals.
func measuredTrial(intervals int) Trial {
	t := Trial{
		Target: "orders", URL: "http://127.0.0.1:8080/?a=1&b=<2>", Role: RoleRun, Round: 1,
		Settings:  map[string]string{"intervals": "[]"},
		StartedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), DurationS: 1,
		Metrics: Metrics{
			RPS: 2, Requests: Requests{Sent: 3, OK: 2, Failed: 1}, Statuses: map[string]int64{"200": 2, "503": 1},
			Histograms: Histograms{Latency: *histogramOf(1e6, 2e6), Service: *histogramOf(9e5, 1e6)},
		},
		Errors:      map[string]int64{"busy\n        \"intervals\": []": 1},
		Connections: Connections{Opened: 1, Reuse: new(2.0 / 3)},
		Addresses:   map[string]Address{"127.0.0.1:8080": {1, 3}},
		Server:      &Process{RSSIdleBytes: 1e7, RSSPeakBytes: 2e7},
		Warnings:    []Warning{{SharedCores, "one core"}},
		Series:      Series{Intervals: []Interval{}},
	}
	t.Summarize()
	for i := range intervals {
		t.Series.Record(time.Duration(i)*FirstInterval, t.Requests, &t.Histograms.Latency)
	}
	return t
}

func encoded(t *testing.T, r *Result) string {
	t.Helper()
	var text strings.Builder
	if err := r.Encode(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestEncodeAgreesWithTheStandardLibrary(t *testing.T) {
	for _, trials := range [][]Trial{{}, {measuredTrial(1)}, {measuredTrial(3), measuredTrial(0), measuredTrial(2)}} {
		r := &Result{Format: Format, Scenario: map[string]any{"trials": []any{}}, Trials: trials}
		var want bytes.Buffer
		whole := json.NewEncoder(&want)
		whole.SetIndent("", "  ")
		whole.SetEscapeHTML(false)
		if err := whole.Encode(r); err != nil {
			t.Fatal(err)
		}
		if got := encoded(t, r); got != want.String() {
			t.Errorf("got\n%s\nwant\n%s", got, &want)
		}
	}
}

func TestResultSurvivesJSON(t *testing.T) {
	want := encoded(t, &Result{Format: Format, Trials: []Trial{measuredTrial(300), {}}})
	var read Result
	if err := json.Unmarshal([]byte(want), &read); err != nil {
		t.Fatal(err)
	}
	if got := encoded(t, &read); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// has reports whether a decoded value has a dotted path. A list stands for its first item.
func has(value any, path string) bool {
	for key := range strings.SplitSeq(path, ".") {
		if list, ok := value.([]any); ok && len(list) > 0 {
			value = list[0]
		}
		object, _ := value.(map[string]any)
		if value = object[key]; value == nil {
			return false
		}
	}
	return true
}

func decoded(t *testing.T, trial Trial) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(encoded(t, &Result{Trials: []Trial{trial}})), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestContractKeysArePresent(t *testing.T) {
	const summary = "min mean p50 p90 p95 p99 p999 max"
	value := decoded(t, measuredTrial(1))
	for parent, keys := range map[string]string{
		"":                    "format tool host scenario complete trials",
		"trials.":             "target settings load role round shard started_at duration_s rps statuses errors",
		"trials.requests.":    "sent ok failed unsent",
		"trials.latency_ms.":  summary,
		"trials.service_ms.":  summary,
		"trials.connections.": "opened reuse",
		"trials.bytes.":       "sent received",
		"trials.server.":      "cpu_user_s cpu_system_s rss_idle_bytes rss_peak_bytes",
		"trials.generator.":   "cpu_s",
		"trials.warnings.":    "code message",
	} {
		for key := range strings.FieldsSeq(keys) {
			if !has(value, parent+key) {
				t.Errorf("%s%s is missing", parent, key)
			}
		}
	}
}

func TestUnmeasuredMetricsAreAbsentAndNothingIsNull(t *testing.T) {
	var empty Trial
	empty.Summarize()
	value := decoded(t, empty)
	for _, path := range []string{"latency_ms", "service_ms", "server", "connections.reuse", "histograms.latency"} {
		if has(value, "trials."+path) {
			t.Errorf("%s is present", path)
		}
	}
	for _, r := range []*Result{{}, {Trials: []Trial{empty}}} {
		if text := encoded(t, r); strings.Contains(text, "null") {
			t.Errorf("null in\n%s", text)
		}
	}
}

func TestEncodeReportsFailures(t *testing.T) {
	if err := (&Result{Trials: []Trial{{DurationS: math.NaN()}}}).Encode(io.Discard); err == nil {
		t.Error("NaN was encoded")
	}
	reader, closed := io.Pipe()
	reader.Close()
	if err := new(Result).Encode(closed); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v from a closed pipe", err)
	}
}
