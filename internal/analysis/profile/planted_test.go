package profile

import (
	"bytes"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rpclab/result"
)

const here = "rpclab/internal/analysis/profile."

func snapshot(t *testing.T, kind string) []byte {
	t.Helper()
	runtime.GC() // a heap profile is as of the last collection
	var b bytes.Buffer
	if err := pprof.Lookup(kind).WriteTo(&b, 0); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func traceOf(t *testing.T, work func()) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := trace.Start(&b); err != nil {
		t.Skip("another trace is being taken:", err)
	}
	work()
	trace.Stop()
	return b.Bytes()
}

func find(r *result.Ranking, function string) result.Site {
	if i := slices.IndexFunc(r.Top, func(s result.Site) bool { return s.Function == here+function }); i >= 0 {
		return r.Top[i]
	}
	return result.Site{}
}

// plantedHot counts rounds and not time, so that it gets its samples on a busy machine too.
func plantedHot() (sum uint64) {
	for i := range uint64(150_000_000) {
		sum = (sum ^ i) * 1099511628211
	}
	return sum
}

func TestAHotFunctionIsNamed(t *testing.T) {
	var b bytes.Buffer
	if err := pprof.StartCPUProfile(&b); err != nil {
		t.Skip("another profile is being taken:", err)
	}
	runtime.KeepAlive(plantedHot())
	pprof.StopCPUProfile()
	cpu := readOne(t, "cpu", b.Bytes()).CPU
	if hot := find(&cpu.Ranking, "plantedHot"); hot.Value < cpu.Total/2 || hot.Kind != "handler" || !strings.HasPrefix(hot.Place, "planted_test.go:") {
		t.Errorf("got %+v", cpu.Ranking)
	}
}

func plantedChurn() {
	for range 200 {
		runtime.KeepAlive(strings.Repeat("x", 4<<20))
	}
}

func plantedLeak() (kept []*bytes.Buffer) {
	for range 8 {
		kept = append(kept, new(bytes.Buffer))
		kept[len(kept)-1].Grow(4 << 20)
	}
	return kept
}

func TestAllocationAndALeakAreNamed(t *testing.T) {
	before := snapshot(t, "heap")
	plantedChurn()
	kept := plantedLeak()
	p, errs := Read(map[string][]byte{"heap": snapshot(t, "heap"), "allocs": snapshot(t, "allocs")}, before, 0)
	runtime.KeepAlive(kept)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	if leak := p.HeapGrowth.Top[0]; leak.Function != here+"plantedLeak" || leak.Value < 16<<20 || leak.Kind != "buffers" {
		t.Errorf("the heap grew by %+v", p.HeapGrowth)
	}
	if find(p.Allocs, "plantedChurn").Value < 700<<20 || find(p.HeapGrowth, "plantedChurn").Value > 0 {
		t.Errorf("allocated %+v, and kept %+v", p.Allocs, p.HeapGrowth)
	}
}

const waiters = 20

func plantedWaiter(l sync.Locker) {
	l.Lock()
	defer l.Unlock()
}

// plantedHolder holds its lock for 60 ms from when all the waiters stand at it.
func plantedHolder(held, wanted sync.Locker, all *sync.WaitGroup, meanwhile func()) {
	held.Lock()
	defer held.Unlock()
	for range waiters {
		all.Go(func() { plantedWaiter(wanted) })
	}
	for dump := make([]byte, 1<<20); bytes.Count(dump[:runtime.Stack(dump, true)], []byte("Lock]:\n")) < waiters; {
		time.Sleep(time.Millisecond)
	}
	meanwhile()
	time.Sleep(60 * time.Millisecond)
}

