package process

import "golang.org/x/sys/unix"

// RaiseFileLimit lets the process hold as many files as it could let itself. Go and Java do that at start, and Rust does not.
func (p *Process) RaiseFileLimit() {
	var limit unix.Rlimit
	if unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, nil, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &limit, nil) // if not, connections fail, which is reported
	}
}
