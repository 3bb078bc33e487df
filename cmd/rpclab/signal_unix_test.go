//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"rpclab/internal/testserver"
	"rpclab/result"
)

func (in *invocation) signal(signal os.Signal) *invocation {
	in.Helper()
	if err := in.cmd.Process.Signal(signal); err != nil {
		in.Fatal(err)
	}
	return in
}

func TestInterruptPrintsAndSavesWhatWasMeasured(t *testing.T) {
	overEach(t, newProcessShell, clearText, func(sh *shell, tr transport) {
		server := tr.serve(sh, taking(10*time.Millisecond))
		in := sh.start(server.command("run", "-c", "4", "-z", "1h")...)
		eventually(sh.T, "the load has begun", func() bool { return server.Calls() > 20 })
		trial := in.signal(os.Interrupt).exits(exitInterrupted).trial()
		wantEqual(sh.T, "calls sent", trial.Requests.Sent, server.Calls())
		wantEqual(sh.T, "complete, and interrupted", []bool{in.result().Complete, trial.Interrupted}, []bool{false, true})
		wantAtLeast(sh.T, "the rate, over the time that it ran", trial.RPS, 0.1)
		wantText(sh.T, strings.ToLower(in.stdout.String()), "interrupted", "throughput")
	})
}

func TestInterruptGivesUpOnCallsThatHang(t *testing.T) {
	sh := newProcessShell(t)
	server := overGRPC.serve(sh, behaviour{handle: staySilent})
	in := sh.start(server.command("run", "-c", "3", "-z", "1h", "-t", "1h")...)
	eventually(t, "the load has begun", func() bool { return server.Calls() == 3 })
	wantEqual(t, "statuses", in.signal(syscall.SIGTERM).exits(exitInterrupted).trial().Statuses, "map[interrupted:3]")
}

func TestInterruptDuringWarmUp(t *testing.T) {
	sh := newProcessShell(t)
	server := overGRPC.serve(sh, behaviour{})
	in := sh.start(server.command("run", "-r", "50", "--warmup", "1h")...)
	eventually(t, "the warm-up has begun", func() bool { return server.Calls() > 0 })
	r := in.signal(os.Interrupt).exits(exitInterrupted).result()
	wantEqual(t, "complete, and trials", []any{r.Complete, len(r.Trials)}, []any{false, 0})
	wantEqual(t, "output", in.stdout.String()+in.stderr.String(), "rpclab: interrupted before anything was measured\n")
}

func TestInterruptKeepsAComparisonsTrials(t *testing.T) {
	sh := newProcessShell(t)
	one, other := testserver.HTTP{}.Start(t), testserver.HTTP{}.Start(t)
	in := sh.start("compare", one.URL, other.URL, "-r", "100", "-z", "100ms", "--warmup", "0", "--rounds", "10000")
	eventually(t, "a round is done", func() bool { return strings.Contains(in.stderr.String(), "trial 2 of") })
	r := in.signal(os.Interrupt).exits(exitInterrupted).result()
	wantEqual(t, "complete", r.Complete, false)
	wantAtLeast(t, "trials", len(r.Trials), 2)
	wantText(t, strings.ToLower(in.stdout.String()), one.URL, other.URL, "incomplete")
}

func TestPausedGeneratorSaysSo(t *testing.T) {
	sh := newProcessShell(t)
	server := overGRPC.serve(sh, behaviour{})
	in := sh.start(server.command("run", "-r", "100", "-z", "1h")...)
	eventually(t, "the load has begun", func() bool { return server.Calls() > 0 })
	in.signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	before := server.Calls()
	in.signal(syscall.SIGCONT)
	eventually(t, "the load has caught up", func() bool { return server.Calls() > before+50 })
	wantWarning(t, in.signal(os.Interrupt).exits(exitInterrupted).trial(), result.GeneratorSaturated, "late")
}

func TestServeUntilInterrupted(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"grpc-protobuf", "http-json"} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			server := sh.start("serve", name)
			record := server.servedURLs()[0]
			wantText(t, record, "://127.0.0.1:")
			response := sh.start("call", record, "-d", `{"note": "hi"}`).exits(exitDone).stdout.String()
			wantText(t, strings.ReplaceAll(response, " ", ""), `"note":"hi"`)
			sh.refused(exitNotMeasured, []string{"serve", name, "--listen", portOf(strings.Split(record, "/")[2])}, "in use")
			server.signal(os.Interrupt).exits(exitDone)
		})
	}
}

// servedURLs waits until serve has printed its two.
func (in *invocation) servedURLs() []string {
	eventually(in.T, "the stack is up", func() bool { return strings.Count(in.stdout.String(), "\n") >= 2 })
	return strings.Fields(in.stdout.String())
}
