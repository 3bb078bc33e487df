package main

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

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
	if of.compare != "" {
		targets, _, _ := strings.Cut(of.compare, " -")
		r.Targets = strings.Fields(targets)
		return r
	}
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

func TestTablesShowEveryTargetAndClaimsNameRealOnes(t *testing.T) {
	for _, topic := range topics {
		if topic.suites != nil {
			continue
		}
		t.Run(topic.name, func(t *testing.T) {
			r, shown := outline(t, topic), map[string]bool{}
			for _, table := range topic.tables {
				rows, err := table.rowsOf(r)
				if err != nil {
					t.Error(err)
				}
				for _, row := range rows {
					shown[row.String()] = true
				}
			}
			for _, v := range r.Variants() {
				if !shown[v.String()] && topic.section == "" {
					t.Errorf("%s is in no table", v)
				}
			}
			for _, c := range claims[topic.name] {
				if _, err := variantsNamed(r, c.about.variants); err != nil || c.about.variants == nil && !slices.Contains(r.Targets, c.about.target) {
					t.Errorf("%q names no target of the study's: %v", c.says, err)
				}
			}
		})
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
	wantText(t, out.String(), "# 2 rounds", "**0 held, 0 did not hold and")
}
