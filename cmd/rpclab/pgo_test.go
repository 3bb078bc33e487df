package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"rpclab/internal/analysis/profile"
	"rpclab/result"
)

// selfProfiled has two targets, of which the second is built with the profile of the first.
const selfProfiled = `
url: http://127.0.0.1:${port}/%s
pprof: ${port.%s}
data: {message: hello}
concurrency: 4
requests: 10
warmup: 0
timeout: 1m
rounds: 2
latency-at: 0
targets:
  plain:
    start: ${env.SELF} serve http-json --listen ${port} --debug ${port.debug} --set cpu=10ms # so that there are samples
  pgo:
    build: %s
    start: ${env.SELF} serve http-json --listen ${port} --debug ${port.debug}
`

// The program is the least that Go builds, as a profile has it compile every package again.
func TestABuildIsGivenAnEarlierTargetsProfile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the build is a shell's script")
	}
	sh := newProcessShell(t)
	temporary := filepath.Join(sh.dir, "a folder")
	sh.write("a folder/other", "")
	sh.env = append(sh.env, "TMPDIR="+temporary)
	sh.write("main.go", "package main\n\nfunc main() {}\n")
	sh.write("build.sh", `go build -pgo="$1" -o built main.go && cp "$1" given.pprof && echo >>builds`)
	in := sh.start("compare", sh.write("s.yaml", selfProfiled, "echo", "debug", "sh build.sh ${profile.plain}")).exits(exitDone)

	info, err := exec.Command("go", "version", "-m", filepath.Join(sh.dir, "built")).Output()
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, string(info), "-pgo=", temporary, "plain-cpu.pprof")
	given, errs := profile.Read(map[string][]byte{"cpu": []byte(sh.read("given.pprof"))}, nil, 0)
	if errs != nil || given.CPU.Samples == 0 {
		t.Fatalf("the build was given %+v, %v", given, errs)
	}
	wantEqual(t, "builds", len(sh.read("builds")), 1)
	if before, _, _ := strings.Cut(in.stderr.String(), "trial 1 of 4"); !strings.Contains(before, "pgo: built") {
		t.Error("the build did not come before the rounds")
	}
	r := in.result()
	wantEqual(t, "trials", len(r.Trials), 4)
	wantEqual(t, "trials that were slowed", count(r.Trials, func(t result.Trial) bool { return t.Profiled != nil }), 0)
	wantEqual(t, "thin profiles", count(r.Warnings, func(w result.Warning) bool { return w.Code == result.ThinProfile }) == 1, given.CPU.Samples < 200)
	left, _ := filepath.Glob(filepath.Join(temporary, "rpclab-build*"))
	wantEqual(t, "folders left", len(left), 0)
}

func TestNothingIsBuiltWithoutItsProfile(t *testing.T) {
	sh := newProcessShell(t)
	sh.refused(exitNotMeasured, []string{"compare", sh.write("s.yaml", selfProfiled, "nowhere", "debug", "never ${profile.plain}")}, "plain: taking its profile for the build of pgo")
	noPprof := strings.Replace(selfProfiled, "${port.%s}", "http://127.0.0.1:${port}/%s", 1)
	sh.refused(exitNotMeasured, []string{"compare", sh.write("s.yaml", noPprof, "echo", "debug/pprof", "never ${profile.plain}")}, "plain: taking its profile", "pprof")
}

func TestTheStudiesOfBuildsNameWhatTheyLack(t *testing.T) {
	sh := newShell(t)
	sh.env = append(sh.env, "PATH="+os.DevNull)
	for _, study := range []string{"pgo", "ladder"} {
		sh.refused(exitNotMeasured, []string{"compare", study}, "go was not found", "install")
	}
}
