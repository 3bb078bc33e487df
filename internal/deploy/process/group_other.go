//go:build unix && !linux

package process

import "syscall"

func leaderAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
