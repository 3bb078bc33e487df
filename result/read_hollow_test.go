package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"rpclab/internal/base/jsonsize"
)

func TestAHollowResultIsRefusedUndecoded(t *testing.T) {
	const n = 300_000
	for _, c := range []struct{ before, item, after string }{
		{`"trials": [`, `{},`, `{}]`},
		{`"trials": [`, `null,`, `{}]`},
		{`"trials": [`, `{"target": "a", "role": "run", "round": 1},`, `{}]`},
		{`"TRIAL\u017f": [`, `{},`, `{}]`},
		{`"label": "\\", "trials": [`, `{},`, `{}]`},
		{`"trials": [{"stages": [`, `{},`, `{}]}]`},
		{`"trials": [{"calls": {`, `"a": {},`, `"b": {}}}]`},
		{`"trials": [{"series": {"intervals": [`, `{},{},`, `{}]}}]`},
		{`"trials": [{"insights": {"a": {"profiles": {"cpu": {"flame": {"children": [`, `{},{},{},{},{},`, `{}]}}}}}}]`},
		{`"trials": [], "capacity": [`, `{},`, `{}]`},
		{`"trials": [], "scenario": {"a": [`, `{"":0},`, `{}]}`},
	} {
		text := `{"format": 1, ` + c.before + strings.Repeat(c.item, n) + c.after + "}"
		if _, err := Decode([]byte(text)); !errors.Is(err, jsonsize.ErrHollow) {
			t.Errorf("%s%s: got %v", c.before, c.item, err)
		}
	}
}

func TestTheEmptiestTrialsThatAreWrittenAreWithinTheLimit(t *testing.T) {
	for name, trial := range map[string]Trial{
		"a benchmark": {Target: "A", Role: RoleRun, Source: &Source{Tool: FromGoTest, File: "b"}, Benchmark: &Benchmark{},
			Metrics: Metrics{Latency: &Latency{Mean: 1}}},
		"no call":     {Role: RoleRun},
		"idle series": {Role: RoleRun, Series: Series{IntervalMS: 100, Intervals: make([]Interval, maxIntervals)}},
	} {
		cost := func(trials ...Trial) (size, memory int64) {
			text := encoded(t, &Result{Format: Format, Trials: trials})
			survey, err := storedShape().Survey(strings.NewReader(text), int64(len(text)))
			must(t, err)
			return int64(len(text)), survey.Memory
		}
		sizeOfOne, memoryOfOne := cost(trial)
		size, memory := cost(trial, trial)
		size -= sizeOfOne
		memory -= memoryOfOne
		trials := min(MaxFileSize/size, maxTrials)
		if trials*memory > jsonsize.Allowed(trials*size) {
			t.Errorf("%s: %d trials, each of %d bytes that take %d, are refused", name, trials, size, memory)
		}
	}
}

func TestLargeImportsOpenWithoutTheirIndentation(t *testing.T) {
	const trials = 200_000
	trial := Trial{Target: "A", Role: RoleRun, Round: 1, Source: &Source{Tool: FromGoTest, File: "b"}, Benchmark: &Benchmark{Iterations: 1},
		Metrics: Metrics{Latency: &Latency{Mean: 1}}}
	var compact bytes.Buffer // as jq -c saves it
	must(t, json.Compact(&compact, []byte(encoded(t, &Result{Format: Format, Trials: []Trial{trial}}))))
	var stored struct{ Trials []json.RawMessage }
	must(t, json.Unmarshal(compact.Bytes(), &stored))

	item := string(stored.Trials[0])
	text := `{"format":1,"trials":[` + strings.Repeat(item+",", trials-1) + item + "]}"
	_, err := storedShape().Survey(strings.NewReader(text), int64(len(text)))
	must(t, err)
}

// FuzzDecode holds the reading of a trial at a time to the standard library's reading of the whole.
func FuzzDecode(f *testing.F) {
	sound, _ := json.MarshalIndent(Result{Format: Format, Trials: []Trial{measuredTrial(1), measuredTrial(0)}}, "", " ")
	f.Add(sound)
	f.Add([]byte(`{"Trials": [{"target": "\\\"}"}, {"x": [{}]}], "format": 1, "scenario": {"trials": [{}]}}`))
	f.Add([]byte(`{"format": 1, "trials": [{} {}]}`))
	f.Add([]byte(`{"format": 1, "trials": [{"a": 1]], "trials": {"a": {}}}`))
	f.Add([]byte(`{"format": 1, "trials": [[{}]]}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := Decode(text)
		if err != nil {
			return
		}
		var want Result
		must(t, json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\uFEFF")), &want))
		if !reflect.DeepEqual(got.Trials, want.Trials) {
			t.Errorf("got %+v, want %+v", got.Trials, want.Trials)
		}
	})
}
