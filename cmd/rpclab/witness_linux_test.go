package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"rpclab/internal/deploy/process"
	"rpclab/result"
)

func (in *invocation) pid() string { return strconv.Itoa(in.cmd.Process.Pid) }

func (sh *shell) freePort() string {
	port, err := process.FreePort()
	if err != nil {
		sh.Fatal(err)
	}
	return strconv.Itoa(port)
}

func TestAProcessThatDidNotServeFailsItsChecks(t *testing.T) {
	sh := newProcessShell(t)
	servedAt, idleAt := sh.freePort(), sh.freePort()
	server := sh.start("serve", "http-json", "--debug", servedAt)
	idle := sh.start("serve", "http-json", "--debug", idleAt)
	idle.servedURLs()
	load := func(status int, flags ...string) *result.Trial {
		return sh.start(append([]string{"run", server.servedURLs()[0], "-d", "{}", "-n", "200", "-c", "2"}, flags...)...).exits(status).trial()
	}
	for _, processes := range []string{"1", "2"} {
		trial := load(exitFailed, "--pid", idle.pid(), "--pprof", idleAt, "--threshold", "cpu_per_request<1s", "--processes", processes)
		wantEqual(t, "its figures", []any{trial.Server, trial.Insights}, "[<nil> map[]]")
		wantWarning(t, trial, result.ProbeUnavailable, "did not serve the load", "--pid "+server.pid())
	}

	trial := load(exitDone, "--pprof", idleAt)
	wantEqual(t, "the runtime of one that has no pid", trial.Insights, "map[]")
	wantWarning(t, trial, result.ProbeUnavailable, "pprof or metrics address", "process "+idle.pid())

	// A wrong pid takes nothing from the right page, and a forwarder before the page takes nothing either.
	forwardedAt := sh.freePort()
	forwarder := sh.start("relay", "127.0.0.1:"+forwardedAt+"=127.0.0.1:"+servedAt)
	eventually(t, "it forwards", func() bool { return forwarder.stdout.String() != "" })
	for _, page := range []string{servedAt, forwardedAt} {
		trial = load(exitDone, "--pid", idle.pid(), "--pprof", page)
		wantEqual(t, "no process, but a runtime", []bool{trial.Server == nil, trial.Insights["server"] != nil}, "[true true]")
	}
}

// The test is the daemon here, and the command only asks it for a server, as docker run does.
func TestACommandThatHasAnotherStartTheServer(t *testing.T) {
	t.Parallel()
	const client = `[sh, -c, 'echo $0 > asked; exec sleep 600', '%s']`
	for name, keys := range map[string]string{
		"server": "start: " + fmt.Sprintf(client, "${port}") + "\nthreshold: cpu<100%",
		"db": "start: ['${env.SELF}', fixture, -port, '${port}']\nthreshold: total_rss<100GB\n" +
			"services: {db: {start: " + fmt.Sprintf(client, "${port.db}") + "}}",
	} {
		t.Run(name, func(t *testing.T) {
			sh := newProcessShell(t)
			file := sh.write("s.yaml", "url: http://127.0.0.1:${port}\nevents: [{at: 0s, kill: "+name+", signal: STOP}, {at: 300ms, kill: "+name+", signal: CONT}]\n"+keys)
			in := sh.start("run", file, "-r", "50", "-z", "1s")
			var port string
			eventually(t, "it asks", func() bool { n, _ := fmt.Sscanln(sh.read("asked"), &port); return n == 1 })
			server := sh.start("fixture", "-port", port)
			trial := in.exits(exitFailed).trial()
			wantEqual(t, "its figures", trial.Process(name), "<nil>")
			wantWarning(t, trial, result.ProbeUnavailable, "process "+server.pid(), "in the foreground")
			wantWarning(t, trial, result.EventFailed, "did not reach")
		})
	}
}

func TestAnEventReachesAStacksOwnPrograms(t *testing.T) {
	sh := newProcessShell(t)
	if _, err := exec.LookPath("mosquitto"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	file := sh.write("s.yaml", "stack: mqtt\nevents: [{at: 200ms, kill: server, signal: STOP}, {at: 1200ms, kill: server, signal: CONT}]")
	trial := sh.run(file, "-r", "100", "-z", "1300ms", "--warmup", "0")
	wantSuccesses(t, trial.Requests, 130)
	wantAtLeast(t, "p90", trial.Latency.P90, 300)
}

func TestReplicasCountTheirProgramOnce(t *testing.T) {
	sh := newProcessShell(t)
	sh.needProxy("nginx")
	trial := sh.run("http-json", "--via", "nginx", "--replicas", "3", "-n", "30", "--warmup", "0")
	var own, files uint64
	for _, c := range trial.Proxy.Replicas {
		own += c.Process.RSSPeakBytes - c.Process.RSSFileBytes
		files = max(files, c.Process.RSSFileBytes)
	}
	wantAtLeast(t, "the memory of all", trial.Server.RSSPeakBytes, own/2+files)
	wantAtLeast(t, "their own, and the program twice", own+2*files, trial.Server.RSSPeakBytes)
}
