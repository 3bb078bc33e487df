//go:build !linux && !darwin && !windows

package host

func kernel() string      { return "" }
func cpuModel() string    { return "" }
func memoryBytes() uint64 { return 0 }
