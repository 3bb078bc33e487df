package self

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func TestASlotIsKeptSpareAndGivenBack(t *testing.T) {
	found := runtime.GOMAXPROCS(0)
	ReserveProcs(found)
	ReserveProcs(2)
	ReserveProcs(-found)
	if now := runtime.GOMAXPROCS(0); now != found+3 {
		t.Errorf("GOMAXPROCS is %d after %d workers", now, found+2)
	}
	ReserveProcs(-2)
	if now := runtime.GOMAXPROCS(0); now != found {
		t.Errorf("GOMAXPROCS is left at %d, and was %d", now, found)
	}
}

func TestThisProcessIsRead(t *testing.T) {
	for before := CPU(); CPU() == before; { // it never ends if the reading stands still
		runtime.Gosched()
	}
	if rss := RSS(); runtime.GOOS == "linux" && (rss < 1<<20 || PeakRSS() < 1<<20) {
		t.Errorf("%d bytes are resident, and at most %d were", rss, PeakRSS())
	}
}

func TestOnlyTheFirstCollectionIsPostponed(t *testing.T) {
	percent := func() uint64 {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(samples)
		return samples[0].Value.Uint64()
	}
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	runtime.GC() // so that none is about to begin
	PostponeFirstCollection()
	if now := percent(); now != 200 {
		t.Errorf("GOGC is %d before the first collection", now)
	}
	for percent() != 100 { // it never ends if the setting stays
		runtime.GC()
	}
}
