package probe

import (
	"os"

	"github.com/prometheus/procfs"
)

// OwnPeakRSS returns the most bytes that this process has had resident, or 0 if that is not known.
func OwnPeakRSS() uint64 {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	status, _ := self.NewStatus()
	return status.VmHWM
}

// ResetOwnPeakRSS has the peak count from now, where the kernel allows that.
func ResetOwnPeakRSS() { _ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) }
