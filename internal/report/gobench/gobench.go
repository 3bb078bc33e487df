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

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// Write writes a line for each whole trial, and for each call of a mix, each flow and each call of a setup.
func Write(w io.Writer, r *result.Result) error {
	p := page{config: map[string]string{}, better: map[string]string{}, owners: map[string]string{}}
	trials := list.Pointers(r.Trials)
	for _, t := range list.Filter(trials, (*result.Trial).Whole) {
		p.configure(r.HostOf(t), maybe.OrZero(t.Benchmark))
		p.trial(p.name(r.VariantOf(t), t), t)
	}
	var head strings.Builder
	for _, unit := range slices.Sorted(maps.Keys(p.better)) {
		fmt.Fprintf(&head, "Unit %s better=%s\n", unit, p.better[unit])
	}
	for _, caveat := range digest.StackCaveats(trials) { // as a key it would part the stacks' tables
		fmt.Fprintf(&head, "# %s\n", caveat)
	}
	for _, text := range slices.Insert(p.body, 0, head.String()) {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
	}
	return nil
}

// value is a number, and which way is better, if that is known.
type value struct {
	number       float64
	unit, better string
}

// values returns those of the metrics that a trial has. The mean comes first, as in Go's own lines.
func values(t *result.Trial, wanted func(*metric.Metric) bool) (all []value) {
	for m := range metric.All() {
		if m.Benchstat == "" || !wanted(m) {
			continue
		}
		of := t
		if m.Has(metric.OfDueCalls) && t.Stream != nil { // a stream's length is no latency
			of = digest.WithCalls(t, *t.Unary())
		}
		reading := m.Of("").Observe(of)
		v := value{m.Unit.Benchstat(reading.Value), m.Benchstat, m.Better.String()}
		if reading.OK && m.IsMean() {
			all = slices.Insert(all, 0, v)
		} else if reading.OK {
			all = append(all, v)
		}
	}
	return all
}

func (p *page) trial(name string, t *result.Trial) {
	own := values(t, func(m *metric.Metric) bool { return !m.Has(metric.OfHeld) })
	if b := t.Benchmark; b != nil {
		for _, unit := range slices.Sorted(maps.Keys(b.Other)) {
			own = append(own, value{b.Other[unit], cmp.Or(word(unit), "_"), ""})
		}
		p.line(name, b.Iterations, own)
		return
	}
	if t.Held != nil {
		p.line(name+"/held", t.Held.Asked, values(t, func(m *metric.Metric) bool { return m.Has(metric.OfHeld) }))
	}
	p.line(name, t.Requests.Due(), own)
	ofCalls := func(m *metric.Metric) bool { return m.Scope == metric.PerCall }
	for _, call := range t.Parts() {
		if call.Name != "" && len(t.Calls) > 1 {
			p.line(name+"/call="+part(call.Name), call.Requests.Due(), values(digest.WithCalls(t, call.Metrics), ofCalls))
		}
	}
	for _, of := range digest.UserParts(t) {
		hasMeaning := func(m *metric.Metric) bool { return ofCalls(m) && (of.Kind == digest.FlowPart || !m.IsRate()) }
		p.line(name+"/"+string(of.Kind)+"="+part(of.Name), of.Trial.Requests.Due(), values(of.Trial, hasMeaning))
	}
}

type page struct {
	body   []string          // lines
	config map[string]string // as it stands
	better map[string]string // by unit
	owners map[string]string // the target that has each name
}

// configure writes the keys that change. One with no value is taken back.
func (p *page) configure(h result.Host, b result.Benchmark) {
	for _, pair := range [][2]string{{"goos", h.OS}, {"goarch", h.Arch}, {"pkg", b.Package}, {"cpu", h.CPU}} {
		key := pair[0]
		if text := digest.Clean(pair[1]); p.config[key] != text {
			p.config[key] = text
			p.body = append(p.body, strings.TrimSpace(key+": "+text)+"\n")
		}
	}
}

func (p *page) line(name string, iterations int64, values []value) {
	if iterations <= 0 || len(values) == 0 {
		return
	}
	text := fmt.Appendf(nil, "%s\t%d", name, iterations)
	for _, v := range values {
		rounded := units.Significant(v.number, 12) // or a change of unit would show
		text = fmt.Appendf(text, "\t%s %s", strconv.FormatFloat(rounded, 'f', -1, 64), v.unit)
		if v.better != "" {
			p.better[v.unit] = v.better
		}
	}
	p.body = append(p.body, string(text)+"\n")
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

var partMarks = strings.NewReplacer("://", "_", "/", "_", "=", "_")

// part makes text one part of a name.
func part(text string) string { return partMarks.Replace(word(text)) }