func TestALockAndItsHolderAreNamed(t *testing.T) {
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	var mu sync.Mutex
	var rw sync.RWMutex
	for name, l := range map[string][2]sync.Locker{"mutex": {&mu, &mu}, "writer": {&rw, rw.RLocker()}} {
		data := traceOf(t, func() {
			var all sync.WaitGroup
			all.Go(func() { plantedHolder(l[0], l[1], &all, runtime.GC) })
			all.Wait()
		})
		p, errs := Read(map[string][]byte{"trace": data, "mutex": snapshot(t, "mutex"), "block": snapshot(t, "block")}, nil, 100)
		if len(errs) > 0 || len(p.Trace.Locks) == 0 {
			t.Fatalf("%s: got %+v, %v", name, p.Trace, errs)
		}
		// A waiter that lost its core for long, with the lock, would rightly follow the first.
		lock := p.Trace.Locks[0]
		if lock.Holder != here+"plantedHolder" || lock.Waiter != here+"plantedWaiter" || lock.Waiters != waiters || lock.DurationS < 0.059 ||
			!strings.HasPrefix(lock.Place, "planted_test.go:") || lock.AtS < 100 || lock.Overlap(p.Trace.Span) < 0.059 ||
			slices.ContainsFunc(p.Trace.Locks[1:], func(l result.Lock) bool { return l.DurationS < 0.029 || l.Overlap(lock.Span) > 1e-6 }) {
			t.Errorf("%s: got %+v", name, p.Trace.Locks)
		}
		if s := p.Trace.StatesS; s["lock"] < waiters*0.059 || s["sleep"] < 0.059 || s["running"] <= 0 || len(p.Trace.Pauses) < 2 {
			t.Errorf("%s: got %v, and the pauses %v", name, s, p.Trace.Pauses)
		}
		if find(p.Mutex, "plantedHolder").Value < 0.03 || find(p.Block, "plantedWaiter").Value < waiters*0.03 {
			t.Errorf("%s: held by %+v, and awaited by %+v", name, p.Mutex, p.Block)
		}
	}
}

func TestGoroutinesAreCountedWhereTheyStand(t *testing.T) {
	var mu sync.Mutex
	var all sync.WaitGroup
	var data []byte
	plantedHolder(&mu, &mu, &all, func() { data = snapshot(t, "goroutine") })
	all.Wait()
	if standing := readOne(t, "goroutine", data).Goroutines; find(standing, "plantedWaiter").Value != waiters {
		t.Errorf("got %+v", standing)
	}
}

func TestOtherWaitsAreNoLocks(t *testing.T) {
	data := traceOf(t, func() {
		var all sync.WaitGroup
		cond, done := sync.NewCond(noLock{}), make(chan struct{})
		all.Go(func() { cond.Wait(); close(done) })
		all.Go(func() {
			for tick := time.Tick(20 * time.Millisecond); ; cond.Signal() {
				select {
				case <-done:
					return
				case <-tick:
				}
			}
		})
		finished := make(chan struct{})
		go func() { all.Wait(); close(finished) }()
		<-finished
	})
	// Only two goroutines of the test's wait in other ways. The runtime's own, which are more, do not count.
	got := readOne(t, "trace", data).Trace
	if s := got.StatesS; len(got.Locks) > 0 || s["lock"] > 0 || s["other"] <= 0 || s["other"] > 2*got.DurationS || s["channel"] < 0.019 {
		t.Errorf("got %+v", got)
	}
}

type noLock struct{}

func (noLock) Lock()   {}
func (noLock) Unlock() {}

func TestATraceThatIsCutShortGivesWhatItHas(t *testing.T) {
	var b bytes.Buffer
	if err := trace.Start(&b); err != nil {
		t.Skip("another trace is being taken:", err)
	}
	runtime.GC()
	// A flight recorder's start ends the trace's first generation, which saves waiting a second for that.
	recorder := trace.NewFlightRecorder(trace.FlightRecorderConfig{})
	if err := recorder.Start(); err != nil {
		t.Error(err)
	}
	runtime.GC()
	recorder.Stop()
	trace.Stop()
	whole := readOne(t, "trace", b.Bytes()).Trace
	cut := readOne(t, "trace", b.Bytes()[:b.Len()-10]).Trace
	if len(cut.Pauses) < 2 || cut.DurationS <= 0 || cut.DurationS >= whole.DurationS {
		t.Errorf("got %+v of %+v", cut, whole)
	}
}
