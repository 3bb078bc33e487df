package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"rpclab/result"
)

func TestAStackInAnotherLanguageIsMeasuredLikeAnyOther(t *testing.T) {
	needStack(t, "node-grpc", nil)
	sh := newProcessShell(t)
	in := sh.start("run", "node-grpc", "-n", "50", "--warmup", "0", "-t", "1m").exits(exitDone)
	trial := in.result().Trials[0]
	wantSuccesses(t, trial.Requests, 50)
	wantText(t, trial.StackRuntime, "Node.js ")
	wantText(t, in.stdout.String(), trial.StackRuntime, "one process")
	wantEqual(t, "built again", strings.Contains(in.stderr.String(), "building"), false)
	wantEqual(t, "a probe is lacking", trial.Warned(result.ProbeUnavailable), false)
	wantEqual(t, "its collector was read", trial.Insights[result.TheServer].Runtime.GCPauseS != nil, true)
	for _, file := range []string{"report.md", "report.html"} {
		sh.start("report", resultFile, "-o", file).exits(exitDone)
		wantText(t, sh.read(file), trial.StackRuntime, "one process")
	}

	sh.write("behind.yaml", "services: {echo: {stack: node-grpc}}\nstack: http-json\nrequests: 2\ntimeout: 1m\n")
	wantEqual(t, "services", len(sh.start("run", "behind.yaml").exits(exitDone).result().Trials[0].Services), 1)
}

func TestADryRunBuildsNothingAndAJITWarmsUpUntilSteady(t *testing.T) {
	needStack(t, "node-grpc", nil)
	sh := newShell(t)
	cache := filepath.Join(sh.dir, "cache")
	sh.env = append(sh.env, "RPCLAB_CACHE="+cache)
	for warmup, steady := range map[string]bool{"": true, "--warmup=2s": false} {
		plan := sh.start(strings.Fields("compare node-grpc grpc-protobuf --dry-run " + warmup)...).exits(exitDone).stdout.String()
		wantEqual(t, "steady with "+warmup, strings.Contains(plan, "steady"), steady)
	}
	_, err := os.Stat(cache)
	wantEqual(t, "no cache", os.IsNotExist(err), true)
}

func TestAMissingToolchainIsNamedAndLeftOut(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "PATH="+sh.dir)
	wantEqual(t, "available", gjson.Get(sh.start("list", "stacks", "--json").exits(exitDone).stdout.String(), `#(name=="node-grpc").available`).Raw, false)
	for _, command := range []string{"run", "call", "serve"} {
		sh.refused(exitNotMeasured, []string{command, "node-grpc"}, "node was not found", "install")
	}
	sh.write("service.yaml", "{stack: http-json, services: {echo: {stack: node-grpc}}}")
	sh.refused(exitNotMeasured, []string{"run", "service.yaml"}, "service echo: node was not found", "install")
	const study = "requests: 5\nrounds: 1\nwarmup: 0\ntimeout: 1m\nlatency-at: 0\ntargets: {base: python-grpc, a: grpc-protobuf, b: connect}\n"
	r := sh.start("compare", sh.write("study.yaml", study)).exits(exitDone).result()
	wantEqual(t, "targets", r.Targets, []string{"a", "b"})
	wantText(t, r.Omitted["base"], "python3", "install")
}

// withoutNuGet leaves .NET an empty folder as its only source of packages, and none that it has already.
func (sh *shell) withoutNuGet() {
	sh.env = append(sh.env, "RestoreSources="+sh.TempDir(), "NUGET_PACKAGES="+sh.TempDir())
}

func TestAStackWhosePackagesCannotBeRestoredIsLeftOut(t *testing.T) {
	needStack(t, "dotnet-kestrel-json", nil) // for the SDK
	sh := newProcessShell(t)
	sh.withoutNuGet()
	sh.env = append(sh.env, "RPCLAB_CACHE="+t.TempDir())
	const reason = "its packages could not be restored from NuGet"
	wantText(t, sh.start("run", "dotnet-grpc", "-n", "1").exits(exitNotMeasured).stderr.String(), reason, "NU1101", "Grpc.AspNetCore")

	sh.write("study.yaml", "requests: 5\nrounds: 1\nwarmup: 0\ntimeout: 1m\nlatency-at: 0\n"+
		"targets: {a: dotnet-grpc, b: grpc-protobuf, c: {stack: dotnet-grpc, set: {middleware: 1}}, d: connect}\n")
	// A shard reads the scenario for itself, and must find the same targets.
	in := sh.start("compare", "study.yaml", "--processes", "2").exits(exitDone)
	r := in.result()
	wantEqual(t, "targets", r.Targets, []string{"b", "d"})
	for _, trial := range r.Trials {
		wantSuccesses(t, trial.Requests, 5)
	}
	wantText(t, r.Omitted["a"], reason)
	wantText(t, in.stderr.String(), "going on without c: "+reason)
	wantEqual(t, "attempts", strings.Count(in.stderr.String(), "restoring packages"), 1)
}

