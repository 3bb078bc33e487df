package host

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

func TestDescribeAgreesWithProc(t *testing.T) {
	host := Describe()
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.TrimSpace(string(release)); host.Kernel != want {
		t.Errorf("the kernel is %q, want %q", host.Kernel, want)
	}
	if runtime.GOARCH == "amd64" && host.CPU == "" {
		t.Error("the CPU has no name")
	}

	fs, err := procfs.NewDefaultFS()
	if err != nil {
		t.Fatal(err)
	}
	memory, err := fs.Meminfo()
	if err != nil {
		t.Fatal(err)
	}
	// Some containers show less in /proc than the machine has.
	if host.MemoryBytes < *memory.MemTotalBytes {
		t.Errorf("memory is %d bytes, want %d", host.MemoryBytes, *memory.MemTotalBytes)
	}
}
