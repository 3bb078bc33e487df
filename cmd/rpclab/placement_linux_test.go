package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"rpclab/internal/base/cpuset"
	"rpclab/result"
)

// servingUnder returns the processes of rpclab serve among one and its descendants, parents first.
func servingUnder(pid int) (found []procfs.Proc) {
	all, _ := procfs.AllProcs()
	for family := []int{pid}; len(family) > 0; family = family[1:] {
		for _, p := range all {
			if p.PID == family[0] {
				if args, _ := p.CmdLine(); len(args) > 1 && args[1] == "serve" {
					found = append(found, p)
				}
			} else if stat, err := p.Stat(); err == nil && stat.PPID == family[0] {
				family = append(family, p.PID)
			}
		}
	}
	return found
}

func wantAllToEnd(t *testing.T, all []procfs.Proc) {
	t.Helper()
	eventually(t, "every process has ended", func() bool {
		return !slices.ContainsFunc(all, func(p procfs.Proc) bool { return isRunning(p.PID) })
	})
}

func TestEveryProcessOnAPortServesCalls(t *testing.T) {
	sh := newProcessShell(t)
	server := sh.start("serve", "http-json", "--set", "processes=3")
	served, _ := url.Parse(server.servedURLs()[0])
	all := servingUnder(server.cmd.Process.Pid)
	wantEqual(t, "processes", len(all), 3)
	sockets := func(p procfs.Proc) int {
		files, _ := p.FileDescriptorTargets()
		return count(files, func(file string) bool { return strings.HasPrefix(file, "socket:") })
	}
	const connections = 90 // one process would get none of them once in 10^15 runs
	for range connections {
		conn, err := net.Dial("tcp", served.Host)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, "POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		wantEqual(t, "status", response.StatusCode, http.StatusOK)
	}
	for _, p := range all {
		wantAtLeast(t, "a process's connections, beside its listener", sockets(p)-1, 1)
	}

	sh.refused(exitNotMeasured, []string{"serve", "http-json", "--set", "processes=2", "--listen", served.Host}, "address already in use")
	sh.refused(exitBadInput, []string{"serve", "http-json", "--set", "processes=2", "--debug", "0"}, "--debug", "one process")
	server.signal(syscall.SIGTERM)
	server.exits(exitDone)
	for _, p := range all {
		wantEqual(t, "a process is left", isRunning(p.PID), false)
	}
}

func TestProcessesOnAPortEndTogether(t *testing.T) {
	t.Parallel()
	for killed, name := range []string{"the first is killed", "another is killed"} {
		t.Run(name, func(t *testing.T) {
			server := newProcessShell(t).start("serve", "grpc-protobuf", "--set", "processes=3")
			server.servedURLs()
			all := servingUnder(server.cmd.Process.Pid)
			if err := syscall.Kill(all[killed].PID, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			wantAllToEnd(t, all)
			if killed > 0 {
				wantText(t, server.exits(exitNotMeasured).stderr.String(), "of 3 ended", "killed")
			}
		})
	}
}

func TestEveryProcessOnAPortIsWatched(t *testing.T) {
	sh := newProcessShell(t)
	one := sh.run("http-json", "-n", "1", "--warmup", "0", "-t", "1m")
	four := sh.run("http-json", "--set", "processes=4", "--set", "cpu=5ms", "-n", "64", "-c", "32", "--warmup", "0", "-t", "1m")
	wantSuccesses(t, four.Requests, 64)
	wantAtLeast(t, "CPU", four.Server.CPUTimeS(), 0.9*64*0.005)
	// They share the program's pages, and each has a heap of its own.
	wantAtLeast(t, "memory other than files", four.Server.RSSPeakBytes-four.Server.RSSFileBytes, 3*(one.Server.RSSPeakBytes-one.Server.RSSFileBytes))
	wantAtLeast(t, "twice the files of one", 2*one.Server.RSSFileBytes, four.Server.RSSFileBytes)
	wantEqual(t, "one process's runtime stands for all", four.Insights["server"] != nil, false)
}

func TestEveryProcessOnAPortIsPinnedAndStopped(t *testing.T) {
	sh := newProcessShell(t)
	half, _, separate := cpuset.Split()
	if !separate {
		t.Skip("pinning needs two cores")
	}
	in := sh.start("run", "http-json", "--set", "processes=2", "-r", "10", "-z", "1h")
	var all []procfs.Proc
	eventually(t, "both have started", func() bool { all = servingUnder(in.cmd.Process.Pid); return len(all) == 2 })
	for _, p := range all {
		status, _ := p.NewStatus()
		wantEqual(t, "a process's CPUs", status.CpusAllowedList, half)
	}
	in.signal(os.Interrupt)
	in.exits(exitInterrupted)
	wantAllToEnd(t, all)
}

func TestPinPlacesEachTargetsOwnCommand(t *testing.T) {
	sh := newProcessShell(t)
	half, other, separate := cpuset.Split()
	if !separate {
		t.Skip("pinning needs two cores")
	}
	r := sh.start("compare", sh.write("pin.yaml", `
url: http://127.0.0.1:${port}
start: [sh, -c, 'grep Cpus_allowed_list /proc/self/status | cut -f2 > $NAME; exec $SELF fixture -port ${port}']
requests: 5
rounds: 1
warmup: 0
latency-at: 0
targets:
  usual: {env: {NAME: usual}}
  free: {env: {NAME: free}, pin: free}
  cores: {env: {NAME: cores}, pin: cores}
  numa: {env: {NAME: numa}, pin: numa}
`)).exits(exitDone).result()
	want := map[string][]int{"usual": half, "cores": half, "free": cpuset.Allowed()}
	if _, local, err := cpuset.LocalNode(half); err == nil {
		want["numa"] = local
	} else {
		wantText(t, r.Omitted["numa"], "needs 2 nodes")
	}
	wantEqual(t, "trials", len(r.Trials), len(want))
	for _, trial := range r.Trials {
		mask, _ := cpuset.Parse(sh.read(trial.Target))
		wantEqual(t, trial.Target+"'s mask", mask, want[trial.Target])
		wantEqual(t, trial.Target+"'s CPUs in the result", trial.Server.CPUs, want[trial.Target])
		wantEqual(t, "the generator's CPUs", trial.Generator.CPUs, other)
		wantEqual(t, trial.Target+" shares cores", trial.Warned(result.SharedCores), trial.Target == "free")
	}
}

func TestBadPinsAreRefused(t *testing.T) {
	sh := newProcessShell(t)
	sh.refused(exitBadInput, []string{"run", "http-json", "--pin", "tight"}, "free, cores, numa")
	sh.refused(exitBadInput, []string{"run", "http-json", "--pin", "free", "--cpus", "0"}, "keep one")
	sh.refused(exitBadInput, []string{"run", "http://" + unusedAddress(t), "--pin", "free"}, "needs a start")
}
