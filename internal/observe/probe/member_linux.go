package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rpclab/result"
)

// member is one process of a tree.
type member struct {
	proc procfs.Proc
	// statm stays open, which makes a sample cheap and binds it to this very process: once that is
	// reaped, reads fail even if another has taken its id.
	statm *shortFile

	// These are from the latest full reading, or else from when it was found.
	name       string
	parent     int
	born       time.Duration // since boot
	onlyForked bool          // it runs its parent's program, without an exec

	runtime     result.ServerRuntime // once it has been asked for
	hasListened bool
	unlisted    int // how many listings of its cgroup in a row have lacked it

	threads map[int]*thread // by id, while a window is open

	memory       memory
	hasAliases   bool  // it maps some shared memory more than once
	mappedAtLook int64 // its mapped bytes when those were last looked for

	first  reading // when the window opened; zero for a process born in it
	last   reading
	zombie bool  // it has ended, and its parent has yet to wait for it
	gone   bool  // it has been reaped
	err    error // why a read failed while it lived

	lastSeen time.Duration // running, since boot
}

// reading is what a process has used since it started.
type reading struct {
	usage
	highestRSS, fileRSS uint64 // bytes
	pageFaults          int64  // minor ones
}

func newMember(proc procfs.Proc) (*member, error) {
	statm, err := openShort(fmt.Sprintf("/proc/%d/statm", proc.PID))
	if err != nil {
		return nil, err
	}
	return &member{proc: proc, statm: statm}, nil
}

// sample notes the CPU clock and the resident bytes, without allocating.
func (m *member) sample() {
	clock, clockErr := cpuClock(m.proc.PID)
	// This comes second, to vouch that the id was still this process's.
	text, err := m.statm.text()
	resident, residentErr := numberIn(text, 1)
	mapped, mappedErr := numberIn(text, 2)
	// One listing may miss a process while others fork. After two it has left the cgroup.
	m.gone = m.gone || cmp.Or(clockErr, err, residentErr, mappedErr) != nil || m.unlisted > 1
	if m.gone {
		return
	}
	size, _ := numberIn(text, 0)
	m.zombie = size == 0 // it has given up its memory
	if !m.zombie {
		m.lastSeen = sinceBoot()
	}
	m.last.clock = clock
	page := int64(os.Getpagesize())
	m.memory.anon = (resident - mapped) * page
	m.memory.mapped = cmp.Or(m.memory.mappedOnce, mapped*page)
	m.memory.repeated = mapped*page - m.memory.mapped
}

// ended is as of the latest sample.
func (m *member) ended() bool { return m.gone || m.zombie }

func (m *member) usedInWindow() time.Duration { return m.last.clock - m.first.clock }

func (m *member) describe(stat procfs.ProcStat) {
	const forkedNoExec = 0x40 // PF_FORKNOEXEC
	m.name = taskName(stat.Comm)
	m.parent = stat.PPID
	m.born = time.Duration(stat.Starttime) * tick
	m.onlyForked = stat.Flags&forkedNoExec != 0
}

// taskName drops a character that the kernel's limit of 15 bytes has cut.
func taskName(comm string) string { return strings.ToValidUTF8(comm, "") }

// lives reports whether the id is still this process's, and so vouches for what was just read by it.
func (m *member) lives() bool {
	_, err := m.statm.number(0)
	return err == nil
}

// read takes a full reading, as each end of a window needs.
func (m *member) read() {
	stat, statErr := m.proc.Stat()
	status, statusErr := m.proc.NewStatus()
	m.sample()
	if m.gone {
		return
	}
	if err := errors.Join(statErr, statusErr); err != nil {
		m.err = err
		return
	}
	m.describe(stat)
	m.zombie = stat.State == "Z"
	m.last.own = ticks{int64(stat.UTime), int64(stat.STime)}
	m.last.reaped = ticks{int64(stat.CUTime), int64(stat.CSTime)}
	m.last.pageFaults = int64(stat.MinFlt)
	m.last.highestRSS, m.last.fileRSS = status.VmHWM, status.RssFile
}

// cpuClock returns the CPU that a process's threads have used, ended ones included. It needs no
// privilege, and fails for an id that is not a process's, such as a thread's.
func cpuClock(pid int) (time.Duration, error) {
	const schedulerClock = 2 // CPUCLOCK_SCHED; the id is formed as in clock_getcpuclockid(3)
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// shortFile is a one-line file in /proc that is read at every sample. Unlike procfs it leaves no
// garbage, which would grow the generator's heap through a long trial.
type shortFile struct {
	*os.File
	buffer [160]byte
}

func openShort(path string) (*shortFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &shortFile{File: file}, nil
}

// number reads the file afresh and returns one field, counted from 0.
func (f *shortFile) number(field int) (int, error) {
	text, err := f.text()
	if err != nil {
		return 0, err
	}
	n, err := numberIn(text, field)
	return int(n), err
}

// text reads the file afresh. It takes one system call, where ReadAt would make a second to see the end.
func (f *shortFile) text() ([]byte, error) {
	n, err := unix.Pread(int(f.Fd()), f.buffer[:], 0)
	runtime.KeepAlive(f)
	return f.buffer[:max(n, 0)], err
}

func numberIn(text []byte, field int) (int64, error) {
	for range field {
		_, text, _ = bytes.Cut(text, []byte(" "))
	}
	text, _, _ = bytes.Cut(text, []byte(" "))
	return strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
}
