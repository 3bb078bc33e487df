package process

import "github.com/prometheus/procfs"

// listProcesses leaves out those that have ended and wait to be reaped.
func listProcesses() (running []entry) {
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && !hasEnded(stat) {
			running = append(running, entry{pid: stat.PID, parent: stat.PPID, group: stat.PGRP, born: stat.Starttime})
		}
	}
	return running
}

// hasEnded counts threads too: a process shows as a zombie once its first ends, while others may still hold its port.
func hasEnded(stat procfs.ProcStat) bool { return stat.State == "Z" && stat.NumThreads <= 1 }
