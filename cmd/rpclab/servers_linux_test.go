package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rpclab/internal/testserver"
	"rpclab/result"
)

// owned writes a scenario in which rpclab starts the fixture, with more keys.
func (sh *shell) owned(keys string) string {
	return sh.write("owned.yaml", "url: http://127.0.0.1:${port}\nstart: ['${env.SELF}', fixture, -port, '${port}']\n"+keys)
}

// fixturePIDs returns the process ids that fixtures have written down, on becoming ready.
func (sh *shell) fixturePIDs() (pids []int) {
	paths, _ := filepath.Glob(filepath.Join(sh.dir, "ready-*"))
	for _, path := range paths {
		if pid, err := strconv.Atoi(sh.read(filepath.Base(path))); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestScenarioOwnsItsServers(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start("run", "--rounds", "2", "-n", "20", sh.owned(`
env: {GREETING: "cache at ${port.cache}"}
expect-field: ["greeting=cache at ${port.cache}"]
build: [sh, -c, echo build >> steps]
before-trial: [sh, -c, "echo $GREETING >> steps"]
services:
  cache: {start: ['${env.SELF}', fixture, -port, '${port.cache}']}
`)).exits(exitDone)
	steps := strings.Split(sh.read("steps"), "\n")
	if len(steps) != 4 || steps[0] != "build" || !strings.HasPrefix(steps[1], "cache at ") {
		t.Errorf("want one build, and before-trial twice: %q", steps)
	}
	for _, trial := range in.result().Trials {
		wantSuccesses(t, trial.Requests, 20)
		wantAtLeast(t, "the server's memory", trial.Server.RSSPeakBytes, 1<<20)
		wantAtLeast(t, "the service's memory", trial.Services["cache"].RSSPeakBytes, 1<<20)
	}
	wantEqual(t, "processes started", len(sh.fixturePIDs()), 4)
	for _, pid := range sh.fixturePIDs() {
		wantEqual(t, "a server is left", isRunning(pid), false)
	}
}

func TestLoadWaitsUntilTheServerIsReady(t *testing.T) {
	t.Parallel()
	for name, ready := range map[string]string{
		"url": "http://127.0.0.1:${port}/health", "log": "{log: open for business}", "command": "[test, -e, 'ready-${port}']",
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			file := sh.write("slow.yaml", "url: http://127.0.0.1:${port}\nstart: ['${env.SELF}', fixture, -port, '${port}', -slow, 200ms]\nready: "+ready)
			wantSuccesses(t, sh.run(file, "-n", "5").Requests, 5)
		})
	}
}

func TestServerThatWillNotStart(t *testing.T) {
	t.Parallel()
	taken := testserver.HTTP{}.Start(t)
	for name, c := range map[string]struct {
		keys  string
		words []string
	}{
		"missing program":    {"start: [./gone]", []string{"cannot start the server", "gone"}},
		"early exit":         {"start: [sh, -c, 'echo bad config >&2; exit 4']", []string{"exit status 4", "bad config"}},
		"never ready":        {"start: [sleep, 1h]\nready-timeout: 200ms", []string{"not ready", "200ms"}},
		"port is taken":      {"start: [sleep, 1h]\nready: " + taken.Address, []string{"already listens on " + taken.Address}},
		"failed build":       {"start: [sleep, 1h]\nbuild: [sh, -c, 'echo syntax error; false']", []string{"build", "syntax error"}},
		"failed preparation": {"before-trial: [sh, -c, 'echo no table; false']", []string{"before-trial", "no table"}},
		"failed service":     {"services: {db: {start: [sh, -c, 'echo locked'], ready: {log: up}}}", []string{"service db", "locked"}},
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			in := sh.start("run", sh.write("s.yaml", "url: http://"+unusedAddress(t)+"\n"+c.keys)).exits(exitNotMeasured)
			wantText(t, in.stderr.String(), c.words...)
			wantEqual(t, "output", in.stdout.String()+sh.read(resultFile), "")
		})
	}
}

func TestServerThatDiesStopsTheLoadWithItsLog(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start("run", "-c", "1", "-z", "1h", sh.owned("path: '/{{if eq counter 10}}die{{end}}'")).exits(exitNotMeasured)
	wantText(t, in.stderr.String(), "the server ended (exit status 1)", "out of luck")
	wantEqual(t, "complete", in.result().Complete, false)
	wantEqual(t, "successes", in.trial().Requests.OK, 10)
	wantWarning(t, in.trial(), result.ServerExited, "out of luck")
}

