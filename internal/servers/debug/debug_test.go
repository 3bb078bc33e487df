package debug

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/metrics"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

func start(t *testing.T) (get func(path string) []byte) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	pages := Serve(l)
	t.Cleanup(func() { pages.Close() })
	return func(path string) []byte {
		response, err := http.Get("http://" + l.Addr().String() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return page
	}
}

func TestMetricsParseAndLeaveTheWorldRunning(t *testing.T) {
	get := start(t)
	stops := func() (n uint64) {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
		metrics.Read(sample)
		for _, count := range sample[0].Value.Float64Histogram().Counts {
			n += count
		}
		return n
	}
	before := stops()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	parsed, err := parser.TextToMetricFamilies(bytes.NewReader(get("/metrics")))
	if err != nil || len(parsed) != len(families)+2 {
		t.Fatalf("got %d families and %v", len(parsed), err)
	}
	if stops() != before {
		t.Error("the world was stopped")
	}
	h := parsed["go_sched_latencies_seconds"].GetMetric()[0].GetHistogram()
	if buckets := h.GetBucket(); len(buckets) < 20 || buckets[len(buckets)-1].GetCumulativeCount() != h.GetSampleCount() {
		t.Errorf("the histogram is %v", h)
	}
}

func TestNoPageGivesTheCommandLine(t *testing.T) {
	get := start(t)
	for _, path := range []string{"/debug/vars", "/debug/pprof/cmdline"} {
		if bytes.Contains(get(path), []byte(os.Args[0])) {
			t.Errorf("%s gives it", path)
		}
	}
}
