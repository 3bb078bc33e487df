package main

import (
	"strings"
	"testing"

	"rpclab/result"
)

// withFiles runs rpclab under that hard limit on its files, and returns all that it printed.
func (sh *shell) withFiles(limit string, args ...string) (*invocation, string) {
	sh.ulimit = "-n " + limit
	in := sh.start(args...)
	in.wait()
	return in, in.stdout.String() + in.stderr.String()
}

func TestTheFileLimitWithHeldConnections(t *testing.T) {
	sh := newProcessShell(t)
	s := overGRPC.serve(sh, behaviour{})
	args := s.command("run", "--hold-connections", "400", "-z", "100ms")

	in, _ := sh.withFiles("300", args...)
	wantAllHeld(t, in.trial(), 400)
	wantEqual(t, "processes", in.trial().Merged.Count, 2)

	in, _ = sh.withFiles("300", append(args, "--processes", "1")...)
	h := in.trial().Held
	wantAtLeast(t, "untried", h.Untried, 100)
	wantEqual(t, "failed", h.Failed, 0)
	wantEqual(t, "the server's fault", in.trial().Warned(result.ConnectFailed), false)
	wantWarning(t, in.trial(), result.GeneratorSaturated, "rpclab ran out of open files")

	in, output := sh.withFiles("300", "run", "grpc-protobuf", "--hold-connections", "400")
	if in.cmd.ProcessState.ExitCode() != exitNotMeasured || !strings.Contains(output, "past the kernel's limit of 300 files") {
		t.Errorf("a stack past its limit: %v, %s", in.cmd.ProcessState, output)
	}
}
