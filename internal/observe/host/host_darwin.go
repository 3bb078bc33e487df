package host

import "golang.org/x/sys/unix"

func kernel() string {
	release, _ := unix.Sysctl("kern.osrelease")
	return release
}

func processor(*machine) (model, kind string) {
	model, _ = unix.Sysctl("machdep.cpu.brand_string")
	if guest, err := unix.SysctlUint32("kern.hv_vmm_present"); err == nil && guest != 0 {
		kind = virtual
	} else if err == nil {
		kind = physical
	}
	return model, kind
}

func memoryBytes() uint64 {
	size, _ := unix.SysctlUint64("hw.memsize")
	return size
}
