package gobench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"rpclab/result"
)

// read passes what is written through benchstat's own reader.
func read(t *testing.T, r *result.Result) (lines []*benchfmt.Result, units benchfmt.UnitMetadataMap) {
	t.Helper()
	var text strings.Builder
	if err := Write(&text, r); err != nil {
		t.Fatal(err)
	}
	reader := benchfmt.NewReader(strings.NewReader(text.String()), "out")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Fatalf("%v in\n%s", record, text.String())
		case *benchfmt.Result:
			lines = append(lines, record.Clone())
		}
	}
	return lines, reader.Units()
}

func trial(target string, role result.Role) result.Trial {
	return result.Trial{Target: target, Role: role, Settings: map[string]string{"size": "1 KB"}, Metrics: result.Metrics{
		RPS: 500, Requests: result.Requests{Sent: 4, OK: 3, Failed: 1}, Latency: &result.Latency{Mean: 2, P99: 8},
	}}
}

func TestValuesHaveUnitsThatBenchstatScales(t *testing.T) {
	watched := trial("a", result.RoleRun)
	watched.Server = &result.Process{CPUUserS: 1}
	benchmark := result.Trial{
		Target: "Encode/n=1-8", Role: result.RoleRun, Source: &result.Source{Tool: result.FromGoTest, Host: &result.Host{}},
		Benchmark: &result.Benchmark{Iterations: 9, AllocsPerOp: new(0.0)},
	}
	lines, units := read(t, &result.Result{Host: result.Host{OS: "linux", CPU: "Fast\nBenchmarkX 1 1 ns/op"},
		Trials: []result.Trial{watched, benchmark}})
	var got []string
	for _, line := range lines {
		text := fmt.Sprint(line.GetConfig("goos"), ": ", line.Name, " ", line.Iters)
		for _, v := range line.Values {
			text += fmt.Sprintf(" %.6g %s", v.Value, v.Unit)
		}
		got = append(got, text)
	}
	want := []string{"linux: A 4 0.002 sec/op 500 req/s 0.008 p99-sec 0.333333 cpu-sec/op 0.25 errors/op", ": Encode/n=1-8 9 0 allocs/op"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if units.GetBetter("req/s") != 1 || units.GetBetter("p99-sec") != -1 {
		t.Errorf("the units do not say which way is better: %v", units)
	}
}

func TestOnlyRoundsShareAName(t *testing.T) {
	search := trial("a b", result.RoleSearch)
	cut := trial("a b", result.RoleRun)
	mix := trial("http://h/\n\x1b", result.RoleRun)
	search.Load = result.Load{Model: result.OpenLoop, Rate: 250}
	cut.Interrupted = true
	one := result.Metrics{Requests: result.Requests{Sent: 2, OK: 2}}
	mix.Calls = map[string]result.Metrics{"get": one, "put": one}
	lines, _ := read(t, &result.Result{Sweep: []result.Axis{{Key: "size"}}, Trials: []result.Trial{
		trial("a b", result.RoleRun), trial("A_b", result.RoleRun), trial("a b", result.RoleRun), trial("a b", result.RoleLatency),
		search, cut, mix,
	}})
	var got []string
	for _, line := range lines {
		got = append(got, line.Name.String())
	}
	const url = `Http_h_\n\x1b/size=1_KB`
	want := []string{
		"A_b/size=1_KB", "A_b#02/size=1_KB", "A_b/size=1_KB", "A_b/size=1_KB/role=latency", "A_b/size=1_KB/role=search/offered=250",
		url, url + "/call=get", url + "/call=put",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
