//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rpclab/internal/testserver"
	"rpclab/result"
)

func TestAHangUpSavesAndCleansUp(t *testing.T) {
	sh := newProcessShell(t)
	temporary := t.TempDir()
	sh.env = append(sh.env, "TMPDIR="+temporary)
	server := testserver.HTTP{}.Start(t)
	file := sh.write("s.yaml", "url: %s\nservices: {db: {start: [tail, -f, '${config}'], config: a}}", server.URL)
	in := sh.start("run", file, "-r", "100", "-z", "1h")
	eventually(t, "the load has begun", func() bool { return server.Calls() > 2 })
	trial := in.signal(syscall.SIGHUP).signal(syscall.SIGHUP).exits(exitInterrupted).trial()
	wantEqual(t, "calls sent", trial.Requests.Sent, server.Calls())
	left, _ := os.ReadDir(temporary)
	wantEqual(t, "temporary files", len(left), 0)
}

// withClosedPipes runs rpclab as if into a reader that has gone, and returns its exit status.
func (sh *shell) withClosedPipes(args ...string) int {
	reader, writer, err := os.Pipe()
	if err != nil {
		sh.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd := exec.CommandContext(sh.Context(), os.Args[0], append(args, "-o", resultFile)...)
	cmd.Dir, cmd.Env = sh.dir, append(os.Environ(), sh.env...)
	cmd.Stdout, cmd.Stderr = writer, writer
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

func (sh *shell) stored() (r result.Result) {
	_ = json.Unmarshal([]byte(sh.read(resultFile)), &r)
	return r
}

func TestAClosedPipeSavesAsASignalDoes(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	wantEqual(t, "the exit status", sh.withClosedPipes("run", server.URL, "-n", "2", "--rounds", "10000"), exitInterrupted)
	wantEqual(t, "complete", sh.stored().Complete, false)
	wantAtLeast(t, "trials", len(sh.stored().Trials), 1)
	// A reader that leaves only the report unread does not change the verdict.
	wantEqual(t, "the exit status after a miss", sh.withClosedPipes("run", server.URL, "-n", "2", "--threshold", "p99<1ns"), exitFailed)
}

func TestASignalEndsAWaitOnAPipe(t *testing.T) {
	t.Parallel()
	server := testserver.HTTP{}.Start(t)
	for name, args := range map[string][]string{
		"feed":        {"run", server.URL + "/{{.u.id}}", "--feed", "u=pipe.json"},
		"body":        {"run", server.URL, "-D", "pipe.json"},
		"scenario":    {"run", "pipe.json"},
		"certificate": {"run", "https://" + server.Address, "--cacert", "pipe.json"},
		"call's feed": {"call", server.URL + "/{{.u.id}}", "--feed", "u=pipe.json"},
		"result":      {"report", "pipe.json"},
		"ghz":         {"ghz", "--config", "pipe.json"},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			pipe := filepath.Join(sh.dir, "pipe.json")
			if err := syscall.Mkfifo(pipe, 0o600); err != nil {
				t.Fatal(err)
			}
			in := sh.start(args...)
			eventually(t, "rpclab reads the pipe", func() bool {
				writer, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
				if err == nil {
					t.Cleanup(func() { writer.Close() })
				}
				return err == nil
			})
			in.signal(syscall.SIGTERM).exits(exitInterrupted)
		})
	}
}

func TestAKilledSoakKeepsWhatItMeasured(t *testing.T) {
	t.Parallel()
	for _, processes := range []string{"1", "2"} {
		t.Run(processes, func(t *testing.T) {
			sh := newProcessShell(t)
			sh.env = append(sh.env, savePeriodVariable+"=200ms")
			sh.write("junit.xml", olderTestReport)
			in := sh.start("run", "http-json", "-r", "50", "-z", "1h", "--threshold", "p99<1h", "--processes", processes, "-o", resultFile, "-o", "junit.xml")
			eventually(t, "two saves were made", func() bool { return len(sh.stored().Trials) == 1 && sh.stored().Trials[0].Requests.OK > 20 })
			trial := in.signal(syscall.SIGKILL).exits(-1).trial()
			wantEqual(t, "complete, and interrupted", []bool{in.result().Complete, trial.Interrupted}, []bool{false, true})
			wantEqual(t, "latencies", trial.Histograms.Latency.Count(), trial.Requests.OK)
			wantEqual(t, "it has a series", len(trial.Series.Intervals) > 0, true)
			wantEqual(t, "it has the server's memory", trial.Server != nil && trial.Server.RSSPeakBytes > 0, watchesServers)
			wantText(t, sh.read("junit.xml"), "<error", "killed")
			wantText(t, strings.ToLower(sh.start("report", resultFile).exits(exitDone).stdout.String()), "incomplete")
		})
	}
}

func TestASoakWithoutJSONIsSavedToo(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, savePeriodVariable+"=200ms")
	in := sh.start("run", testserver.HTTP{}.Start(t).URL, "-r", "50", "-z", "1h", "-o", "soak.csv")
	eventually(t, "it has a row", func() bool { return strings.Count(sh.read("soak.csv"), "\n") == 2 })
	in.signal(syscall.SIGKILL).exits(-1)
}

func TestCallsThatNeverEndedDoNotReplaceAResult(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{handle: staySilent})
	in := sh.start(server.command("run", "-c", "1", "-t", "1h", "-o", sh.write(resultFile, "earlier"))...)
	eventually(t, "the load has begun", func() bool { return server.Calls() == 1 })
	in.signal(os.Interrupt).exits(exitInterrupted)
	wantEqual(t, "the result", sh.read(resultFile), "earlier")
}

func TestAnInterruptionBeforeAnyCallKeepsTheEarlierResult(t *testing.T) {
	sh := newProcessShell(t)
	server := testserver.HTTP{}.Start(t)
	outputs := []string{"-o", resultFile, "-o", "r.md", "-o", "junit.xml"}
	sh.start(append([]string{"run", server.URL, "-n", "1"}, outputs...)...).exits(exitDone)
	earlier := sh.read(resultFile) + sh.read("r.md")
	in := sh.start(append([]string{"run", server.URL, "-r", "50", "--warmup", "1h"}, outputs...)...)
	eventually(t, "the warm-up has begun", func() bool { return server.Calls() > 1 })
	in.signal(os.Interrupt).exits(exitInterrupted)
	wantEqual(t, "the earlier result is kept", sh.read(resultFile)+sh.read("r.md") == earlier, true)
	wantText(t, sh.read("junit.xml"), "<error")
}
