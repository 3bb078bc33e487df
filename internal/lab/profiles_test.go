package lab

import (
	"testing"

	"rpclab/internal/scenario"
)

func TestHowManyTrialsAProfileForABuildLasts(t *testing.T) {
	const pair = "targets: {a: 'http://127.0.0.1:1', b: 'http://127.0.0.1:2'}\n"
	for plan, want := range map[string]int{
		"rounds: 6\nduration: 500ms": 6,
		"rounds: 6\nduration: 10s":   3,
		"rounds: 6\nduration: 1m":    1,
		"duration: 500ms":            20,
	} {
		s := newLab(t, scenario.Compare, pair+plan).Scenario
		if got := profileStretch(s, s.Targets[0]); got != want {
			t.Errorf("%q: got %d, want %d", plan, got, want)
		}
	}
}
