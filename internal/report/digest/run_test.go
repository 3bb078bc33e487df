package digest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/metric"
	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

func TestBinsCoverAnyRange(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		minimum := rapid.Int64Min(0).Draw(t, "least")
		greatest := rapid.Int64Range(minimum, math.MaxInt64).Draw(t, "greatest")
		edges := binEdges(float64(minimum), float64(greatest))
		if !slices.IsSorted(edges) || len(edges) > 18 || edges[0] > float64(minimum) || edges[len(edges)-1] <= float64(greatest) {
			t.Fatalf("got %v", edges)
		}
	})
}

func TestManyStagesAreCutShort(t *testing.T) {
	got := stages(&result.Trial{Stages: make([]result.Stage, maxStages+3)})
	if len(got.Rows) != maxStages || !strings.Contains(fmt.Sprint(got.Notes), "3 more stages") {
		t.Errorf("got %d rows and %q", len(got.Rows), got.Notes)
	}
}

func TestAMetricThatNoSentenceIsWrittenForIsStillShown(t *testing.T) {
	m := metric.Derived("bytes_out", metric.Bytes, func(t *result.Trial) (float64, bool) { return float64(t.Bytes.Sent), t.Bytes.Sent > 0 })
	m.Heading = "bytes out"
	trial := &result.Trial{Bytes: result.Bytes{Sent: 2500}}
	if got := fmt.Sprint(otherMetrics(trial, []*metric.Metric{m}).Table.Rows); got != "[[bytes_out 2.50 KB]]" {
		t.Errorf("in a single run: got %s", got)
	}
	table := byTarget([]Rounds{oneRound(trial), oneRound(&result.Trial{})}, func(row *fields, r Rounds) { row.metric(r, m) })
	if got := fmt.Sprint(table.Headings[0].Text, table.Rows); got != "bytes out[[2.50 KB] [-]]" {
		t.Errorf("in a table: got %s", got)
	}
}

func TestAReplicasCPUIsPerSuccess(t *testing.T) {
	replica := result.Replica{Name: "a", OK: 100, Failed: 900, Process: &result.Process{CPUUserS: 1}}
	trial := &result.Trial{Proxy: &result.Proxy{Replicas: []result.Replica{replica}}}
	if got := fmt.Sprint(replicaTable([]Rounds{oneRound(trial)}).Rows); got != "[[a 100 900 10.0 ms]]" {
		t.Errorf("got %s", got)
	}
}

func TestSpikesOverRoundsAreASentence(t *testing.T) {
	stalled := result.Spike{Causes: []result.Cause{{Kind: "generator"}}}
	for want, spikes := range map[string][]result.Spike{
		"1 latency spike in main, while the generator itself was stalled":    {stalled},
		"2 latency spikes in main, 1 while the generator itself was stalled": {stalled, {}},
		"1 latency spike in main; no cause was seen":                         {{}},
	} {
		trial := &result.Trial{Explanation: &result.Explanation{Spikes: spikes, SpikeCount: len(spikes)}}
		got := spikesOverRounds([]Rounds{newRounds(result.Variant{Target: "main"}, []*result.Trial{trial})})
		if !slices.Equal(got.Lines, []string{want}) {
			t.Errorf("got %q, want %q", got.Lines, want)
		}
	}
}
