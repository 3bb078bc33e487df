package scrape

import (
	"math"
	"slices"
	"time"

	"rpclab/result"
)

// A stat is one number of a runtime's account.
type stat int

const (
	gcCycles stat = iota
	gcPauseS
	allocatedBytes
	allocatedObjects
	heapBytes // the gauges begin here
	heapLiveBytes
	heapGoalBytes
	stackBytes
	goroutines
	statCount
)

func (f stat) counter() bool { return f < heapBytes }

// possible refuses what no runtime counts. A gauge of 0 is not yet known, as the live heap is before a collection.
func (f stat) possible(value float64) bool {
	return value >= 0 && value < math.MaxInt64 && (f.counter() || value > 0)
}

// seriesNames is empty for a stat without a time series.
var seriesNames = [statCount]string{
	gcCycles: result.SeriesGCCycles, gcPauseS: result.SeriesGCPause, allocatedBytes: result.SeriesAllocated,
	heapBytes: result.SeriesHeap, heapLiveBytes: result.SeriesHeapLive, heapGoalBytes: result.SeriesHeapGoal,
	goroutines: result.SeriesGoroutines,
}

// A window gathers the readings between one Begin and its End.
type window struct {
	began    time.Time // what times count from until End
	origin   time.Time // and from then on
	from     map[*source]string
	accounts map[*source]*account // of each metrics page
	// owners keeps a stat with one source, as two count a little differently and at different times.
	owners                [statCount]*source
	initial, latest, peak [statCount]float64
	closed                [statCount]bool // whether the last reading had it
	restarted             bool
	allocatesInSteps      bool
	timeSeries            result.TimeSeriesSet

	pauses          pauses
	pausesFrom      *source
	log             *pauseLog // nil unless they come from that
	schedulerBefore []bucket
	scheduler       *result.SchedulerLatency
	series          *seriesSet
	seriesFrom      *source
}

func newWindow(selectors []selector, pages []*source) *window {
	w := &window{began: time.Now(), from: map[*source]string{}, accounts: map[*source]*account{}, series: newSeriesSet(selectors)}
	for _, page := range pages {
		w.accounts[page] = newAccount(w.began)
	}
	return w
}

// needs reports whether s can add anything now.
func (w *window) needs(s *source, when moment) bool {
	switch {
	case s == nil || !s.live:
		return false
	case s == w.seriesFrom || slices.Contains(w.owners[:], s) || w.hasCPU(s):
		return true
	}
	// A page of memstats stops the server's world. For pauses alone it can wait until their ring is half full.
	return s == w.pausesFrom && (when == last || w.latest[gcCycles]-float64(w.pauses.cycles) >= ringSize/2)
}

func (w *window) hasCPU(s *source) bool { return w.accounts[s] != nil && w.accounts[s].readings > 0 }

// add takes a reading of s, or nil for one that failed.
func (w *window) add(s *source, r *reading, when moment) {
	if a := w.accounts[s]; a != nil && s.down {
		a.wasDown()
	} else if a != nil {
		a.add(r, when)
	}
	if r == nil || s.onlyUsage {
		return
	}
	w.from[s] = r.from
	w.allocatesInSteps = w.allocatesInSteps || r.allocatesInSteps
	atS := r.answered.Sub(w.began).Seconds()
	for f, value := range r.stats {
		if f.possible(value) {
			w.addStat(s, f, value, atS, when)
		}
	}
	if when == first && r.pauses != nil && w.pausesFrom == nil {
		w.pausesFrom = s
		w.pauses = pauses{cycles: r.pauses.cycles, asked: r.asked}
	} else if s == w.pausesFrom && r.pauses != nil {
		w.pauses.add(r, when)
	}
	if r.from != fromPrometheus {
		return
	}
	switch when {
	case first:
		w.schedulerBefore = r.scheduler
		if len(w.series.selectors) > 0 {
			w.seriesFrom = s
		}
	case last:
		w.scheduler = schedulerLatency(w.schedulerBefore, r.scheduler)
	}
	w.series.add(r, atS, when)
}

func (w *window) addStat(s *source, f stat, value, atS float64, when moment) {
	if w.owners[f] == nil && (when == first || !f.counter()) {
		w.owners[f], w.initial[f] = s, value
	}
	if w.owners[f] != s {
		return
	}
	w.restarted = w.restarted || f.counter() && value < w.latest[f]
	w.latest[f] = value
	w.peak[f] = max(w.peak[f], value)
	w.closed[f] = when == last
	switch name := seriesNames[f]; {
	case name == "":
	case f.counter():
		w.timeSeries.Count(name, atS, value-w.initial[f])
	default:
		w.timeSeries.Gauge(name, atS, value)
	}
}

// rise returns nil, and drops the counter's time series, unless it ran from the first reading to the last.
func rise[T int64 | float64](w *window, f stat) *T {
	if !w.closed[f] || w.restarted {
		delete(w.timeSeries, seriesNames[f])
		return nil
	}
	return new(T(w.latest[f] - w.initial[f]))
}

// runtime returns nil if no source had any stat.
func (w *window) runtime(origin time.Time) *result.Runtime {
	if w.allocatesInSteps && w.latest[gcCycles]-w.initial[gcCycles] < minStepCycles {
		w.closed[allocatedBytes] = false
	}
	r := &result.Runtime{
		GCCycles:         rise[int64](w, gcCycles),
		GCPauseS:         rise[float64](w, gcPauseS),
		AllocatedBytes:   rise[int64](w, allocatedBytes),
		AllocatedObjects: rise[int64](w, allocatedObjects),
		HeapBytes:        uint64(w.peak[heapBytes]),
		HeapLiveBytes:    uint64(w.peak[heapLiveBytes]),
		StackBytes:       uint64(w.peak[stackBytes]),
		Goroutines:       int64(w.peak[goroutines]),
		TimeSeries:       w.timeSeries,
	}
	if !w.restarted {
		if w.log == nil || w.log.failure == nil && w.closed[gcCycles] {
			r.GCPauses = w.pauses.spans(origin)
			r.GCPauseTimes = w.pauses.all
		}
		if w.log != nil && r.GCPauseS != nil {
			*r.GCPauseS = totalPause(*r.GCPauseS, w.pauses.total.Seconds())
		}
		r.Scheduler = w.scheduler
		if r.GCPauseS == nil && w.pauses.closed && !w.pauses.missed { // pprof gives no sum of its own
			r.GCPauseS = new(w.pauses.total.Seconds())
		}
	}
	r.TimeSeries.Shift(w.began.Sub(origin).Seconds())
	for _, name := range []string{fromPrometheus, fromExpvar, fromPprof} {
		gave := func(s *source) bool { return w.from[s] == name }
		if slices.ContainsFunc(w.owners[:], gave) || len(r.GCPauses) > 0 && gave(w.pausesFrom) {
			r.Sources = append(r.Sources, name)
		}
	}
	if r.Sources == nil {
		return nil
	}
	return r
}
