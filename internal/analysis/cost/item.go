package cost

import (
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/lazy"
	"rpclab/result"
)

// Item is a priced counter, written [SERVICE.]NAME{LABEL="VALUE"}.
type Item struct {
	// Process is a service or result.TheServer. If it is empty, the counters of all are added up.
	Process, Selector string
}

// ItemNamed parts an item's name. No dot can be in a counter's own.
func ItemNamed(name string) Item {
	head, _, _ := strings.Cut(name, "{")
	dot := strings.LastIndexByte(head, '.')
	return Item{name[:max(dot, 0)], name[dot+1:]}
}

// appliesTo is false for the counter of a service that the target does without.
func (i Item) appliesTo(t *result.Trial) bool {
	return i.Process == "" || i.Process == result.TheServer || t.Process(i.Process) != nil || t.Insights[i.Process] != nil
}

var label = lazy.Regexp(`(\w+)\s*=\s*"((?:[^"\\]|\\.)*)"`)

func parseSeries(text string) (name string, labels map[string]string) {
	name, rest, _ := strings.Cut(text, "{")
	labels = map[string]string{}
	for _, match := range label().FindAllStringSubmatch(rest, -1) {
		labels[match[1]] = match[2]
	}
	return strings.TrimSpace(name), labels
}

// timeSeries returns the series that have the item's name and at least its labels.
func (i Item) timeSeries(t *result.Trial) (found []*result.TimeSeries) {
	name, wanted := parseSeries(i.Selector)
	for _, process := range slices.Sorted(maps.Keys(t.Insights)) {
		in := t.Insights[process]
		if in == nil || i.Process != "" && i.Process != process && (i.Process != result.TheServer || !t.HasReplica(process)) {
			continue
		}
		for _, series := range slices.Sorted(maps.Keys(in.Series)) {
			own, labels := parseSeries(series)
			matches := own == name && in.Series[series] != nil
			for key, value := range wanted {
				matches = matches && labels[key] == value
			}
			if matches {
				found = append(found, in.Series[series])
			}
		}
	}
	return found
}

// count returns how much the counter rose in the trial, or else why that is not known.
func (i Item) count(t *result.Trial) (rise float64, why string) {
	timeSeries := i.timeSeries(t)
	switch {
	case timeSeries == nil:
		return 0, "no metrics page gave that counter"
	case len(timeSeries) >= result.MaxSeries:
		return 0, `it has too many series to keep them all (narrow it with {label="value"})`
	}
	for _, series := range timeSeries {
		if !series.Counter {
			return 0, "it is a gauge, and only a counter can be priced"
		}
		if len(series.Values) < 2 {
			return 0, "it was read only once"
		}
		rise += series.Values[len(series.Values)-1] - series.Values[0]
	}
	return rise, ""
}
