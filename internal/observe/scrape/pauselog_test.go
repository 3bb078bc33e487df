package scrape

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// loggingServer gains so many pauses with each metrics page. Pause n lasts n+1 µs, and each ended a second ago.
func loggingServer(t *testing.T, gain int64, skew time.Duration) string {
	var count atomic.Int64
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			fmt.Fprintf(w, "go_gc_duration_seconds_count %d\nrpclab_gc_pauses_total %[1]d\n", count.Add(gain))
			return
		}
		from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
		from = min(max(from, count.Load()-pauseLogSize), count.Load())
		now := time.Now().Add(skew).UnixMicro()
		fmt.Fprintln(w, now, from)
		for n := from; n < count.Load(); n++ {
			fmt.Fprintln(w, now-1e6, 1000*(n+1))
		}
	})
}

func TestAPauseLogIsReadBeforeItOverflows(t *testing.T) {
	const gain = pauseLogSize / 3
	for _, skew := range []time.Duration{0, time.Hour} {
		began := time.Now()
		r, _, errs := watch(t, New(Config{Metrics: loggingServer(t, gain, skew)}), 4)
		wantErrors(t, errs)
		if r.GCPauseTimes.Count() != 5*gain || len(r.GCPauses) != maxPauses {
			t.Fatalf("got %d pauses, and the times of %d", r.GCPauseTimes.Count(), len(r.GCPauses))
		}
		for _, span := range r.GCPauses {
			endS := span.AtS + span.DurationS
			if span.DurationS <= (6*gain-maxPauses)*1e-6 || math.Abs(endS+1) > 0.01+time.Since(began).Seconds() {
				t.Fatalf("with a skew of %v, a pause is %+v", skew, span)
			}
		}
	}
}

func TestABadPauseLogCostsOnlyThePauses(t *testing.T) {
	r, _, errs := watch(t, New(Config{Metrics: pages(t, "go_gc_duration_seconds_count 1\nrpclab_gc_pauses_total 1\n")}), 0)
	wantErrors(t, errs, "the log of GC pauses is not")
	if r.GCCycles == nil || !r.GCPauseTimes.IsZero() {
		t.Errorf("got %+v", r)
	}
}

func TestTheLogStandsForASumThatIsRoundedOrShort(t *testing.T) {
	for name, c := range map[string]struct{ own, logged, want float64 }{
		"rounded up":         {0.054 - 0.053, 0.0002, 0.0002},
		"lacks some pauses":  {0.040, 0.048, 0.048},
		"the log lacks some": {0.040, 0.020, 0.040},
		"the log has none":   {0.001, 0, 0.001},
		"an exact sum":       {0.00123, 0.0002, 0.00123},
	} {
		if got := totalPause(c.own, c.logged); got != c.want {
			t.Errorf("%s: got %g s, want %g", name, got, c.want)
		}
	}
}
