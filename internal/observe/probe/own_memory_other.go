//go:build !linux

package probe

// OwnPeakRSS is known only on Linux.
func OwnPeakRSS() uint64 { return 0 }

// ResetOwnPeakRSS does nothing here.
func ResetOwnPeakRSS() {}
