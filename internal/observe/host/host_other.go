//go:build !linux && !darwin && !windows

package host

func kernel() string                          { return "" }
func processor(*machine) (model, kind string) { return "", "" }
func memoryBytes() uint64                     { return 0 }
