package terminal

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// sections are the paragraphs of a trial's summary, in order. One with nothing to say has no lines.
var sections = []func(*result.Trial) []string{
	setup, headline, requests, latency, distribution, streams, calls, stages, events,
	statuses, failures, resources, warnings,
}

// Trial writes the summary of one trial.
func Trial(w io.Writer, t *result.Trial) error {
	paragraphs := make([][]string, len(sections))
	for i, section := range sections {
		paragraphs[i] = section(t)
	}
	return write(w, paragraphs...)
}

// Question writes the scenario's question and an empty line, to go before a Trial. Without a
// question it writes nothing.
func Question(w io.Writer, r *result.Result) error {
	if lines := question(r); len(lines) > 0 {
		return write(w, append(lines, ""))
	}
	return nil
}

func question(r *result.Result) []string {
	text, _ := r.Scenario["question"].(string)
	return passage("Question", text)
}

func headline(t *result.Trial) []string {
	var lines []string
	if t.Interrupted {
		lines = sentence("Interrupted", "incomplete: the figures cover the first "+units.Seconds(t.DurationS))
	}
	var rates []string
	switch {
	case t.Requests.OK == 0:
		return append(lines, sentence("Outcome", "no call succeeded")...)
	case t.Stream == nil && t.RPS == 0:
		return append(lines, sentence("Outcome", "no call succeeded before the load ended")...)
	case !onlyStreams(t):
		rates = append(rates, units.Figure(t.RPS)+" successful requests a second")
	}
	if t.Stream != nil {
		rates = append(rates, messageRates(t)...)
	}
	rates[len(rates)-1] += ", over " + units.Seconds(t.DurationS)
	for i := 0; i < len(rates) && t.Warned(result.GeneratorSaturated); i++ {
		rates[i] = "at least " + rates[i]
	}
	return append(lines, labelled("Throughput", rates...)...)
}

func requests(t *result.Trial) []string {
	r := t.Requests
	row := func(name string, n int64) []string { return []string{name, units.Count(n), units.Share(n, r.Due())} }
	lines := columns("lrr", [][]string{
		{"due", units.Count(r.Due())}, row("sent", r.Sent), row("ok", r.OK), row("failed", r.Failed), row("unsent", r.Unsent),
	})
	if r.Resent > 0 {
		lines = append(lines, "Sent again, because the server had not processed them: "+units.Count(r.Resent)+".")
	}
	if onlyStreams(t) {
		return labelled("Streams", lines...)
	}
	return labelled("Requests", lines...)
}

// commonestFirst returns the keys of counts.
func commonestFirst(counts map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

func statuses(t *result.Trial) []string {
	var total int64
	for _, n := range t.Statuses {
		total += n
	}
	var rows [][]string
	for _, name := range commonestFirst(t.Statuses) {
		rows = append(rows, []string{name, units.Count(t.Statuses[name]), units.Share(t.Statuses[name], total)})
	}
	return labelled("Statuses", columns("lrr", rows)...)
}
