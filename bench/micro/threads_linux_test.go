package micro

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func onGoroutine(f func()) { go f() }

// onThread gives f a thread to itself. The thread ends with a goroutine that is locked to it, so the
// runtime must start one for each call.
func onThread(f func()) {
	go func() {
		runtime.LockOSThread()
		f()
	}()
}

var starters = []struct {
	name  string
	start func(func())
}{{"goroutine", onGoroutine}, {"thread", onThread}}

// BenchmarkStart starts one, and waits until it has run.
func BenchmarkStart(b *testing.B) {
	for _, kind := range starters {
		b.Run("kind="+kind.name, func(b *testing.B) {
			ran := make(chan struct{})
			report := func() { ran <- struct{}{} }
			for b.Loop() {
				kind.start(report)
				<-ran
			}
		})
	}
}

func TestNoThreadIsUsedTwice(t *testing.T) {
	ids, seen := make(chan int), map[int]bool{}
	for range 100 {
		onThread(func() { ids <- unix.Gettid() })
		seen[<-ids] = true
	}
	if len(seen) != 100 {
		t.Errorf("100 starts had %d threads", len(seen))
	}
}

// BenchmarkSwitch has two take turns, and an operation is one turn. A locked thread is what a Go
// program can have, and is woken through Go's scheduler, often on another core. A kernel thread
// shares its core with the other, and costs only the kernel's switch and a futex's calls.
func BenchmarkSwitch(b *testing.B) {
	b.Run("kind=goroutine", func(b *testing.B) { alternate(b.N, onGoroutine, newChannelBaton(), func(int) {}) })
	b.Run("kind=kernel-thread", func(b *testing.B) { alternate(b.N, onOneCore(b), new(futexBaton), func(int) {}) })
	b.Run("kind=locked-thread", func(b *testing.B) { alternate(b.N, onThread, newChannelBaton(), func(int) {}) })
}

// baton is held by side 0 or side 1, and at first by 0.
type baton interface {
	await(side int)
	passTo(side int)
}

func alternate(turns int, start func(func()), b baton, turn func(side int)) {
	var both sync.WaitGroup
	both.Add(2)
	for side := range 2 {
		start(func() {
			defer both.Done()
			for n := side; n < turns; n += 2 {
				b.await(side)
				turn(side)
				b.passTo(1 - side)
			}
		})
	}
	both.Wait()
}

type channelBaton [2]chan struct{}

func newChannelBaton() baton {
	b := &channelBaton{make(chan struct{}, 1), make(chan struct{}, 1)}
	b.passTo(0)
	return b
}

func (b *channelBaton) await(side int)  { <-b[side] }
func (b *channelBaton) passTo(side int) { b[side] <- struct{}{} }

type futexBaton struct{ holder atomic.Uint32 }

// From linux/futex.h, with FUTEX_PRIVATE_FLAG.
const futexWait, futexWake = 128, 129

func (b *futexBaton) await(side int) {
	for b.holder.Load() != uint32(side) {
		b.futex(futexWait, 1-side)
	}
}

func (b *futexBaton) passTo(side int) {
	b.holder.Store(uint32(side))
	b.futex(futexWake, 1)
}

// futex drops its error: a wait fails only when it is interrupted or needless, and await looks again.
func (b *futexBaton) futex(operation uintptr, value int) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.holder)), operation, uintptr(value), 0, 0, 0)
}

// onOneCore returns a starter whose threads all share a core.
func onOneCore(tb testing.TB) func(func()) {
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		tb.Fatal(err)
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	return func(f func()) {
		onThread(func() {
			if err := unix.SchedSetaffinity(0, &one); err != nil {
				tb.Error(err)
			}
			f()
			_ = unix.SchedSetaffinity(0, &allowed) // the main thread never ends, and children would inherit its core
		})
	}
}

func TestTheTwoSidesTakeTurns(t *testing.T) {
	const turns = 101
	check := func(name string, start func(func()), b baton, ownThreads bool) {
		var taken atomic.Int64
		var threads [2]int
		alternate(turns, start, b, func(side int) {
			threads[side] = unix.Gettid()
			if int(taken.Add(1)-1)%2 != side {
				t.Errorf("%s: side %d went out of turn", name, side)
			}
		})
		if taken.Load() != turns || ownThreads && threads[0] == threads[1] {
			t.Errorf("%s: %d turns, on threads %v", name, taken.Load(), threads)
		}
	}
	check("goroutines", onGoroutine, newChannelBaton(), false)
	check("kernel threads", onOneCore(t), new(futexBaton), true)
	check("locked threads", onThread, newChannelBaton(), true)
}
