package main

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/protocol/all"
	"rpclab/internal/scenario"
	"rpclab/result"
	"rpclab/studies"
)

// needStack builds a stack in another language, since that can outlast a command's patience.
// Outside CI the test is skipped if the stack lacks its toolchain or its registry.
func needStack(t *testing.T, name string, settings map[string]string) {
	if testing.Short() {
		t.Skip("it may have to build a stack")
	}
	s, _ := catalog.Find(name)
	if s.Name == "dotnet-grpc" && os.Getenv("RestoreSources") == "" {
		t.Skip("name a source of its NuGet packages in RestoreSources")
	}
	err := s.AvailableWith(settings)
	if err == nil && s.OtherRuntime() {
		err = runtimes.Build(t.Context(), s, nil)
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func TestEveryStackAnswersEachOfItsCalls(t *testing.T) {
	for _, s := range catalog.All() {
		t.Run(s.Name, func(t *testing.T) {
			needStack(t, s.Name, nil)
			sh := newProcessShell(t)
			for _, call := range s.Calls() {
				wantSuccesses(t, sh.run(s.Name, "--set", "call="+call, "-n", "20", "-c", "3", "--warmup", "0", "-t", "1m").Requests, 20)
			}
			if !s.LeavesOut("record") {
				wantSuccesses(t, sh.run(s.Name, "--size", "100KB", "-r", "50", "-n", "4", "--warmup", "0", "-t", "1m").Requests, 4)
			}
			wantText(t, sh.start("call", s.Name, "--set", "call=echo", "-t", "1m").exits(exitDone).stdout.String(), "hello")
		})
	}
}

func TestEveryStudyRuns(t *testing.T) {
	for _, name := range studies.Names() {
		t.Run(name, func(t *testing.T) {
			study, err := scenario.New(scenario.Input{Targets: []string{name}, Protocols: all.Protocols()})
			if err != nil {
				t.Fatal(err)
			}
			for _, target := range study.Targets {
				// The one is left out unless it has been built, and the other with an older JDK.
				if target.Stack != "dotnet-grpc" && target.Settings["threads"] != "virtual" {
					needStack(t, target.Stack, target.Settings)
				}
				if err := target.Available(); err != nil && target.Source != "" && os.Getenv("CI") != "true" {
					t.Skip(err)
				}
			}
			sh := newProcessShell(t)
			sh.withoutNuGet()
			if study.Targets[0].Source != "" { // a build with a profile compiles every package again
				sh.compiling = 4 * patience
			}
			if via := study.Targets[0].Via; via != "" {
				sh.needProxy(via)
			}
			rounds := "in " + strconv.Itoa(study.Rounds) + " rounds"
			if study.Sequential || name == studies.Default {
				rounds = "rounds go on until decided"
			} else if study.Rounds == 1 {
				rounds = "round 1:"
			}
			wantText(t, sh.start("compare", name, "--dry-run").exits(exitDone).stdout.String(), "Question", rounds)
			args := []string{"compare", name, "--rounds", "1", "-z", "400ms", "-n", "5", "--warmup", "0", "-t", "1m", "--latency-at", "0"}
			if name == "overload" { // its four searches would take minutes
				args = append(args, "-r", "20", "--threshold", "errors<1%")
			}
			if name == "idle-connections" || name == "many-connections" { // few, with calls to show that the connections work
				args = append(args, "--hold-connections", "100", "-r", "50")
			}
			if name == "scale-out" { // its kill must lie within the duration
				args[slices.Index(args, "400ms")] = "2s"
			}
			in := sh.start(args...).exits(exitDone)
			in.wantOneScreen()
			r := in.result()
			wantEqual(t, "trials", count(r.Trials, func(t result.Trial) bool { return t.Role != result.RoleProfile }), len(r.Variants()))
			for _, trial := range r.Trials {
				wantSuccesses(t, trial.Requests, trial.Requests.Due())
			}
			if os.Getenv("CI") == "true" {
				// What no installing mends.
				lackOfMachine := regexp.MustCompile(`needs 2 (cores|nodes)|past the kernel's limit|from NuGet|need Java 21`)
				for name, why := range r.Omitted {
					if !lackOfMachine.MatchString(why) {
						t.Errorf("%s was left out: %s", name, why)
					}
				}
			}
		})
	}
}

func TestAMissingProgramIsNamedAndLeftOut(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "PATH="+sh.dir)
	redis := gjson.Get(sh.start("list", "stacks", "--json").exits(exitDone).stdout.String(), `#(name=="http-redis")`)
	wantEqual(t, "available", redis.Get("available").Raw, false)
	wantText(t, redis.Get("description").Str, "install", "redis-server")
	sh.refused(exitNotMeasured, []string{"compare", "http-json", "http-redis"}, "install", "redis-server")

	const two = "requests: 5\nrounds: 1\nwarmup: 0\ntargets: {plain: http-json, cached: http-redis}\n"
	sh.refused(exitNotMeasured, []string{"compare", sh.write("two.yaml", two), "--threshold", "p99<1s"}, "redis-server")
	in := sh.start("compare", "two.yaml").exits(exitDone)
	wantEqual(t, "targets", in.result().Targets, []string{"plain"})
	wantText(t, in.result().Omitted["cached"], "redis-server")
	wantText(t, in.stdout.String(), "Left out", "cached")
	wantText(t, in.stderr.String(), "going on without cached")
}

func TestSettingsAreListedAndChecked(t *testing.T) {
	sh := newProcessShell(t)
	wantText(t, sh.start("list", "settings").exits(exitDone).stdout.String(), "call", "slots", "tail-delay")
	for setting, want := range map[string]string{"slot=4": "it has call, cpu, slots", "slots": "KEY=VALUE", "call=echo": "all its calls"} {
		sh.refused(exitBadInput, []string{"serve", "http-json", "--set", setting}, want)
	}
}

func TestAnUnknownGinModeDoesNoHarm(t *testing.T) {
	sh := newProcessShell(t)
	sh.env = append(sh.env, "GIN_MODE=production")
	wantSuccesses(t, sh.run("gin-json", "-n", "2", "-t", "1m").Requests, 2)
}