func TestOnlyTheJITBuildOfDotnetWarmsUpUntilSteady(t *testing.T) {
	needStack(t, "dotnet-kestrel-json", nil) // for the SDK
	sh := newShell(t)
	for aot, steady := range map[string]bool{"false": true, "true": false} {
		plan := sh.start("run", "dotnet-grpc", "--set", "aot="+aot, "--dry-run").exits(exitDone).stdout.String()
		wantEqual(t, "steady with aot="+aot, strings.Contains(plan, "steady"), steady)
	}
}

func TestUnlikeCallsAreNotCompared(t *testing.T) {
	sh := newShell(t)
	sh.refused(exitBadInput, []string{"run", "dotnet-kestrel-grpc", "--set", "call=record"}, `no call "record"`, "it has echo")
	sh.refused(exitBadInput, []string{"compare", "grpc-protobuf", "dotnet-kestrel-grpc"}, `no call "record"`, "--set call=echo")
	for _, call := range []string{"", "set: {call: record}\n"} {
		sh.write("study.yaml", call+"targets: {a: grpc-protobuf, b: connect, partial: dotnet-kestrel-grpc}\n")
		wantText(t, sh.start("compare", "study.yaml", "--dry-run").exits(exitDone).stderr.String(), "going on without partial", `no call "record"`)
	}
}

func TestEveryFormatSaysThatKestrelIsNotGRPCDotnet(t *testing.T) {
	needStack(t, "dotnet-kestrel-grpc", nil)
	sh := newProcessShell(t)
	sh.needProxy("haproxy")
	files := []string{"r.md", "r.html", "r.xml", "r.csv", "r.txt", "r.prom"}
	args := strings.Fields("run dotnet-kestrel-grpc --via haproxy --replicas 2 -n 20 --warmup 0 -t 1m -o " + strings.Join(files, " -o "))
	wantText(t, strings.Join(strings.Fields(sh.start(args...).exits(exitDone).stdout.String()), " "), "not grpc-dotnet")
	for _, file := range files {
		wantText(t, sh.read(file), "not grpc-dotnet")
	}
	wantText(t, sh.read("r.csv"), ",haproxy,2,")
	sh.start("report", "r.txt").exits(exitDone)
}

func TestAServiceIsRefusedACollectorThatItsCoresRuleOut(t *testing.T) {
	needStack(t, "dotnet-kestrel-json", nil)
	sh := newShell(t)
	sh.write("service.yaml", "{stack: http-json, services: {api: {stack: dotnet-kestrel-json, set: {gc: server}, cpus: 0}}}")
	sh.refused(exitNotMeasured, []string{"run", "service.yaml", "--dry-run"}, "service api: gc=server needs 2 cores")
}

func TestJavasDefaultCollectorIsStored(t *testing.T) {
	needStack(t, "java-grpc", nil)
	trial := newProcessShell(t).start("run", "java-grpc", "-n", "2", "--warmup", "0", "-t", "1m").exits(exitDone).result().Trials[0]
	wantEqual(t, "gc", trial.Settings["gc"], "g1")
}

func TestAKilledDotnetLeavesNoTemporaryFile(t *testing.T) {
	needStack(t, "dotnet-kestrel-json", nil)
	sh := newProcessShell(t)
	sh.needProxy("haproxy") // which looks for them
	sh.write("kill.yaml", "{stack: dotnet-kestrel-json, via: haproxy, replicas: 2, rate: 20, duration: 500ms, warmup: 0, timeout: 1m, events: [{at: 1ms, kill: server-2}]}")
	wantEqual(t, "killed", sh.start("run", "kill.yaml").exits(exitDone).trial().Proxy.Replicas[1].Killed, true)
}
