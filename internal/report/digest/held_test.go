package digest

import (
	"fmt"
	"slices"
	"testing"

	"rpclab/result"
)

func TestAMillionIsExtrapolatedFromTheStepsThatWereHeld(t *testing.T) {
	r := &result.Result{Complete: true, Targets: []string{"a", "lone"},
		Sweep: []result.Axis{{Key: "hold-connections", Values: []string{"1000", "5000", "50000"}}}}
	add := func(target string, asked, held int64) {
		// The server has 20 MB at first, spends 80 MB once, and 10 KB on each.
		h := &result.Held{Asked: asked, Opened: held, Failed: asked - held, Standing: held, AtEnd: held,
			Server: &result.HeldMemory{BeforeBytes: 20e6, HeldBytes: uint64(100e6 + 10e3*held)}}
		h.Summarize()
		r.Trials = append(r.Trials, result.Trial{Target: target, Role: result.RoleLatency, Round: 1, Held: h,
			Settings: map[string]string{"hold-connections": fmt.Sprint(asked)}})
	}
	add("a", 1000, 1000)
	add("a", 5000, 5000)
	add("a", 50000, 19990)
	add("lone", 1000, 1000)
	sections := Of(r).Sections
	i := slices.IndexFunc(sections, func(s Section) bool { return s.Title == "A million connections" })
	if i < 0 {
		t.Fatalf("no extrapolation in %+v", sections)
	}
	if got, want := fmt.Sprint(sections[i].Tables[0].Rows), "[[a 5,000 150 MB 10.0 KB 10.1 GB]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALoneStepIsExtrapolatedByWhatEachFurtherConnectionTook(t *testing.T) {
	r := &result.Result{Complete: true, Targets: []string{"a"}}
	for round := 1; round <= 2; round++ {
		// The server has 20 MB at first, spends 80 MB once, and 10 KB on each.
		further := &result.HeldGrowth{Connections: 6000, ResidentBytes: 60e6, ReservedBytes: 6e9}
		h := &result.Held{Asked: 8000, Opened: 8000, Standing: 8000, AtEnd: 8000,
			Server: &result.HeldMemory{BeforeBytes: 20e6, HeldBytes: 180e6, Further: further}}
		h.Summarize()
		r.Trials = append(r.Trials, result.Trial{Target: "a", Role: result.RoleLatency, Round: round, Held: h})
	}
	sections := Of(r).Sections
	i := slices.IndexFunc(sections, func(s Section) bool { return s.Title == "A million connections" })
	if i < 0 {
		t.Fatalf("no extrapolation in %+v", sections)
	}
	if got, want := fmt.Sprint(sections[i].Tables[0].Rows), "[[a 8,000 180 MB 10.0 KB 10.1 GB]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
