package lab

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"rpclab/internal/observe/scrape"
)

func TestAWarmupWaitsForTheCompiler(t *testing.T) {
	seconds := []float64{0.9, 1.5, 1.51, 2, 2.01, 2.02, 2.02, 2.02, -1, 2.02}
	want := "[false false false false false false false true false true]"
	var asked atomic.Int64
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if value := seconds[asked.Add(1)-1]; value < 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "dotnet_jit_compilation_time_seconds_total", value)
		}
	}))
	defer page.Close()
	all := servers{{}, {watch: watch{scraper: scrape.New(scrape.Config{Metrics: page.URL})}}}
	c := compilers{seconds: map[*server]float64{}}
	var resting []bool
	for range seconds {
		resting = append(resting, c.step(t.Context(), all))
	}
	if fmt.Sprint(resting) != want {
		t.Errorf("got %v, want %s", resting, want)
	}
}
