//go:build unix && !linux

package process

import "syscall"

func leaderAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// onlyZombies need not look: here an init always reaps orphans.
func onlyZombies(int) bool { return false }
