package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object that kills its processes when its one handle closes, as it does when rpclab
// dies.
type group struct {
	id  uint32 // of the console process group
	job windows.Handle
}

// startGroup starts cmd in a new job. It starts suspended, so that no child of it is born outside.
func startGroup(cmd *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("creating its job object: %w", err)
	}
	g := &group{job: job}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.id = uint32(cmd.Process.Pid)
	if err := g.enrolAndResume(); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		g.release()
		return nil, fmt.Errorf("putting it in a job object: %w", err)
	}
	return g, nil
}

func (g *group) enrolAndResume() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, g.id)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(g.job, process); err != nil {
		return err
	}
	// os/exec does not keep the thread's handle, which ResumeThread would need.
	resume := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
	if status, _, _ := resume.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (g *group) signal(signal os.Signal) error {
	switch signal {
	case os.Kill:
		return windows.TerminateJobObject(g.job, 1)
	case os.Interrupt, syscall.SIGTERM:
		if !g.running() {
			return os.ErrProcessDone
		}
		return windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, g.id)
	}
	return fmt.Errorf("the signal %q does not exist on Windows", signal)
}

// running reports whether any process of the job has yet to end.
func (g *group) running() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                             [4]int64
		faults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err != nil || accounting.active > 0
}

func (g *group) release() { _ = windows.CloseHandle(g.job) }

// Signals are those that an event can send, by name.
var Signals = map[string]os.Signal{"KILL": os.Kill}
