//go:build amd64 || arm64

package kernel

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

//go:generate go run generate.go

// traceSyscalls counts the system calls of marked tasks. A mark hangs from the kernel's own record
// of a task and is placed through a pidfd, so no process id is ever compared: it is right in any pid
// namespace, and does not pass to a stranger that takes an id over.
func (t *Tracer) traceSyscalls(pids []int, l layout) error {
	marks, err := t.newStorage("rpclab_tasks", ebpf.TaskStorage, 4)
	if err != nil {
		return err
	}
	// Its arguments are the parent and the child, which has yet to run.
	if err := t.attach("sched_process_fork", ifMarked(marks, l), join(
		asm.LoadMem(asm.R2, asm.R6, 8, asm.DWord),
		storage(asm.FnTaskStorageGet, marks, create),
		asm.JEq.Imm(asm.R0, 0, noRoom),
	)); err != nil {
		return err
	}
	// Its arguments are the registers and the call's number.
	if err := t.attach("sys_enter", ifMarked(marks, l), join(
		asm.LoadMem(asm.R1, asm.R6, 8, asm.DWord),
		asm.Mov.Imm(asm.R2, 1),
		asm.LoadMem(asm.R3, asm.R7, l.mode, asm.Word),
		asm.JSet.Imm(asm.R3, l.mode32, "32-bit"),
		count(t.counters, called),
		asm.Ja.Label(done),
		label("32-bit"),
		count(t.counters, called32),
	)); err != nil {
		return err
	}

	marked := false
	for _, pid := range pids {
		switch err := mark(marks, pid); {
		case err == nil:
			marked = true
		case !errors.Is(err, unix.ESRCH) && !errors.Is(err, ebpf.ErrKeyNotExist):
			return fmt.Errorf("cannot trace process %d: %w", pid, err)
		}
	}
	if !marked {
		return fmt.Errorf("cannot trace system calls: there is no such process among %v", pids)
	}
	return nil
}

func mark(marks *ebpf.Map, pid int) error {
	if pid < 1 || pid > math.MaxInt32 {
		return unix.ESRCH
	}
	pidfd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOENT) {
		return errors.New("that is the id of a thread")
	}
	if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	return marks.Put(int32(pidfd), int32(1))
}

// ifMarked ends a program unless the running task is the server's. It leaves the tracepoint's
// arguments in R6 and the task in R7.
func ifMarked(marks *ebpf.Map, l layout) asm.Instructions {
	return join(
		asm.Mov.Reg(asm.R6, asm.R1),
		asm.FnGetCurrentTaskBtf.Call(),
		asm.Mov.Reg(asm.R7, asm.R0),
		asm.Mov.Reg(asm.R2, asm.R7),
		storage(asm.FnTaskStorageGet, marks, find),
		asm.JNE.Imm(asm.R0, 0, "marked"),

		// A thread from before the start is known by its leader. It gets a mark of its own, as it
		// would outlive the leader's by calling exec. If that fails, its next call tries again.
		asm.LoadMem(asm.R2, asm.R7, l.leader, asm.DWord),
		storage(asm.FnTaskStorageGet, marks, find),
		asm.JEq.Imm(asm.R0, 0, done),
		asm.Mov.Reg(asm.R2, asm.R7),
		storage(asm.FnTaskStorageGet, marks, create),
		label("marked"),
	)
}

const (
	find   = 0
	create = unix.BPF_LOCAL_STORAGE_GET_F_CREATE // of zeros, if there is none
)

// storage leaves in R0 the value, or nil, that hangs from the task or socket in R2.
func storage(get asm.BuiltinFunc, m *ebpf.Map, flags int32) asm.Instructions {
	return asm.Instructions{
		asm.LoadMapPtr(asm.R1, m.FD()),
		asm.Mov.Imm(asm.R3, 0),
		asm.Mov.Imm(asm.R4, flags),
		get.Call(),
	}
}

func syscallName(number int32) string {
	at := int32(0)
	for name := range strings.FieldsSeq(syscallNames) {
		if at == number && name != "-" {
			return name
		}
		at++
	}
	return fmt.Sprintf("syscall_%d", number)
}
