package process

import "golang.org/x/sys/unix"

// listProcesses leaves out those that have ended and wait to be reaped.
func listProcesses() (running []entry) {
	const zombie = 5 // SZOMB in sys/proc.h
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if p := &all[i]; p.Proc.P_stat != zombie {
			running = append(running, entry{
				pid: int(p.Proc.P_pid), parent: int(p.Eproc.Ppid), group: int(p.Eproc.Pgid), born: uint64(p.Proc.P_starttime.Nano()),
			})
		}
	}
	return running
}
