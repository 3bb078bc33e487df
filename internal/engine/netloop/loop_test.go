package netloop

import (
	"slices"
	"sync"
	"testing"
	"time"
)

// patience is how long a test waits for what should come at once.
const patience = 20 * time.Second

func newLoop(t *testing.T) *Loop { return newLoopBy(t, New) }

// onEachLoop runs the test on a loop that sleeps on its thread, and on one that parks.
func onEachLoop(t *testing.T, test func(*testing.T, *Loop)) {
	t.Run("on its thread", func(t *testing.T) { test(t, newLoop(t)) })
	t.Run("parking", func(t *testing.T) { test(t, newLoopBy(t, NewParking)) })
}

func newLoopBy(t *testing.T, create func() (*Loop, error)) *Loop {
	t.Helper()
	l, err := create()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// turn runs the loop until done. Nothing but an event can end a wait before the test fails.
func turn(t *testing.T, l *Loop, done func() bool) {
	t.Helper()
	for deadline := Now() + patience; !done(); {
		l.Flush()
		l.Wait(deadline)
		if l.Now >= deadline {
			t.Fatal("the loop was never woken")
		}
	}
}

func TestWaitSleepsUntilItsTime(t *testing.T) { onEachLoop(t, sleepsUntilItsTime) }

func sleepsUntilItsTime(t *testing.T, l *Loop) {
	// The first wait leaves a timer that is set too late for the next.
	l.Post(func() {})
	l.Wait(Now() + time.Hour)
	for _, length := range []time.Duration{30 * time.Millisecond, 100 * time.Microsecond, 10 * time.Millisecond} {
		until, turns := Now()+length, 0
		for ; l.Now < until; turns++ {
			l.Wait(until)
		}
		if turns > 5 { // a signal may end a wait
			t.Errorf("a wait of %v took %d turns", length, turns)
		}
	}
	idle := l.Idle
	l.Wait(0)
	if idle == 0 || l.Idle != idle {
		t.Errorf("idle for %v after sleeping, and %v after a mere look", idle, l.Idle)
	}
}

func TestPostedTasksRunInOrder(t *testing.T) { onEachLoop(t, runsTasksInOrder) }

func runsTasksInOrder(t *testing.T, l *Loop) {
	const each = 2000
	var ran [4][]int
	var posters sync.WaitGroup
	total := 0
	for poster := range ran {
		posters.Go(func() {
			for i := range each {
				l.Post(func() { ran[poster], total = append(ran[poster], i), total+1 })
			}
		})
	}
	turn(t, l, func() bool { return total == each*len(ran) })
	posters.Wait()
	for _, order := range ran {
		if !slices.IsSorted(order) {
			t.Error("tasks ran out of order")
		}
	}
}

func TestCloseRunsWhatWasPostedAndTakesNoMore(t *testing.T) {
	l, err := New()
	if err != nil {
		t.Fatal(err)
	}
	ran := false
	l.Post(func() { ran = true })
	l.Close()
	if took := l.Post(func() {}); !ran || took {
		t.Errorf("the earlier task ran: %v; a later one was taken: %v", ran, took)
	}
}
