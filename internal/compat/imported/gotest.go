package imported

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"rpclab/internal/base/units"
	"rpclab/result"
)

const (
	// longestLine is the most that benchfmt reads. A longer one is a log, not a measurement.
	longestLine = 60_000
	// largest is above any value that a benchmark could measure.
	largest = 1e20
)

var (
	// As for go test, a word such as Benchmarking names no benchmark.
	meaningful = regexp.MustCompile(`^(Benchmark(\P{Ll}|$)|(goos|goarch|pkg|cpu):)`)
	lineEnds   = regexp.MustCompile(`\r+\n?`)
	failure    = regexp.MustCompile(`^(?:FAIL\b|panic: )|^(?:Benchmark\S*\s+|\s*)--- FAIL: (\S+)`)
)

// measurement is a benchmark's line, and where it ran.
type measurement struct {
	name  string
	host  result.Host
	trial *result.Trial
}

func fromGoTest(file string, text []byte) (*result.Result, error) {
	kept, failed, names := sift(withoutEvents(lineEnds.ReplaceAll(text, []byte("\n"))))
	var all []measurement
	var unread []string
	reader := benchfmt.NewReader(bytes.NewReader(kept), file)
	for reader.Scan() && len(all) <= maxTrials {
		_, line := reader.Result().Pos()
		if m, ok := measure(reader.Result()); ok {
			all = append(all, m)
		} else {
			unread = append(unread, strconv.Itoa(line))
		}
	}
	switch {
	case reader.Err() != nil:
		return nil, reader.Err()
	case all == nil && failed:
		return nil, errors.New("go test failed before it measured any benchmark")
	case all == nil:
		return nil, errUnknown
	}

	c := newCollection(result.FromGoTest, file)
	c.Trials = make([]result.Trial, 0, len(all))
	var hosts []result.Host
	for i, name := range targetNames(all) {
		all[i].trial.Target = name
		hosts = append(hosts, all[i].host)
		if err := c.add(*all[i].trial); err != nil {
			return nil, err
		}
	}
	placeOn(c.Result, hosts)
	if failed {
		c.Complete = false
		c.Warn(result.Incomplete,
			"go test failed in %s%s, so benchmarks may be missing. Mend it, and run them again.", file, some(names))
	}
	if unread != nil {
		c.Warn(result.Imported,
			"In %s, lines that begin as a benchmark's hold no measurement, and are left out%s. "+
				"Was it cut short, or does a benchmark print?", file, some(unread))
	}
	return c.Result, nil
}

// some lists the first few items in brackets.
func some(items []string) string {
	const maximum = 5
	if len(items) > maximum {
		items = append(items[:maximum:maximum], units.Count(int64(len(items)-maximum))+" more")
	} else if items == nil {
		return ""
	}
	return " (" + units.List(items) + ")"
}

// withoutEvents returns what go test -json wraps, a package at a time, or else the text as it is.
func withoutEvents(text []byte) []byte {
	if !bytes.Contains(text, []byte(`"Action":"output"`)) {
		return text
	}
	var outputs [][]byte
	places := map[string]int{}
	for line := range bytes.Lines(text) {
		var event struct{ Action, Package, Output string }
		if json.Unmarshal(line, &event) != nil || event.Action != "output" {
			continue
		}
		if _, seen := places[event.Package]; !seen {
			places[event.Package] = len(outputs)
			outputs = append(outputs, nil)
		}
		outputs[places[event.Package]] = append(outputs[places[event.Package]], event.Output...)
	}
	return bytes.Join(outputs, []byte("\n"))
}

// sift blanks the lines that are logs, which could pass for configuration, and finds what failed.
func sift(text []byte) (kept []byte, failed bool, names []string) {
	for line := range bytes.Lines(text) {
		trimmed := bytes.TrimSpace(line)
		if len(line) <= longestLine && mayMatter(trimmed) {
			if match := failure.FindSubmatch(line); match != nil {
				failed = true
				if match[1] != nil {
					names = append(names, string(match[1]))
				}
			} else if meaningful.Match(trimmed) {
				kept = append(kept, trimmed...)
			}
		}
		kept = append(kept, '\n')
	}
	return kept, failed, slices.Compact(names)
}

// mayMatter spares most lines of a log the patterns, which are slow.
func mayMatter(line []byte) bool {
	starts := []string{"Benchmark", "go", "pkg", "cpu", "FAIL", "panic", "---"}
	return slices.ContainsFunc(starts, func(start string) bool { return bytes.HasPrefix(line, []byte(start)) })
}

func measure(record benchfmt.Record) (m measurement, ok bool) {
	line, ok := record.(*benchfmt.Result)
	if !ok || line.Iters <= 0 {
		return m, false
	}
	b := &result.Benchmark{Package: line.GetConfig("pkg"), Iterations: int64(line.Iters)}
	m = measurement{
		name: cmp.Or(strings.ToValidUTF8(line.Name.String(), "\uFFFD"), "Benchmark"), trial: &result.Trial{Benchmark: b},
		host: result.Host{OS: line.GetConfig("goos"), Arch: line.GetConfig("goarch"), CPU: line.GetConfig("cpu")},
	}
	ok = false
	for _, v := range line.Values {
		if v.OrigUnit != "" {
			v.Value = v.OrigValue
			v.Unit = v.OrigUnit
		}
		if v.Unit == "sec/op" {
			v.Value *= 1e9
			v.Unit = "ns/op"
		}
		switch known := v.Unit == "ns/op" || v.Unit == "B/op" || v.Unit == "allocs/op"; {
		case !(math.Abs(v.Value) < largest), known && v.Value < 0, v.Unit == "ns/op" && v.Value == 0:
			continue
		case v.Unit == "ns/op":
			ms, _ := strconv.ParseFloat(strconv.FormatFloat(v.Value, 'f', -1, 64)+"e-6", 64) // dividing would add stray digits
			m.trial.Latency = &result.Latency{Mean: ms}
		case v.Unit == "B/op":
			b.BytesPerOp = &v.Value
		case v.Unit == "allocs/op":
			b.AllocsPerOp = &v.Value
		case b.Other == nil:
			b.Other = map[string]float64{v.Unit: v.Value}
		default:
			b.Other[v.Unit] = v.Value
		}
		ok = true
	}
	return m, ok
}

// targetNames are the benchmarks' own, with the package or the machine where that tells two apart.
func targetNames(all []measurement) (names []string) {
	firsts := map[string]*measurement{}
	packagesDiffer, hostsDiffer := map[string]bool{}, map[string]bool{}
	for i := range all {
		m := &all[i]
		first := cmp.Or(firsts[m.name], m)
		firsts[m.name] = first
		packagesDiffer[m.name] = packagesDiffer[m.name] || first.trial.Benchmark.Package != m.trial.Benchmark.Package
		hostsDiffer[m.name] = hostsDiffer[m.name] || first.host != m.host
	}
	for i := range all {
		m := &all[i]
		name := m.name
		if pkg := m.trial.Benchmark.Package; packagesDiffer[m.name] && pkg != "" {
			name = pkg + "." + name
		}
		if hostsDiffer[m.name] {
			name += " on " + strings.TrimSpace(m.host.OS+"/"+m.host.Arch+" "+m.host.CPU)
		}
		names = append(names, name)
	}
	return names
}
