package observe

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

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
	w := Attach(Options{}, Server{}, Server{Endpoints: scrape.Config{Metrics: page.URL}})
	atRest := w.CompilersAtRest(time.Second)
	var resting []bool
	for range seconds {
		resting = append(resting, atRest(t.Context()))
	}
	if fmt.Sprint(resting) != want {
		t.Errorf("got %v, want %s", resting, want)
	}
}
