// Package self reads what this process uses, for a generator's audit of itself.
package self

import (
	"os"

	"github.com/prometheus/procfs"
)

// RSS returns the resident bytes of this process, or 0 where the system has no /proc.
func RSS() uint64 { return status().VmRSS }

// PeakRSS returns the most that RSS has been.
func PeakRSS() uint64 { return status().VmHWM }

// ResetPeakRSS has the peak count from now, where the kernel allows that.
func ResetPeakRSS() {
	if file, err := os.OpenFile("/proc/self/clear_refs", os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteString("5")
		file.Close()
	}
}

func status() (s procfs.ProcStatus) {
	if process, err := procfs.Self(); err == nil {
		s, _ = process.NewStatus()
	}
	return s
}
