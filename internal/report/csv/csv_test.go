package csv

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"rpclab/internal/metric"
	"rpclab/result"
)

// rows reads back what is written, by header.
func rows(t *testing.T, trials ...result.Trial) (all []map[string]string) {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, &result.Result{Trials: trials}); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		cells := map[string]string{}
		for i, cell := range record {
			cells[records[0][i]] = cell
		}
		all = append(all, cells)
	}
	return all
}

func TestAbsentValuesAreEmptyAndZeroesAreNot(t *testing.T) {
	calls := result.Metrics{RPS: 2.5, Requests: result.Requests{Sent: 4, OK: 4}, Latency: &result.Latency{Mean: 3, P99: 7}}
	got := rows(t,
		result.Trial{Metrics: calls, Calls: map[string]result.Metrics{"read": calls, "write": {}}, Server: &result.Process{CPUUserS: 1}},
		result.Trial{
			Source: &result.Source{Tool: result.FromGoTest}, Metrics: result.Metrics{Latency: &result.Latency{Mean: 0.00002}},
			Benchmark: &result.Benchmark{AllocsPerOp: new(0.0), Other: map[string]float64{"MB/s": 9}},
		})
	for header, want := range map[string]string{
		"call": ",read,write,", "rps": "2.5,2.5,0,", "failed": "0,0,0,", "latency_p99_ms": "7,7,,", "latency_mean_ms": "3,3,,0.00002",
		"server_cpu_per_request_ms": "250,,,", "server_rss_peak_bytes": ",,,", "allocs_per_op": ",,,0", "bytes_per_op": ",,,",
		"benchmark.MB/s": ",,,9",
	} {
		var cells []string
		for _, row := range got {
			cell, ok := row[header]
			cells = append(cells, cell)
			if !ok {
				t.Fatalf("no column %s", header)
			}
		}
		if strings.Join(cells, ",") != want {
			t.Errorf("%s: got %q, want %s", header, cells, want)
		}
	}
}

func TestTextIsNoFormula(t *testing.T) {
	for given, want := range map[string]string{
		"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "  =a": "'  =a", "＝a": "'＝a", "\t=a": `\t=a`, "a\r\n=b": `a\r\n=b`,
		"a;=b": "a;'=b", `a,"b"=c`: `a,"b"=c`, "\x1b[2J": `\x1b[2J`,
	} {
		row := rows(t, result.Trial{Target: given, Settings: map[string]string{"k": given}, Errors: map[string]int64{given: 1},
			Source: &result.Source{File: given}})[0]
		for _, header := range []string{"target", "setting.k", "commonest_error", "file"} {
			if row[header] != want {
				t.Errorf("%s: got %q, want %q", header, row[header], want)
			}
		}
	}
}

func TestTimesToConnectAndPausesHaveColumns(t *testing.T) {
	var rt result.Runtime
	rt.GCPauseTimes.Record(2 * time.Millisecond)
	var network result.Network
	network.ConnectTimes.Record(4 * time.Millisecond)
	network.ConnectTime = network.ConnectTimes.Summary()
	got := rows(t, result.Trial{
		Metrics:     result.Metrics{Requests: result.Requests{Sent: 1, OK: 1}},
		Connections: result.Connections{Resumed: 3}, Network: &network,
		Insights: map[string]*result.Insight{result.TheServer: {Runtime: &rt}},
	}, result.Trial{})
	for header, want := range map[string]string{
		"connections_resumed": "3", "opening_p50_ms": "4", "opening_p99_ms": "4", "gc_pauses": "1", "gc_pause_p50_ms": "2",
		"gc_pause_p99_ms": "2",
	} {
		if got[0][header] != want || got[1][header] != "" {
			t.Errorf("%s: got %q and %q, want %s and nothing", header, got[0][header], got[1][header], want)
		}
	}
}

func TestEveryCellHasAColumn(t *testing.T) {
	var rt result.Runtime
	rt.GCPauseTimes.Record(time.Millisecond)
	trial := &result.Trial{
		StartedAt: time.Unix(1, 0), Server: &result.Process{}, Network: &result.Network{ConnectTime: &result.Latency{}},
		Proxy: &result.Proxy{Name: "nginx"}, Services: map[string]result.Process{"nginx": {}},
		Insights: map[string]*result.Insight{result.TheServer: {Runtime: &rt}},
	}
	cells := newRow(trial, "")
	trial.Benchmark = &result.Benchmark{}
	cells.addWhole(trial)
	headers := headersOf(&result.Result{})
	for header := range cells {
		if !slices.Contains(headers, header) {
			t.Errorf("no column %s", header)
		}
	}
	for m := range metric.All() {
		cells[m.CSV] = ""
	}
	for _, header := range headers {
		if _, filled := cells[header]; !filled {
			t.Errorf("nothing fills the column %s", header)
		}
	}
}
