package scrape

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"rpclab/result"
)

func TestSeries(t *testing.T) {
	page := func(ok, queue int, more string) string {
		return fmt.Sprintf(`# TYPE calls counter
calls{path="/a b",code="200"} %d
calls{path="/c",code="200"} 1
%s
# TYPE queue gauge
queue %d 1700000000000
queue_count 99
# TYPE wait_seconds summary
wait_seconds{quantile="0.5"} 1
wait_seconds_sum %[1]d.5
wait_seconds_count %[1]d
# TYPE sent counter
sent_total %[1]d # {trace_id="a"} 1
# EOF
`, ok, more, queue)
	}
	const late = `calls{path="/a b",code="500"} `
	address := pages(t, page(10, 3, "gone_total 1"), page(15, 8, "gone_total 2"), page(2, 1, late+"4"), page(3, 0, late+"6"))
	w := New(Config{Metrics: address, Series: []string{
		`calls{path="/a b"}`, `calls{code="500"}`, "queue", "wait_seconds", "sent_total", "gone_total",
		"qeue", `calls{code="404"}`, `calls{code=~"5.."}`,
	}})
	r, timeSeries, errs := watch(t, w, 2)
	wantErrors(t, errs, "is not a selector", `no series "qeue"; the nearest is "queue"`, "has the labels of")
	got := map[string]string{}
	for name, series := range timeSeries {
		got[name] = fmt.Sprint(series.Counter, series.Values)
	}
	want := map[string]string{
		`calls{code="200",path="/a b"}`: "true [0 5 7 8]",
		`calls{code="500",path="/a b"}`: "true [0 0 4 6]",
		"queue":                         "false [3 8 1 0]",
		"wait_seconds_sum":              "true [0 5 7.5 8.5]",
		"wait_seconds_count":            "true [0 5 7 8]",
		"sent_total":                    "true [0 5 7 8]",
	}
	if r != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %q", r, got)
	}
}

func TestASelectorIsBounded(t *testing.T) {
	var page strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&page, "calls_total{user=\"%d\"} 1\n", i)
	}
	_, timeSeries, errs := watch(t, New(Config{Metrics: pages(t, page.String()),
		Series: []string{"calls_total", `calls_total{user="4999"}`}}), 0)
	wantErrors(t, errs, "more than 20 series")
	if len(timeSeries) != result.MaxSeries+1 {
		t.Errorf("there are %d series", len(timeSeries))
	}
}

func TestNothingToRead(t *testing.T) {
	_, _, errs := watch(t, New(Config{Metrics: pages(t, "other 1\n")}), 0)
	wantErrors(t, errs, "--series")
	_, _, errs = watch(t, New(Config{Series: []string{"a"}}), 0)
	wantErrors(t, errs, "--metrics")
	_, _, errs = watch(t, New(Config{Metrics: pages(t, `{"memstats":{"TotalAlloc":1}}`), Series: []string{"a"}}), 0)
	wantErrors(t, errs, "is expvar's")
}

func TestAnyTextIsReadOrRefused(t *testing.T) {
	pieces := []string{
		"a", "a_sum", "go_goroutines", schedulerBuckets, "{", "}", "{}", `"a"`, `{le="1"}`, `le="+Inf"`, "__name__", "=", ",",
		" ", " 1", " 1\n", " NaN", " -1", "\n", "# TYPE a histogram\n", "#", `\`, `"`, "\xff",
	}
	known, _ := parseSelector("a")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var text string
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		if s, err := parseSelector(text); err == nil && !strings.Contains(text, s.name) {
			t.Fatalf("%q selects %q", text, s.name)
		}
		if r, err := parsePrometheus([]byte(text), []selector{known}, last); (r == nil) == (err == nil) {
			t.Fatalf("%q gives %v and %v", text, r, err)
		}
	}
}
