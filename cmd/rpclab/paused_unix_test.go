//go:build unix

package main

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"rpclab/result"
)

// pauseUnderLoad stops rpclab for a second, once its first call has come.
func (in *invocation) pauseUnderLoad(server served) {
	eventually(in.T, "a call has come", func() bool { return server.Calls() > 0 })
	_ = in.cmd.Process.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	_ = in.cmd.Process.Signal(syscall.SIGCONT)
}

func TestAGeneratorThatStoodStillPassesNoCheck(t *testing.T) {
	for name, load := range map[string][]string{"closed": {"-c", "1"}, "open": {"-r", "50"}} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			server := overGRPC.serve(sh, taking(10*time.Millisecond))
			in := sh.start(server.command("run", slices.Concat(load, []string{"-n", "100", "--threshold", "errors<1%"}, everyVerdictOutput)...)...)
			in.pauseUnderLoad(server)
			in.exits(exitFailed).wantNoPass("the generator stood still")
			wantWarning(t, in.trial(), result.GeneratorPaused)
			wantAtLeast(t, "the pause", in.trial().Generator.PausedS, 0.9)
		})
	}
}
