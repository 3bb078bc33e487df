package scrape

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"
)

// A selector chooses the series that have a name and at least some labels.
type selector struct {
	text, name string
	optional   bool
	labels     []*dto.LabelPair
	quoted     [][]byte // the labels' values, as a page writes them
}

// A sample is the value of a series that a selector chose.
type sample struct {
	selector int
	series   string
	counter  bool
	value    float64
}

// CheckSeries returns the error that a Watcher would give for a selector that it cannot read.
func CheckSeries(text string) error {
	_, err := parseSelector(text)
	return err
}

// parseSelector reads a selector as a sample that lacks its value.
func parseSelector(text string) (selector, error) {
	text = strings.TrimSpace(text)
	if len(text) <= maxLineBytes && !strings.Contains(text, "\n") {
		parsed, err := parseSamples([]byte(text + " 0\n"))
		for name, family := range parsed {
			named := strings.HasPrefix(text, name) && model.LegacyValidation.IsValidMetricName(name)
			if err != nil || !named || family.GetMetric()[0].TimestampMs != nil {
				break
			}
			s := selector{text: text, name: name, labels: family.GetMetric()[0].GetLabel()}
			for _, label := range s.labels {
				if label.GetValue() != "" { // which a page may leave out
					s.quoted = append(s.quoted, []byte(quote(label.GetValue())))
				}
			}
			return s, nil
		}
	}
	return selector{}, fmt.Errorf(`the series %.80q is not a selector; write name or name{label="value"}`, text)
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quote(value string) string { return `"` + escaper.Replace(value) + `"` }

// mayMatch and hasLabelText pass every line that the selector matches, and few others.
func (s selector) mayMatch(name []byte) bool {
	if len(name) < len(s.name) || string(name[:len(s.name)]) != s.name {
		return false
	}
	suffix := string(name[len(s.name):])
	return suffix == "" || suffix == "_sum" || suffix == "_count"
}

func (s selector) hasLabelText(line []byte) bool {
	for _, value := range s.quoted {
		if !bytes.Contains(line, value) {
			return false
		}
	}
	return true
}

// samples returns what the selector, which has that index, matches.
func (s selector) samples(index int, parsed map[string]*dto.MetricFamily, families map[string]family) (found []sample) {
	for _, name := range []string{s.name, s.name + "_sum", s.name + "_count"} {
		f := families[name]
		// A histogram or a summary gives its sum and count, and anything else itself.
		if (f.name == s.name && f.distribution()) == (name == s.name) {
			continue
		}
		for _, m := range parsed[name].GetMetric() {
			if !slices.ContainsFunc(s.labels, func(l *dto.LabelPair) bool { return labelOf(m, l.GetName()) != l.GetValue() }) {
				found = append(found, sample{index, seriesName(name, m), f.counts(name), m.GetUntyped().GetValue()})
			}
		}
	}
	return found
}

func (f family) distribution() bool { return f.kind == "histogram" || f.kind == "summary" }

// counts reports whether the sample of that name, which follows the family's TYPE line, is a counter.
func (f family) counts(name string) bool {
	switch suffix, within := strings.CutPrefix(name, f.name); {
	case within && f.distribution() && (suffix == "_sum" || suffix == "_count" || suffix == "_bucket"):
		return true
	case name == f.name && (f.kind == "counter" || f.kind == "gauge"):
		return f.kind == "counter"
	default:
		return strings.HasSuffix(name, "_total")
	}
}

func labelOf(m *dto.Metric, name string) string {
	for _, label := range m.GetLabel() {
		if label.GetName() == name {
			return label.GetValue()
		}
	}
	return ""
}

func seriesName(name string, m *dto.Metric) string {
	var labels []string
	for _, label := range m.GetLabel() {
		labels = append(labels, label.GetName()+"="+quote(label.GetValue()))
	}
	if labels == nil {
		return name
	}
	slices.Sort(labels)
	return name + "{" + strings.Join(labels, ",") + "}"
}
