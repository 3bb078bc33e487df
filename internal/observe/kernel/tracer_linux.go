//go:build amd64 || arm64

package kernel

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"rpclab/result"
)

// Tracer watches a server from the kernel, over one window after another. It is not safe for
// concurrent use.
type Tracer struct {
	options  Options
	counters *ebpf.Map
	owned    []io.Closer // maps, and the links that hold the programs
	noTCP    error       // why connections are not traced, though they were asked for

	first    counts // when the window opened
	firstErr error
}

var errNoWindow = errors.New("the kernel probe's window is not open")

// Start attaches to the processes, their threads and the children that they fork from now on. The
// ids are as rpclab sees them; those that have ended are passed over, unless all have. The server
// should be listening already, and its connections not yet open: only later ones have a lifetime.
func Start(pids []int, o Options) (*Tracer, error) {
	t := &Tracer{options: o, firstErr: errNoWindow}
	if err := t.start(pids); err != nil {
		t.Close()
		// Not EACCES, with which the verifier rejects a program.
		if errors.Is(err, unix.EPERM) {
			return nil, ErrPrivilege
		}
		return nil, err
	}
	return t, nil
}

func (t *Tracer) start(pids []int) (err error) {
	// The counters come first, as the plainest test of the privilege.
	t.counters, err = t.newMap(counterSpec())
	if err != nil {
		return err
	}
	if err := t.counters.Put(key{kind: lost}, []uint64{0}); err != nil {
		return unfit(err)
	}
	l, err := readLayout()
	if err != nil {
		return unfit(err)
	}
	if t.options.Syscalls {
		if err := t.traceSyscalls(pids, l); err != nil {
			return err
		}
	}
	if !t.options.TCP {
		return nil
	}
	found, err := findListeners(pids, t.options.Ports)
	if err == nil {
		for _, port := range t.options.Except {
			if len(t.options.Ports) > 0 && !slices.Contains(t.options.Ports, port) {
				found = slices.DeleteFunc(found, func(l listener) bool { return l.Port == portBytes(port) })
			}
		}
		return t.traceTCP(found, l)
	}
	t.noTCP = fmt.Errorf("cannot trace the server's connections: %w", err)
	if !t.options.Syscalls {
		return t.noTCP
	}
	return nil
}

// Begin opens a window, in place of any that is open.
func (t *Tracer) Begin() { t.first, t.firstErr = readCounts(t.counters) }

// End closes the window and returns what happened in it. A part that was not asked for is nil. So
// is one that could not be measured, for the reason in err; the other part is then still good.
//
// The lifetimes are within 1%, and are those of the connections that opened since Start and closed
// in the window.
func (t *Tracer) End() (syscalls map[string]int64, tcp *result.ServerTCP, err error) {
	first, err := t.first, t.firstErr
	t.first, t.firstErr = nil, errNoWindow
	if err != nil {
		return nil, nil, err
	}
	last, err := readCounts(t.counters)
	if err != nil {
		return nil, nil, err
	}
	// A loss before the window counts too: it may be a child that has gone unwatched since.
	if n := last[key{kind: lost}]; n > 0 {
		return nil, nil, fmt.Errorf("the kernel had no room to record %d events: free some memory and run again", n)
	}

	var seen result.ServerTCP
	var lifetimes result.Histogram
	syscalls = map[string]int64{}
	for k, total := range last {
		switch n := total - first[k]; {
		case n == 0:
		case k.kind == called:
			syscalls[syscallName(k.detail)] = n
		case k.kind == called32:
			syscalls[fmt.Sprintf("syscall32_%d", k.detail)] = n
		case k.kind == opened:
			seen.Opened = n
		case k.kind == closed:
			seen.Closed = n
		case k.kind == retransmitted:
			seen.Retransmits = n
		case k.kind == lived:
			for range n {
				lifetimes.Record(lifetime(k.detail))
			}
		}
	}
	seen.Lifetime = lifetimes.Summary()

	var noSyscalls, noTCP error
	if len(syscalls) == 0 {
		syscalls = nil
		if t.options.Syscalls {
			noSyscalls = errors.New("the traced processes made no system call: check that they are the server's")
		}
	}
	switch {
	case !t.options.TCP:
	case t.noTCP != nil:
		noTCP = t.noTCP
	case last[key{kind: opened}] == 0 && seen == result.ServerTCP{}:
		noTCP = errors.New("the kernel saw no TCP connection to the server's ports: check that the load reaches this very server, over TCP")
	default:
		tcp = &seen
	}
	if noSyscalls != nil && noTCP != nil {
		return nil, nil, fmt.Errorf("%w; %w", noSyscalls, noTCP)
	}
	return syscalls, tcp, errors.Join(noSyscalls, noTCP)
}

// Close detaches from the kernel, as rpclab's exit also would. It may be called more than once.
func (t *Tracer) Close() {
	for _, c := range slices.Backward(t.owned) {
		c.Close()
	}
	t.owned = nil
}

func (t *Tracer) newMap(spec *ebpf.MapSpec) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(spec)
	if err != nil {
		return nil, unfit(err)
	}
	t.owned = append(t.owned, m)
	return m, nil
}

// newStorage makes a map whose values hang from tasks or sockets, and end with them.
func (t *Tracer) newStorage(name string, of ebpf.MapType, size uint32) (*ebpf.Map, error) {
	word := &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}
	return t.newMap(&ebpf.MapSpec{
		Name: name, Type: of, Flags: unix.BPF_F_NO_PREALLOC,
		KeySize: 4, Key: word,
		ValueSize: size, Value: &btf.Array{Index: word, Type: word, Nelems: size / 4},
	})
}

// attach runs a program at a raw tracepoint, whose arguments are typed by the kernel's BTF.
func (t *Tracer) attach(tracepoint string, body ...asm.Instructions) error {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "rpclab", Type: ebpf.Tracing, AttachType: ebpf.AttachTraceRawTp, AttachTo: tracepoint,
		Instructions: slices.Concat(slices.Concat(body...), ending(t.counters)),
		License:      "Dual MIT/GPL", // the kernel shows its structures only to a GPL-compatible program
	})
	if err != nil {
		return unfit(err)
	}
	defer program.Close()
	attached, err := link.AttachTracing(link.TracingOptions{Program: program})
	if err != nil {
		return unfit(err)
	}
	t.owned = append(t.owned, attached)
	return nil
}

func unfit(err error) error {
	return fmt.Errorf("kernel tracing needs Linux 5.12 or later, built with BTF, and this kernel refused it: %w", err)
}

// lifetime returns the middle of a bucket that [lifetimeBucket] chose.
func lifetime(bucket int32) time.Duration {
	shift := bucket >> lifetimeBits
	top := time.Duration(bucket & (1<<lifetimeBits - 1))
	return top<<shift + time.Duration(1)<<shift/2
}
