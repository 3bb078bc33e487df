//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// usage is what the kernel charged to a whole process.
type usage struct {
	cpu       time.Duration
	peakBytes int64
	// ownBytes is the peak of its anonymous memory, which leaves out the pages of its binary and its libraries.
	ownBytes int64
}

func cpuOf(u *syscall.Rusage) time.Duration { return time.Duration(u.Utime.Nano() + u.Stime.Nano()) }

// launcher forks a shell that waits for the end of descriptor 3 and then becomes the command,
// prints its id, and leaves it an orphan.
const launcher = `{ read -r line <&3; exec "$@" 3<&-; } >&2 & echo $!`

// runPinned runs a command to its end on one core, in dir.
//
// Linux starts a process's ru_maxrss at the peak of the memory that exec replaces. For a child of
// this program that is this program's, which is more than a small generator ever uses. So a small
// shell forks the command, and this program adopts it, to be the one that is told what it used.
func runPinned(ctx context.Context, cpu int, dir string, command []string) (usage, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return usage{}, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return usage{}, err
	}
	defer log.Close()
	gate, release, err := os.Pipe()
	if err != nil {
		return usage{}, err
	}
	defer gate.Close()
	defer release.Close()

	shell := exec.Command("sh", append([]string{"-c", launcher, "sh"}, command...)...)
	shell.Dir = dir
	shell.Stderr = log
	shell.ExtraFiles = []*os.File{gate}
	printed, err := shell.Output()
	if err != nil {
		return usage{}, err
	}
	pid, err := strconv.Atoi(string(bytes.TrimSpace(printed)))
	if err != nil {
		return usage{}, err
	}
	child, err := os.FindProcess(pid)
	if err != nil {
		return usage{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = child.Kill() })()

	var only unix.CPUSet
	only.Set(cpu)
	if err := unix.SchedSetaffinity(pid, &only); err != nil {
		return usage{}, errors.Join(err, child.Kill())
	}
	release.Close()
	stopWatching := watchOwnMemory(pid)
	state, err := child.Wait()
	ownBytes := stopWatching()
	if err != nil {
		return usage{}, err
	}
	if !state.Success() {
		output, _ := os.ReadFile(log.Name())
		return usage{}, errors.Join(context.Cause(ctx), fmt.Errorf("%v\n%s", state, bytes.TrimSpace(output)))
	}
	used := state.SysUsage().(*syscall.Rusage)
	return usage{cpuOf(used), int64(used.Maxrss) * 1024, ownBytes}, nil //nolint:unconvert // 32 bits on some machines
}

// watchOwnMemory samples, since the kernel keeps no peak of anonymous memory alone.
func watchOwnMemory(pid int) (stop func() (peakBytes int64)) {
	const period = 50 * time.Millisecond
	result := make(chan int64)
	go func() {
		proc, gone := procfs.NewProc(pid)
		var peak int64
		for {
			select {
			case result <- peak:
				return
			case <-time.After(period):
			}
			if gone == nil {
				status, _ := proc.NewStatus() // empty once the process has ended
				peak = max(peak, int64(status.RssAnon))
			}
		}
	}()
	return func() int64 { return <-result }
}
