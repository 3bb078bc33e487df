// Package gobench writes a result in Go's benchmark format, for benchstat and the tools like it.
//
// Those take lines of one name for samples of one thing. So a name holds all that sets a trial
// apart from others, and only rounds share one.
package gobench

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// Write writes a line for each whole trial, and for each call of a mix.
func Write(w io.Writer, r *result.Result) error {
	p := page{config: map[string]string{}, better: map[string]string{}, owners: map[string]string{}}
	for i := range r.Trials {
		t := &r.Trials[i]
		if !t.Whole() {
			continue
		}
		p.configure(r.HostOf(t), t.Benchmark)
		name := p.name(r.VariantOf(t), t)
		if t.Benchmark != nil {
			p.line(name, t.Benchmark.Iterations, ofBenchmark(t))
			continue
		}
		if t.Held != nil {
			p.line(name+"/held", t.Held.Asked, ofHeld(t.Held))
		}
		latency := t.Latency
		if t.Stream != nil { // a stream's length is no latency
			latency = t.Unary().Latency
		}
		p.line(name, t.Requests.Due(), append(ofCalls(&t.Metrics, latency), ofServer(t)...))
		for _, call := range t.Parts() {
			if call.Stream != nil {
				call.Latency = nil
			}
			if call.Name != "" && len(t.Calls) > 1 {
				p.line(name+"/call="+part(call.Name), call.Requests.Due(), ofCalls(&call.Metrics, call.Latency))
			}
		}
	}
	var head strings.Builder
	for _, unit := range slices.Sorted(maps.Keys(p.better)) {
		fmt.Fprintf(&head, "Unit %s better=%s\n", unit, p.better[unit])
	}
	for _, caveat := range digest.StackCaveats(r) { // as a key it would part the stacks' tables
		fmt.Fprintf(&head, "# %s\n", caveat)
	}
	_, err := io.WriteString(w, head.String()+p.body.String())
	return err
}

// value is a figure, and which way is better, if that is known.
type value struct {
	number       float64
	unit, better string
}

const lower, higher = "lower", "higher"

// measured drops the figures that are 0 where they were not measured.
func measured(values ...value) []value {
	return slices.DeleteFunc(values, func(v value) bool { return v.number == 0 })
}

func ofCalls(f *result.Metrics, l *result.Latency) []value {
	values := measured(value{1e6 * result.OrZero(l).Mean, "ns/op", lower})
	values = append(values, value{f.RPS, "req/s", higher})
	for _, p := range result.Percentiles {
		values = append(values, measured(value{1e6 * l.At(p.Quantile), p.Key + "-ns", lower})...)
	}
	if s := f.Stream; s != nil {
		rate, _ := f.MessagesPerS()
		values = append(values, value{rate, "msg/s", higher})
		values = append(values, measured(value{1e6 * s.FirstMessage.At(0.99), "first-msg-p99-ns", lower}, value{1e6 * s.RoundTrip.At(0.99), "round-trip-p99-ns", lower})...)
	}
	return append(values, value{f.Requests.Loss(), "errors/op", lower})
}

func ofServer(t *result.Trial) []value {
	cpu, watched := t.ServerCPUPerRequest()
	if !watched {
		return nil
	}
	return measured(value{1e9 * cpu, "cpu-ns/op", lower}, value{float64(t.Server.RSSPeakBytes), "peak-rss-B", lower})
}

func ofHeld(h *result.Held) []value {
	each := cmp.Or(cmp.Or(h.Server, &result.HeldMemory{}).PerConnectionBytes, new(0.0))
	return append(measured(value{*each, "rss-B/conn", lower}, value{h.SetupRate, "conn/s", higher}, value{1e6 * h.Setup.At(0.99), "setup-p99-ns", lower}),
		value{1 - float64(h.AtEnd)/float64(h.Asked), "lost/conn", lower})
}

func ofBenchmark(t *result.Trial) []value {
	b := t.Benchmark
	values := measured(value{1e6 * result.OrZero(t.Latency).Mean, "ns/op", lower})
	for _, unit := range slices.Sorted(maps.Keys(b.Other)) {
		values = append(values, value{b.Other[unit], cmp.Or(word(unit), "_"), ""})
	}
	if b.BytesPerOp != nil {
		values = append(values, value{*b.BytesPerOp, "B/op", lower})
	}
	if b.AllocsPerOp != nil {
		values = append(values, value{*b.AllocsPerOp, "allocs/op", lower})
	}
	return values
}

type page struct {
	body   strings.Builder
	config map[string]string // as it stands
	better map[string]string // by unit
	owners map[string]string // the target that has each name
}

// configure writes the keys that change. One with no value is taken back.
func (p *page) configure(h result.Host, b *result.Benchmark) {
	for _, pair := range [][2]string{{"goos", h.OS}, {"goarch", h.Arch}, {"pkg", cmp.Or(b, &result.Benchmark{}).Package}, {"cpu", h.CPU}} {
		if key, text := pair[0], digest.Clean(pair[1]); p.config[key] != text {
			p.config[key] = text
			p.body.WriteString(strings.TrimSpace(key+": "+text) + "\n")
		}
	}
}

func (p *page) line(name string, iterations int64, values []value) {
	if iterations <= 0 || len(values) == 0 {
		return
	}
	fmt.Fprintf(&p.body, "%s\t%d", name, iterations)
	for _, v := range values {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v.number, 'g', 12, 64), 64) // or a change of unit would show
		fmt.Fprintf(&p.body, "\t%s %s", strconv.FormatFloat(rounded, 'f', -1, 64), v.unit)
		if v.better != "" {
			p.better[v.unit] = v.better
		}
	}
	p.body.WriteString("\n")
}

func (p *page) name(v result.Variant, t *result.Trial) string {
	base := part(v.Target)
	if t.Benchmark != nil { // its slashes and keys are its own
		base = word(v.Target)
	}
	if first, size := utf8.DecodeRuneInString(base); unicode.IsLower(first) { // as the format demands
		base = string(unicode.ToUpper(first)) + base[size:]
	}
	name := base
	for n := 2; cmp.Or(p.owners[name], v.Target) != v.Target; n++ {
		name = fmt.Sprintf("%s#%02d", base, n)
	}
	p.owners[name] = v.Target
	for _, key := range slices.Sorted(maps.Keys(v.Point)) {
		name += "/" + part(key) + "=" + part(v.Point[key])
	}
	if t.Role != result.RoleRun {
		name += "/role=" + part(string(t.Role))
	}
	if t.Role == result.RoleSearch && t.Load.Model == result.OpenLoop {
		name += fmt.Sprintf("/offered=%.6g", t.Load.Rate)
	} else if t.Role == result.RoleSearch {
		name += fmt.Sprintf("/in-flight=%d", t.Load.Concurrency)
	}
	return "Benchmark" + name
}

// word makes text one field of a line.
func word(text string) string { return strings.Join(strings.Fields(digest.Clean(text)), "_") }

// part makes text one part of a name.
func part(text string) string {
	return strings.NewReplacer("://", "_", "/", "_", "=", "_").Replace(word(text))
}
