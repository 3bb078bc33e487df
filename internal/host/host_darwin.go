package host

import "golang.org/x/sys/unix"

func kernel() string {
	release, _ := unix.Sysctl("kern.osrelease")
	return release
}

func cpuModel() string {
	model, _ := unix.Sysctl("machdep.cpu.brand_string")
	return model
}

func memoryBytes() uint64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return size
}
