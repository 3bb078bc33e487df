package junit

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"testing"

	"rpclab/result"
)

func written(t *testing.T, r *result.Result) suite {
	t.Helper()
	var file bytes.Buffer
	var read struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite    `xml:"testsuite"`
	}
	if err := Write(&file, r); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(file.Bytes(), &read); err != nil {
		t.Fatal(err)
	}
	return read.Suite
}

func TestEachCheckIsACase(t *testing.T) {
	trial := func(target string, ok int64) result.Trial {
		return result.Trial{Target: target, Role: result.RoleRun, ElapsedS: 1.25,
			Metrics: result.Metrics{Requests: result.Requests{Sent: 5, OK: ok, Failed: 5 - ok}}}
	}
	s := written(t, &result.Result{
		Trials:     []result.Trial{trial("up", 5), trial("down", 0)},
		Capacity:   []result.Capacity{{Target: "up", Complete: true, Thresholds: []string{"p99<1ms"}}, {Target: "cut short"}},
		Thresholds: []result.Threshold{{Target: "up", Threshold: "errors<1%", Passed: true}},
		Gates: []result.Gate{
			{Candidate: "down", Gate: "rps>-5%", Outcome: result.GateFailed},
			{Candidate: "down", Gate: "p50<+5%", Outcome: result.GateInconclusive, Passed: true},
			{Candidate: "down", Gate: "p99<+5%", Outcome: result.GateInconclusive},
		},
	})
	var got []string
	for _, c := range s.Cases {
		line := c.Class + ": " + c.Name
		for mark, m := range map[string]*message{" FAILS": c.Failure, " ERRS": c.Error, " SKIPS": c.Skipped} {
			if m != nil {
				line += mark
			}
		}
		got = append(got, line)
	}
	want := []string{
		"up: some call succeeds", "down: some call succeeds FAILS", "up: some rate meets p99<1ms FAILS", "up: threshold errors<1%",
		"down: gate rps>-5% FAILS", "down: gate p50<+5% SKIPS", "down: gate p99<+5% FAILS", "rpclab: every trial ran ERRS",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := fmt.Sprint(s.Tests, s.Failures, s.Errors, s.Skipped, s.Time); got != "8 4 1 1 2.5" {
		t.Errorf("tests, failures, errors, skipped and time: got %s", got)
	}
}

func TestTextStaysText(t *testing.T) {
	const odd, shown = "\"><a>&amp;]]>\n\x00\x1b\xff", `"><a>&amp;]]>\n\x00\x1b\xff`
	s := written(t, &result.Result{Complete: true, Trials: []result.Trial{{}}, Conclusion: odd,
		Gates: []result.Gate{{Candidate: odd, Gate: odd, Note: odd}}})
	if c := s.Cases[0]; len(s.Cases) != 1 || s.Output != shown || c.Class != shown || c.Name != "gate "+shown ||
		c.Failure.Message != shown {
		t.Errorf("got %+v, with the failure %+v", s, c.Failure)
	}
}

func TestAResultWithNoTrialsPlainlyFails(t *testing.T) {
	for _, complete := range []bool{false, true} {
		s := written(t, &result.Result{Complete: complete, Targets: []string{"a"},
			Warnings: []result.Warning{{Code: result.Incomplete, Message: "nothing listens"}}})
		if s.Tests != 1 || s.Errors != 1 || s.Cases[0].Error.Message != "nothing was measured: nothing listens" {
			t.Errorf("got %+v", s)
		}
	}
}
