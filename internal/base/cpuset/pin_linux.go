package cpuset

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const canPin = true

// affinity keeps PinSelf away from a thread that has taken on a child's CPUs to fork it.
var affinity sync.Mutex

// PinSelf confines every thread of this process to cpus, until restore is called. GOMAXPROCS
// follows at once, unless the environment sets it. nil means all of [Allowed].
func PinSelf(cpus []int) (restore func(), err error) {
	affinity.Lock()
	defer affinity.Unlock()
	before, wanted, err := masks(cpus)
	if err != nil {
		return nil, err
	}
	if err := pinThreads(&wanted); err != nil {
		_ = pinThreads(&before)
		return nil, fmt.Errorf("pinning rpclab to CPUs %v: %w", cpus, err)
	}
	return func() {
		affinity.Lock()
		defer affinity.Unlock()
		_ = pinThreads(&before) // fails only if those CPUs have been taken away
	}, nil
}

// pinThreads repeats until it finds no new thread, since one that it has yet to pin may start another.
func pinThreads(mask *unix.CPUSet) error {
	pinned := map[int]bool{}
	for more := true; more; {
		threads, err := procfs.AllThreads(os.Getpid())
		if err != nil {
			return err
		}
		more = false
		for _, thread := range threads {
			if pinned[thread.PID] {
				continue
			}
			pinned[thread.PID], more = true, true
			if err := unix.SchedSetaffinity(thread.PID, mask); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	// The runtime would notice by itself, but up to a second into a trial.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.SetDefaultGOMAXPROCS()
	}
	return nil
}

// WithThreadOn calls fork with the current thread on cpus, which a child then inherits. The caller
// has locked its goroutine to the thread.
func WithThreadOn(cpus []int, fork func() error) error {
	affinity.Lock()
	defer affinity.Unlock()
	before, wanted, err := masks(cpus)
	if err != nil {
		return err
	}
	if wanted != before {
		if err := unix.SchedSetaffinity(0, &wanted); err != nil {
			return fmt.Errorf("pinning to CPUs %v: %w", cpus, err)
		}
		defer func() { _ = unix.SchedSetaffinity(0, &before) }()
	}
	return fork()
}

// masks returns the current thread's affinity, and that which stands for cpus.
func masks(cpus []int) (current, wanted unix.CPUSet, err error) {
	if len(cpus) == 0 {
		cpus = allowedAtStart
	}
	// The kernel would drop a forbidden CPU in silence, as long as one other remained.
	if err := Check(cpus); err != nil {
		return current, wanted, err
	}
	for _, cpu := range cpus {
		wanted.Set(cpu)
	}
	return current, wanted, os.NewSyscallError("sched_getaffinity", unix.SchedGetaffinity(0, &current))
}

func readAllowed() []int {
	var mask unix.CPUSet
	_ = unix.SchedGetaffinity(0, &mask) // masks reports a failure, when it matters
	var cpus []int
	for cpu := 0; len(cpus) < mask.Count(); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// physicalCore names a CPU's core by the list of its hyperthreads, or by the CPU if there is none.
func physicalCore(cpu int) string {
	siblings, err := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
	if err != nil {
		return strconv.Itoa(cpu)
	}
	return string(siblings)
}
