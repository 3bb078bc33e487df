package host

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/base/units"
	"rpclab/internal/observe/cgroup"
)

// Past these, a finding is a concern.
const (
	// minSockets has room for a connection for each of an open loop's 10,000 calls in flight.
	minSockets = 16_000
	minMemory  = 1e9
	// minBacklog and minTCPBuffer are Linux's own defaults.
	minBacklog    = 4096
	minTCPBuffer  = 4 << 20
	maxSwappiness = 10
)

// atLeast reads a limit that a command can raise.
func atLeast(limit uint64, minimum float64, concern string, reach func(want float64) string) reading {
	r := reading{value: units.Count(int64(min(limit, math.MaxInt64))), number: number(limit), reach: reach}
	if float64(limit) < minimum {
		r.concern, r.remedy = concern, reach(minimum)
	}
	return r
}

func checkMemory(_ context.Context, m *machine) (reading, error) {
	bytes, file := cgroup.MemoryLimit(m.root, m.pid, m.memoryBytes)
	if bytes == 0 {
		return reading{}, errors.New("the system does not tell its size")
	}
	r := reading{value: units.Size(float64(bytes)), number: number(bytes)}
	if bytes < minMemory {
		r.concern = "A server under load may run out of memory here. Give it more, or run it on another machine."
		r.remedy = runRemote
	}
	if file != "" {
		r.value += ", a cgroup's limit"
		r.reach = func(want float64) string {
			if want > float64(m.memoryBytes) {
				return ""
			}
			return writeTo(fmt.Sprintf("%.0f", math.Ceil(want/(1<<20))*(1<<20)), shellquote.Join(file)) // the kernel rounds down to pages
		}
		if command := r.reach(minMemory); command != "" {
			r.remedy = command
		}
	}
	return r, nil
}

func (m *machine) raiseFiles(want float64) string {
	if m.os != linux {
		return fmt.Sprintf("sudo sysctl -w kern.maxfilesperproc=%.0f && ulimit -n %.0[1]f", want)
	}
	return fmt.Sprintf("sudo prlimit --pid $$ --nofile=%.0f", want)
}

func checkFiles(_ context.Context, m *machine) (reading, error) {
	limit, err := m.fileLimit()
	return atLeast(limit, minSockets, "Each connection takes a file, so rpclab cannot hold more than this.", m.raiseFiles), err
}

func checkServerFiles(_ context.Context, m *machine) (reading, error) {
	limit, err := m.serverFileLimit()
	const concern = "A server that rpclab starts can accept no more connections than this, " +
		"unless it raises its own limit, as Go and Java do."
	return atLeast(limit, minSockets, concern, func(want float64) string {
		if hard, _ := m.fileLimit(); want > float64(hard) {
			return m.raiseFiles(want)
		}
		return fmt.Sprintf("ulimit -Sn %.0f", want)
	}), err
}

func checkPorts(_ context.Context, m *machine) (reading, error) {
	const name, first, last = "net.ipv4.ip_local_port_range", 1024, 65535
	ends, err := m.sysctl(name, 2)
	if err != nil {
		return reading{}, err
	}
	const concern = "Each connection to one address takes a local port, and keeps it for a minute after it closes."
	r := atLeast(uint64(max(ends[1]-ends[0]+1, 0)), minSockets, concern, func(want float64) string {
		if from := last + 1 - int(want); from >= first {
			return fmt.Sprintf("sudo sysctl -w %s='%d %d'", name, min(from, 32768), last)
		}
		return ""
	})
	r.value += fmt.Sprintf(" (%d-%d)", ends[0], ends[1])
	return r, nil
}

func checkSomaxconn(_ context.Context, m *machine) (reading, error) {
	const name = "net.core.somaxconn"
	backlog, err := m.sysctl(name, 1)
	if err != nil {
		return reading{}, err
	}
	const concern = "A burst of connections overflows a server's queue, and each that is dropped waits a second to try again."
	return atLeast(uint64(max(backlog[0], 0)), minBacklog, concern, func(want float64) string {
		return fmt.Sprintf("sudo sysctl -w %s=%.0f", name, want)
	}), nil
}

// checkTCPBuffers reads the most that the kernel grows a socket's buffers to.
func checkTCPBuffers(_ context.Context, m *machine) (reading, error) {
	names := [2]string{"net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"}
	var sizes [2][]int // the least, the first and the most
	for i, name := range names {
		values, err := m.sysctl(name, 3)
		if err != nil {
			return reading{}, err
		}
		sizes[i] = values
	}
	const concern = "Small buffers hold back large messages and streams, the more so over a long path."
	r := atLeast(uint64(max(min(sizes[0][2], sizes[1][2]), 0)), minTCPBuffer, concern, func(want float64) string {
		command := "sudo sysctl -w"
		for i, size := range sizes {
			if float64(size[2]) < want {
				command += fmt.Sprintf(" %s='%d %d %.0f'", names[i], size[0], size[1], want)
			}
		}
		return command
	})
	r.value = fmt.Sprintf("up to %s to receive, %s to send", units.Size(float64(sizes[0][2])), units.Size(float64(sizes[1][2])))
	return r, nil
}

func checkSwappiness(_ context.Context, m *machine) (reading, error) {
	swappiness, err := m.sysctl("vm.swappiness", 1)
	if err != nil {
		return reading{}, err
	}
	r := reading{value: strconv.Itoa(swappiness[0]), number: number(swappiness[0]), reach: func(want float64) string {
		return fmt.Sprintf("sudo sysctl -w vm.swappiness=%.0f", want)
	}}
	if m.lacksSwap() {
		r.value += ", with no swap"
	} else if swappiness[0] > maxSwappiness {
		r.concern = "A server's idle memory may be swapped out, which lowers its size and lengthens its tail."
		r.remedy = r.reach(maxSwappiness)
	}
	return r, nil
}

func (m *machine) lacksSwap() bool {
	fs, err := m.proc()
	if err != nil {
		return false
	}
	memory, err := fs.Meminfo()
	return err == nil && memory.SwapTotal != nil && *memory.SwapTotal == 0
}
