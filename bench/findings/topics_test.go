package main

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/base/list"
	"rpclab/internal/report/digest"
	"rpclab/result"
	"rpclab/studies"
)

func TestEveryStudyAndEveryClaimIsOnThePage(t *testing.T) {
	for _, name := range slices.Concat(studies.Names(), slices.Collect(maps.Keys(claims))) {
		if found, _ := choose(name); len(found) != 1 {
			t.Errorf("%d topics are named %s; topics.go needs one", len(found), name)
		}
	}
}

// outline returns the targets and the sweep that a topic's result will have.
func outline(t *testing.T, of topic) *result.Result {
	r := &result.Result{}
	var study struct {
		Targets map[string]any
		Vary    map[string][]string
	}
	text, shipped := studies.Read(of.name)
	if err := yaml.Unmarshal(text, &study); err != nil || !shipped {
		t.Fatalf("no such study can be read: %v", err)
	}
	r.Targets = slices.Sorted(maps.Keys(study.Targets))
	for key, values := range study.Vary {
		r.Sweep = append(r.Sweep, result.Axis{Key: key, Values: values})
	}
	return r
}

func TestAnswersAndClaimsNameRealTargets(t *testing.T) {
	for _, topic := range topics {
		if topic.suites != nil {
			continue
		}
		t.Run(topic.name, func(t *testing.T) {
			r := outline(t, topic)
			var names []string
			for _, s := range topic.answer {
				names = append(names, list.Map(s.about(), func(s subject) string { return s.variant })...)
			}
			if names == nil {
				t.Error("it has no answer")
			}
			for _, c := range claims[topic.name] {
				names = slices.Concat(names, c.about.targets, c.about.variants)
			}
			for _, name := range distinct(names) {
				if _, err := variantsNamed(r, []string{name}); err != nil && !slices.Contains(r.Targets, name) {
					t.Error(err)
				}
			}
		})
	}
}

func TestTheTenHeadlinesAreComparisonsThatFitTheChart(t *testing.T) {
	found := answeredBy(list.Map(topics, func(t topic) finding { return finding{topic: t} }))
	if len(found) != 10 || len(headlines) != 10 {
		t.Errorf("%d of %d headlines have a topic", len(found), len(headlines))
	}
	for _, a := range found {
		for _, s := range a.subjects[1:] {
			if digest.Clip(s.label, maxLabel) != s.label {
				t.Errorf("%q is too long for the chart", s.label)
			}
		}
	}
}

func TestTheBenchmarksGiveWhatThePageNeeds(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds and runs the benchmarks")
	}
	if runtime.GOOS != "linux" {
		t.Skip("the benchmarks of threads are for Linux")
	}
	dir := t.TempDir()
	chosen, _ := choose("go-benchmarks")
	if err := benchmark(t.Context(), chosen[0], effort{2, "2x"}, dir, chosen[0].file(dir)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), []string{"-dir", dir, "-only", "go-benchmarks", "-page-only"}, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), "# 2 rounds", "**0 held, 0 did not hold and", "| start | kind=goroutine | ", "|  | kind=thread | ")
}
