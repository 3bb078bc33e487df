package result

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func storedText(t *testing.T) string {
	t.Helper()
	trial := Trial{Target: "café", DurationS: 1.5, Metrics: Metrics{Requests: Requests{Sent: 3, OK: 3}, Histograms: Histograms{Latency: *histogramOf(1, 20, 300)}}}
	return encoded(t, &Result{Format: Format, Complete: true, Trials: []Trial{trial}})
}

func TestATruncatedResultIsCalledSo(t *testing.T) {
	text := "\n" + strings.TrimSpace(storedText(t))
	for n := 2; n < len(text); n++ {
		if _, err := Decode([]byte(text[:n])); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("at %d bytes: %v", n, err)
		}
	}
	_, err := Decode([]byte(text))
	must(t, err)
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	text := storedText(t)
	with := func(from, to string) string { return strings.Replace(text, from, to, 1) }
	for _, c := range []struct{ text, words string }{
		{"\xff\xfe{\x00", "UTF-16"},
		{"", "empty"}, {" \n", "empty"},
		{with(`"complete": true`, `"complete": tru`), "damaged at byte"},
		{text + "x", "damaged at byte"},
		{text + text, "damaged at byte"},
		{with(`"complete": true`, `"complete": 7`), "damaged"},
		{with(`"ok": 3`, `"ok": 2`), "counts of trial 1"},
		{with(`"duration_s": 1.5`, `"duration_s": -1`), "below 0"},
		{`{"format": 1}`, "no list of trials"},
		{`{"format": 1, "trials": [{"insights": {"server": null}}]}`, "null stands in place of"},
		{`{"format": 1, "trials": [{"server": {"tracks": {"cpu_s": {"at_s": [1]}}}}]}`, "not as many values"},
		{`{"format": 1, "trials": [{"calls": {"a": {"stream": {}}}}]}`, "no metrics of streams"},
		{`{"format": 1, "trials": [], "comparisons": [{"role": "x"}]}`, `role "x"`},
		{`{"format": 1, "trials": [], "sweep": [{"key": "a"}]}`, "sweep is empty"},
		{`{"format": 1, "trials": [], "sweep": [` + strings.Repeat(`{"values": ["a", "b"]},`, 99) + `{}]}`, "10,000 variants"},
		{`{"format": 1, "trials": [], "sweep": [` + strings.Repeat(`{"values": ["a"]},`, 1000) +
			`{"values": [` + strings.Repeat(`"a",`, 1000) + `"b"]}]}`, "1,000,000 settings"},
		{`{"format": 1, "trials": [{"load": {"flow": {"setup": [` + strings.Repeat(`"a",`, 10_000) + `"b"]}}}]}`, "10,000 calls"},
		{`{"format": 1, "trials": [{}, null]}`, "null stands in place of a trial"},
		{`{"format": 2, "trials": "of another shape"}`, "format 2, and this rpclab reads format 1"},
	} {
		if _, err := Decode([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.words)
		}
	}
	for _, other := range []string{"rate: 5", "[1]", "null", "{}", `{"format": "csv"}`, `{"format": 0}`, "{\"a\": 1}\n{\"a\": 2}\n", "\x1f\x8b"} {
		if _, err := Decode([]byte(other)); !errors.Is(err, ErrNotAResult) {
			t.Errorf("%q: got %v", other, err)
		}
	}
}

func TestReadFileNamesTheFileAndItsFault(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "r.json"), storedText(t)
	must(t, os.WriteFile(path, []byte("\uFEFF"+text), 0o600))
	r, err := ReadFile(path)
	must(t, err)
	if encoded(t, r) != text {
		t.Errorf("got %+v", r)
	}
	must(t, os.Truncate(path, 101))
	if _, err := ReadFile(path); err == nil || !strings.HasPrefix(err.Error(), path+": it is truncated") {
		t.Errorf("got %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
