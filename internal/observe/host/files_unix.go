//go:build unix

package host

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// fileLimit is rpclab's own, which Go raised at start.
func fileLimit() (uint64, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0, os.NewSyscallError("getrlimit", err)
	}
	// Go stops one short of the hard limit, which must still meet a requirement of the same number.
	if limit.Cur == limit.Max-1 {
		limit.Cur = limit.Max
	}
	return uint64(limit.Cur), nil //nolint:unconvert // signed on some systems
}

// serverFileLimit asks a child, since Go hands its children the limit from before it was raised,
// and does not tell what that was.
func serverFileLimit() (uint64, error) {
	printed, err := exec.Command("/bin/sh", "-c", "ulimit -n").Output()
	if err != nil {
		return 0, fmt.Errorf("asking a shell for its limit: %w", err)
	}
	text := strings.TrimSpace(string(printed))
	if text == "unlimited" {
		return fileLimit() // a kernel's own bound is the same for both
	}
	return strconv.ParseUint(text, 10, 64)
}
