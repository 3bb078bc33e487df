package result

import (
	"strings"
	"testing"
	"time"
)

// allHeld is n connections that all opened in a second and stayed, at so many bytes each on both sides.
func allHeld(n int64, each uint64, beganAt time.Time) *Held {
	memory := func() *HeldMemory { return &HeldMemory{BeforeBytes: 1e7, HeldBytes: 1e7 + uint64(n)*each} }
	h := &Held{Asked: n, Opened: n, Standing: n, AtEnd: n, BeganAt: beganAt, SetupS: 1, Server: memory(), Generator: memory()}
	h.Summarize()
	return h
}

func TestHeldSideBySideSpansFromTheFirstToTheLast(t *testing.T) {
	early := allHeld(100, 2000, time.Unix(50, 0))
	late := allHeld(300, 4000, time.Unix(51, 0))
	late.Server = nil
	for _, order := range [][]*Held{{early, late}, {late, early}} {
		var sum Sum
		for _, h := range order {
			sum.Add(&Trial{Held: h})
		}
		all := sum.Trial().Held
		if !all.BeganAt.Equal(early.BeganAt) || all.SetupS != 2 || all.SetupRate != 200 || all.Server != nil || *all.Generator.PerConnectionBytes != 3500 || !all.addsUp() {
			t.Errorf("got %+v", all)
		}
	}
}

func TestMemoryPerConnectionIsAbsentWhereItWouldMislead(t *testing.T) {
	short := allHeld(1000, 2000, time.Time{})
	shrunk := allHeld(1000, 0, time.Time{})
	short.Standing = 989
	for why, h := range map[string]*Held{"under 99%": short, "did not grow": shrunk, "takes 100": allHeld(99, 2000, time.Time{})} {
		h.Summarize()
		if h.Server.PerConnectionBytes != nil || !strings.Contains(h.WhyUndivided(h.Server), why) {
			t.Errorf("%s: got %+v, as %q", why, h.Server, h.WhyUndivided(h.Server))
		}
		// Nor do other rounds make up for it.
		if all := Merge([]*Trial{{Held: allHeld(100_000, 2000, time.Time{})}, {Held: h}}).Held; all.Server.PerConnectionBytes != nil {
			t.Errorf("%s: the rounds together have %v", why, *all.Server.PerConnectionBytes)
		}
	}
	all := Merge([]*Trial{{Held: allHeld(100, 2000, time.Time{})}, {Held: allHeld(100, 4000, time.Time{})}}).Held
	if *all.Server.PerConnectionBytes != 3000 || all.SetupRate != 100 {
		t.Errorf("two rounds: got %+v", all)
	}
}

func TestHeldCountsMustAddUp(t *testing.T) {
	h := allHeld(10, 1, time.Time{})
	h.Dropped++
	if (&Trial{Held: h}).check(1) == nil {
		t.Error("more were dropped and held than opened, and that passed")
	}
}
