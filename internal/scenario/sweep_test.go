package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const nowhere = "http://127.0.0.1:1"

func variants(s *Scenario) string {
	var names []string
	for _, t := range s.Targets {
		names = append(names, t.Variant().String())
	}
	return strings.Join(names, ", ")
}

func TestASweepIsTheSameInEveryForm(t *testing.T) {
	const targets = "targets: {a: {stack: grpc-protobuf, concurrency: 7}, b: http-json}\n"
	for _, s := range []*Scenario{
		fromYAML(t, targets, "--vary=c=20, 10"),
		fromYAML(t, targets+"vary: concurrency=20,10"),
		fromYAML(t, targets+"vary: [concurrency=20]", "--vary=concurrency=20,10"),
		fromYAML(t, targets+"vary: {rate: [1, 2]}", "--vary=concurrency=20,10"),
		fromYAML(t, targets+"vary: {Concurrency: [20, 10]}"),
		fromYAML(t, targets+"vary: {concurrency: '20,10'}\nrate: 5"),
	} {
		equal(t, "the sweep", variants(s), "a concurrency=20, b concurrency=20, a concurrency=10, b concurrency=10")
		equal(t, "a's load at the second point", s.Targets[2].Groups[0].Offer().Concurrency, 10)
		equal(t, "the names", s.Names(), []string{"a", "b"})
	}
}

func TestSettingsAndTheEnvironmentCanBeVaried(t *testing.T) {
	s := fromYAML(t, "stack: grpc-protobuf\nset: {slots: 4}\nvary: {set.cpu: [1ms, 2ms], env.GoGC: [100, 400]}")
	equal(t, "the sweep", variants(s), "s cpu=1ms env.GoGC=100, s cpu=1ms env.GoGC=400, s cpu=2ms env.GoGC=100, s cpu=2ms env.GoGC=400")
	if last := s.Targets[3]; !strings.Contains(fmt.Sprint(last.Start.Args), "--set cpu=2ms --set slots=4") || !slices.Equal(last.Env, []string{"GoGC=400"}) {
		t.Errorf("got %+v", last.Process)
	}
	equal(t, "the first's setting", s.Targets[0].Settings["cpu"], "1ms")
	equal(t, "CPUs", fromYAML(t, "stack: grpc-protobuf\nvary: {cpus: ['0', '0,2']}").Targets[1].CPUs, []int{0, 2})
}

func TestAFlagReplacesWhatAFileVaries(t *testing.T) {
	const text = "stack: grpc-protobuf\nvary: {concurrency: [1, 2], cpu: [1ms, 2ms]}"
	equal(t, "with a rate", variants(fromYAML(t, text, "--rate=5", "--set=slots=4")), "s cpu=1ms, s cpu=2ms")
	s := fromYAML(t, text, "--set=cpu=3ms")
	equal(t, "with the setting", variants(s), "s concurrency=1, s concurrency=2")
	equal(t, "the setting", s.Targets[1].Settings["cpu"], "3ms")
}

func TestBadSweeps(t *testing.T) {
	for vary, words := range map[string]string{
		"concurrency": "such as concurrency=10,50,200", "concurency=1,2": `nearest is "concurrency"`, "rate=": "empty", "rate=1,,2": "empty",
		"rate=1,2,1": "value 1 twice", "rate=10,10.0": "same trial", "rounds=6,7": "all targets share it", "weight=1,2": "cannot be varied",
		"header=authorization: hunter2,b": "cannot be varied", "env.API_TOKEN=hunter2,b": "may be a credential",
		"env.DB=redis://me:hunter2@db,b": "holds a credential", "authority=me:hunter2@a,me:hunter2@a": "",
	} {
		refused(t, []string{"grpc-protobuf", "--vary=" + vary}, "--vary:", words)
	}
	refused(t, []string{"grpc-protobuf", "--vary=rate=1,fast"}, "", "not a number")
	refused(t, []string{"grpc-protobuf", "--vary=cpu=1ms,hot"}, "", "hot")
	refused(t, []string{"grpc-protobuf", "--vary=env.=1,2"}, "", "NAME=VALUE")
	refused(t, []string{nowhere, "--vary=cpu=1ms,2ms"}, "", "needs a stack")
	refused(t, []string{"grpc-protobuf", "--vary=rate=1,2", "--concurrency=3"}, "--vary:", "another flag sets")
	refused(t, []string{"grpc-protobuf", "--vary=cpu=1ms,2ms", "--set=cpu=3ms"}, "--vary:", "another flag sets")

	t.Setenv("TOKEN", "hunter2")
	for text, words := range map[string]string{
		"vary: {rate: [1, 2], concurrency: [1, 2]}":          "rules out",
		"vary: {rate: []}":                                   "no values",
		"vary: {rate: [1, 2]}\ncalls: {a: {concurrency: 3}}": "same trial",
		"vary: {authority: ['${env.TOKEN}', b]}":             "holds a credential",
	} {
		inFolder(t, "s.yaml", at+text)
		refused(t, []string{"s.yaml"}, "s.yaml:2: vary:", words)
	}
}

func TestASweepHasAtMostAThousandTrials(t *testing.T) {
	values := func(n int, unit string) string {
		var list []string
		for i := range n {
			list = append(list, fmt.Sprint(i+1, unit))
		}
		return strings.Join(list, ",")
	}
	equal(t, "the number of trials", len(mustRead(t, nowhere, "--vary=rate="+values(100, ""), "--rounds=10").Trials()), 1000)
	refused(t, []string{nowhere, "--vary=rate=" + values(100, ""), "--rounds=11"}, "--vary:", "1,100 trials, past the limit of 1,000")
	refused(t, []string{nowhere, "--vary=rate=" + values(5000, "")}, "--vary:", "limit of 1,000 trials")

	// These points could never be listed, and their number overflows an integer.
	text := at + "vary:\n"
	for _, key := range []string{"timeout", "duration", "warmup", "think", "connect-timeout", "resolve-every", "max-connection-age"} {
		text += "  " + key + ": " + values(1000, "s") + "\n"
	}
	inFolder(t, "s.yaml", text)
	refused(t, []string{"s.yaml"}, "s.yaml:3: vary:", "past the limit of 1,000")

	if _, err := readFor(Compare, nowhere, "--vary=timeout="+values(100, "s"), "--rounds=6"); err == nil || !strings.Contains(err.Error(), "1,200 trials") {
		t.Errorf("with the trials at a common rate: %v", err)
	}
}
