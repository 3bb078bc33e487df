package host

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

func kernel() string {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return ""
	}
	return unix.ByteSliceToString(name.Release[:])
}

// processor returns the CPU's model, and whether the machine is virtual or physical. Either may be "".
func processor(m *machine) (model, kind string) {
	fs, err := m.proc()
	if err != nil {
		return "", ""
	}
	cpus, err := fs.CPUInfo()
	if err != nil || len(cpus) == 0 {
		return "", ""
	}
	switch flags := cpus[0].Flags; {
	case slices.Contains(flags, "hypervisor"):
		kind = virtual
	case slices.Contains(flags, "sse2"): // only x86 has a flag for a hypervisor
		kind = physical
	default:
		if t, _ := m.coreTime(); t.stolen > 0 {
			kind = virtual
		}
	}
	return cpus[0].ModelName, kind
}

func memoryBytes() uint64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return uint64(info.Totalram) * uint64(info.Unit) //nolint:unconvert // 32 bits wide on some machines
}

// realTime reads a clock that, unlike Go's monotonic one, runs on while the machine is suspended.
func realTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that runs Go has this clock
	return time.Duration(now.Nano())
}
