package terminal

import (
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// sections are the paragraphs of a trial's summary, in order. One with nothing to say has no lines.
var sections = []func(*result.Trial) []string{
	setup, heldCounts, heldSetup, heldMemory, headline, requests, latency, distribution, streams, calls, replicas, stages, events,
	statuses, failures, resources,
}

func trial(t *result.Trial) (paragraphs [][]string) {
	for _, section := range sections {
		paragraphs = append(paragraphs, section(t))
	}
	return paragraphs
}

func headline(t *result.Trial) []string {
	var lines []string
	if t.Interrupted && t.Merged == nil {
		lines = sentence("Interrupted", "incomplete: the figures cover the first "+units.Seconds(t.DurationS))
	} else if !t.Whole() {
		lines = sentence("Incomplete", t.Flaw())
	}
	var rates []string
	switch {
	case t.OnlyHeld():
		return lines
	case t.Requests.OK == 0:
		return append(lines, sentence("Outcome", "no call succeeded")...)
	case t.Stream == nil && t.RPS == 0:
		return append(lines, sentence("Outcome", "no call succeeded before the load ended")...)
	case !t.OnlyStreams():
		rates = append(rates, units.Number(t.RPS)+" successful requests a second")
	}
	if failures := verdict.Failures(t); failures != "" {
		lines = append(lines, sentence("Outcome", failures)...)
	}
	if t.Stream != nil {
		rates = append(rates, messageRates(t)...)
	}
	rates[len(rates)-1] += ", over " + units.Seconds(t.DurationS)
	for i := 0; i < len(rates) && t.Warned(result.GeneratorSaturated); i++ {
		rates[i] = "at least " + rates[i]
	}
	if t.RPSVariation != nil {
		rates = append(rates, "with a standard deviation of "+units.Percent(*t.RPSVariation)+" within the trial")
	}
	return append(lines, labelled("Throughput", rates...)...)
}

func requests(t *result.Trial) []string {
	r := t.Requests
	if t.OnlyHeld() {
		return nil
	}
	row := func(name string, n int64) []string { return []string{name, units.Count(n), units.Share(n, r.Due())} }
	lines := columns("lrr", [][]string{
		{"due", units.Count(r.Due())}, row("sent", r.Sent), row("ok", r.OK), row("failed", r.Failed), row("unsent", r.Unsent),
	})
	if r.Resent > 0 {
		lines = append(lines, "Sent again, because the server had not processed them: "+units.Count(r.Resent)+".")
	}
	if t.OnlyStreams() {
		return labelled("Streams", lines...)
	}
	return labelled("Requests", lines...)
}

func statuses(t *result.Trial) []string {
	var total int64
	for _, n := range t.Statuses {
		total += n
	}
	var rows [][]string
	for _, name := range result.CommonestFirst(t.Statuses) {
		rows = append(rows, []string{name, units.Count(t.Statuses[name]), units.Share(t.Statuses[name], total)})
	}
	return labelled("Statuses", columns("lrr", rows)...)
}