func TestEventsRunCommands(t *testing.T) {
	sh := newProcessShell(t)
	trial := sh.run("-r", "20", "-z", "2s", sh.owned(`
events:
  - {at: 100ms, run: [sh, -c, "echo ${port} > flushed"]}
  - {at: 0s, run: [sh, -c, "echo no such key; false"]}
`))
	wantText(t, trial.URL, ":"+strings.TrimSpace(sh.read("flushed"))+"/")
	wantAtLeast(t, "the time of the later event", trial.Events[1].AtS, 0.1)
	wantWarning(t, trial, result.EventFailed, "run sh", "no such key")
}

func TestEventThatTheTrialNeverReaches(t *testing.T) {
	sh := newProcessShell(t)
	wantWarning(t, sh.run("-n", "1", sh.owned("events: [{at: 1h, kill: server}]")), result.EventFailed, "ended before")
}

func TestKilledServerFailsCallsButNotTheRun(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start("run", "-r", "100", "-z", "1500ms", sh.owned("events: [{at: 750ms, kill: server}]")).exits(exitDone)
	trial := in.trial()
	wantEqual(t, "complete", in.result().Complete, true)
	wantEqual(t, "calls due", trial.Requests.Due(), 150)
	wantAtLeast(t, "refused", trial.Statuses["refused"], 1)
	wantEqual(t, "event", trial.Events[0].Action, "KILL server")
	wantWarning(t, trial, result.ConnectFailed, "refused")
	wantWarning(t, trial, result.ProbeUnavailable, "the server")
}

func TestStoppedServerShowsInTheLatency(t *testing.T) {
	sh := newProcessShell(t)
	trial := sh.run("-r", "100", "-z", "1200ms", sh.owned("events: [{at: 100ms, kill: server, signal: STOP}, {at: 1100ms, kill: server, signal: CONT}]"))
	wantSuccesses(t, trial.Requests, 120)
	wantAtLeast(t, "p90", trial.Latency.P90, 300)
}

func TestDryRunStartsNothing(t *testing.T) {
	sh := newProcessShell(t)
	in := sh.start("run", "--dry-run", "--rounds", "3", "-z", "5s", "--warmup", "2s", sh.owned(`
build: [touch, built]
services: {db: {start: [db, --password, `+credential+`]}}
events: [{at: 1s, kill: db}]
`)).exits(exitDone)
	in.discreet("21 s", "touch built", "KILL db")
	left, _ := os.ReadDir(sh.dir)
	wantEqual(t, "files", len(left), 1)
}

func TestNoChildOutlivesSIGKILL(t *testing.T) {
	sh := newProcessShell(t)
	// The shell stays as the fixture's parent, so this covers a server's own children too.
	file := sh.write("s.yaml", "url: http://127.0.0.1:${port}\nstart: [sh, -c, '$SELF fixture -port ${port}; true']")
	in := sh.start(append([]string{"run", file}, long...)...)
	eventually(t, "the server is up", func() bool { return sh.fixturePIDs() != nil })
	in.signal(syscall.SIGKILL)
	eventually(t, "the server is gone", func() bool { return !isRunning(sh.fixturePIDs()[0]) })
}

func TestPIDGivesServerMetrics(t *testing.T) {
	sh := newProcessShell(t)
	server := sh.start("serve", "grpc-protobuf")
	url := server.servedURLs()[0]
	trial := sh.run(url, "--pid", strconv.Itoa(server.cmd.Process.Pid), "-n", "500", "--threshold", "rss<10GB")
	wantAtLeast(t, "the server's CPU", trial.Server.CPUUserS+trial.Server.CPUSystemS, 0.001)
	wantAtLeast(t, "peak memory", trial.Server.RSSPeakBytes, max(trial.Server.RSSIdleBytes, 1<<20))
	sh.refused(exitBadInput, []string{"run", url, "--pid", "2000000000"}, "--pid", "2000000000")
}

func TestOneCoreIsSharedWithAWarning(t *testing.T) {
	sh := newProcessShell(t)
	sh.start("run", "-n", "5", sh.write("outer.yaml", `
url: %s
before-trial: [sh, -c, "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') $SELF run http-json -n 5 -o inner.json"]
`, testserver.HTTP{}.Start(t).URL)).exits(exitDone)
	wantText(t, sh.read("inner.json"), string(result.SharedCores))
}
