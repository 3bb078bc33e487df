package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/generate/shard"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// shards returns the processes of rpclab shard that it has started.
func (in *invocation) shards() []procfs.Proc {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		stat, err := p.Stat()
		args, _ := p.CmdLine()
		return err != nil || stat.PPID != in.cmd.Process.Pid || len(args) < 2 || args[1] != "shard"
	})
}

// underLoad starts an hour's load from three processes, and returns once each has sent a call.
func underLoad(t *testing.T) (served, *invocation, []procfs.Proc) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	in := sh.start(server.command("run", "--processes", "3", "-r", "90", "-z", "1h", "-d", "{{counter}}", "--pid", fmt.Sprint(os.Getpid()))...)
	eventually(t, "every shard has begun", func() bool {
		got := bodies(server.Server)
		return slices.Contains(got, "3") && slices.Contains(got, "4") && slices.Contains(got, "5")
	})
	shards := in.shards()
	if len(shards) != 3 {
		t.Fatalf("%d processes, want 3", len(shards))
	}
	return server, in, shards
}

func TestAKilledShardEndsTheRunAndTheOthersAreKept(t *testing.T) {
	_, in, shards := underLoad(t)
	_ = syscall.Kill(shards[1].PID, syscall.SIGKILL)
	r, trial := in.exits(exitNotMeasured).result(), in.trial()
	wantText(t, in.stderr.String(), fmt.Sprintf("(process %d): the process ended (signal: killed)", shards[1].PID))
	wantEqual(t, "complete, interrupted, and shards", []any{r.Complete, trial.Interrupted, len(trial.Merged.Shards), trial.Merged.Count}, []any{false, true, 2, 3})
	wantAtLeast(t, "successes", trial.Requests.OK, 4)
	wantText(t, r.Warnings[0].Message, "2 of its 3 shards", "killed")
	wantEqual(t, "the server's figures", trial.Server, "<nil>")
	wantWarning(t, trial, result.ProbeUnavailable, "lost shard")
	wantAllToEnd(t, shards)
}

func TestAShardThatIsToldToEndHandsInItsCalls(t *testing.T) {
	server, in, shards := underLoad(t)
	_ = syscall.Kill(shards[0].PID, syscall.SIGTERM)
	trial := in.exits(exitNotMeasured).trial()
	wantText(t, in.stderr.String(), "exit status 130")
	wantEqual(t, "interrupted, and calls", []any{trial.Interrupted, trial.Requests.Sent}, []any{true, server.Calls()})
}

func TestInterruptStopsTheShardsAndKeepsTheirCalls(t *testing.T) {
	server, in, shards := underLoad(t)
	trial := in.signal(os.Interrupt).exits(exitInterrupted).trial()
	wantShards(t, trial, 3)
	wantEqual(t, "interrupted, calls, and a watched server", []any{trial.Interrupted, trial.Requests.Sent, trial.Server != nil}, []any{true, server.Calls(), true})
	wantEqual(t, "a shard is left", slices.ContainsFunc(shards, func(p procfs.Proc) bool { return isRunning(p.PID) }), false)
}

func TestShardsDieWithTheirParent(t *testing.T) {
	_, in, shards := underLoad(t)
	in.signal(syscall.SIGKILL)
	wantAllToEnd(t, shards)
}

func TestAShardStopsItsLoadWhenItsInputEnds(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	job, err := fleet.EncodeJob(scenario.Input{Targets: []string{sh.write("s.yaml", "url: ${env.WHERE}\ndata-file: body.txt")}})
	if err != nil {
		t.Fatal(err)
	}
	sh.write("body.txt", "from a file")
	in := &invocation{shell: sh, cmd: exec.CommandContext(t.Context(), os.Args[0], "shard", sh.write("job.json", string(job)))}
	sh.env = append(sh.env, "WHERE="+server.URL)
	in.cmd.Dir = sh.dir
	in.cmd.Env = sh.env
	orders, _ := in.cmd.StdinPipe()
	in.follow()
	build, _ := json.Marshal(shard.Build())
	loads := fmt.Sprintf(`[{"Shape": [{"Length": %d, "From": 50, "To": 50}], "Open": true, "MaxInFlight": 10}]`, pace.Forever)
	for i, order := range []string{
		`{"Kind": "hello", "Build": ` + string(build) + `, "Share": {"Count": 1}}`,
		`{"Kind": "connect", "Plan": {"Remote": true, "Loads": ` + loads + `}}`,
		`{"Kind": "offer", "Window": {"Warmup": 3600000000000}}`,
	} {
		eventually(t, "it has answered", func() bool { return strings.Count(in.stdout.String(), `"answer"`) == i })
		_, _ = io.WriteString(orders, order+"\n")
	}
	eventually(t, "the load has begun", func() bool { return server.Calls() > 2 })
	orders.Close()
	wantText(t, in.exits(exitDone).stdout.String(), fmt.Sprintf(`"ok":%d,`, server.Calls()))
	wantEqual(t, "the body", bodies(server.Server)[0], "from a file")
}

func TestProcessesAreChosenWhenOneCannotOpenEnoughFiles(t *testing.T) {
	sh := newProcessShell(t)
	server := overHTTP1.serve(sh, behaviour{})
	sh.ulimit = "-n 250"
	in := sh.start("run", server.URL, "-c", "400", "-n", "800")
	trial := in.exits(exitDone).trial()
	wantText(t, in.stderr.String(), "using 3 processes", "400 connections", "250 files")
	wantShards(t, trial, 3)
	wantSuccesses(t, trial.Requests, 800)
	wantEqual(t, "connections", server.Connections(), 400)
}

func TestProcessesLeaveEventsAndAServersDeathToTheParent(t *testing.T) {
	sh := newProcessShell(t)
	trial := sh.run("--processes", "2", "-r", "20", "-z", "1s", sh.owned(`events: [{at: 0s, run: [sh, -c, "echo once >> flushed"]}]`))
	wantSuccesses(t, trial.Requests, 20)
	wantEqual(t, "events, their effect, and a failure of one", []any{len(trial.Events), sh.read("flushed"), trial.Warned(result.EventFailed)}, []any{1, "once\n", false})

	const token = "sesame-0123456789"
	sh.write("token", token)
	in := sh.start("run", "--processes", "2", "-r", "50", "-z", "1h", "-H", `x-key: {{file "token"}}`, sh.owned("path: '/{{if eq counter 10}}die{{end}}'")).exits(exitNotMeasured)
	wantWarning(t, in.trial(), result.ServerExited, "out of luck", "X-Key:[[redacted]]")
	wantEqual(t, "the token is in the output", strings.Contains(in.stderr.String()+sh.read(resultFile), token), false)
}

func TestProcessesGoThroughAProxy(t *testing.T) {
	t.Parallel()
	t.Run("relay", func(t *testing.T) {
		trial := newProcessShell(t).run("grpc-protobuf", "--processes", "2", "-n", "40", "--via", "relay", "--set", "relay-delay=20ms")
		wantSuccesses(t, trial.Requests, 40)
		wantAtLeast(t, "the least latency", trial.Latency.Min, 20)
	})
	t.Run("nginx", func(t *testing.T) {
		sh := newProcessShell(t)
		sh.needProxy("nginx")
		trial := sh.run("http-json", "--processes", "2", "-n", "40", "-c", "4", "--via", "nginx", "--replicas", "2")
		wantSuccesses(t, trial.Requests, 40)
		wantEqual(t, "calls of the copies", trial.Proxy.Replicas[0].OK+trial.Proxy.Replicas[1].OK, 40)
	})
}
