package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Bounds on the failing responses that are shown.
const (
	maxSamples      = 2
	maxSampleLength = 160 // characters
)

// run is all that was measured in a single trial.
func run(t *result.Trial) []Section {
	unary := t.Unary()
	return slices.Concat(
		heldSections(t),
		[]Section{
			titled("Throughput", headline(t)...),
			titled("", requests(t)),
			latency(t, unary),
			titled("", distribution(&unary.Histograms.Latency)),
		},
		streams(t),
		[]Section{
			{Title: "Calls", Tables: tables(calls(t))},
			{Title: "Replicas", Tables: tables(replicaTable([]Rounds{oneRound(t)}))},
			{Title: "Stages", Tables: tables(stages(t))},
			titled("Events", Line("Events", Map(t.Events, eventLine)...)),
			titled("Responses", statuses(t.Statuses)),
			titled("", failures(t)...),
			titled("Resources", resources(t)...),
			titled("Other metrics", otherMetrics(t, unworded())),
		},
	)
}

// headline names what went wrong before the throughput.
func headline(t *result.Trial) (facts []Fact) {
	if t.Interrupted && t.Merged == nil {
		facts = append(facts, fact("Interrupted", "incomplete: the values cover the first "+units.Seconds(t.DurationS)))
	} else {
		facts = append(facts, fact("Incomplete", t.Flaw()))
	}
	switch {
	case t.OnlyHeld():
		return facts
	case t.Requests.OK == 0:
		return append(facts, fact("Outcome", "no call succeeded"))
	case t.Stream == nil && t.RPS == 0:
		return append(facts, fact("Outcome", "no call succeeded before the load ended"))
	}
	return append(facts, Line("Outcome", verdict.Failures(t)), throughput(t))
}

func throughput(t *result.Trial) Fact {
	var bound string
	if t.Warned(result.GeneratorSaturated) {
		bound = "at least "
	}
	sends, receives := streamDirections(t)
	stream := result.OrZero(t.Stream)
	var lines clauses
	lines.add(!t.OnlyStreams(), "%s%s successful req/s", bound, observed(metric.RPS, t))
	lines.add(t.Stream != nil && (receives || !sends), "%s%s msg/s received", bound, Number.of(stream.ReceivedPerS))
	lines.add(sends, "%s%s msg/s sent", bound, Number.of(stream.SentPerS))
	if lines != nil {
		lines[len(lines)-1] += ", over " + units.Seconds(t.DurationS)
	}
	lines.value("variation %s, as a standard deviation within the trial", observed(metric.Variation, t))
	return fact("Throughput", lines...)
}

// tally is a count that is some part of a whole.
type tally struct {
	name string
	n    int64
}

// tallyTable gives the share of each part. A whole that has a name gets the first row.
func tallyTable(heading string, whole tally, parts ...tally) Table {
	t := Table{Headings: []Heading{{Text: heading, Words: true}, {Text: "count"}, {Text: "share"}}}
	if whole.name != "" {
		t.Rows = append(t.Rows, []Cell{Text(whole.name), count(whole.n), {Kind: Remark}})
	}
	for _, part := range parts {
		t.Rows = append(t.Rows, []Cell{Text(part.name), count(part.n), share(part.n, whole.n)})
	}
	return t
}

func requests(t *result.Trial) Fact {
	if t.OnlyHeld() {
		return Fact{}
	}
	r := t.Requests
	f := Fact{Label: "Requests"}
	if t.OnlyStreams() {
		f.Label = "Streams"
	}
	f.Table = tallyTable("outcome", tally{"due", r.Due()},
		tally{"sent", r.Sent}, tally{"ok", r.OK}, tally{"failed", r.Failed}, tally{"unsent", r.Unsent})
	if r.Resent > 0 {
		f.Table.Notes = []string{"Sent again, because the server had not processed them: " + units.Count(r.Resent) + "."}
	}
	return f
}

func statuses(counts map[string]int64) Fact {
	parts := Map(result.CommonestFirst(counts), func(name string) tally { return tally{name, counts[name]} })
	return Fact{Label: "Statuses", Table: tallyTable("status", tally{n: sum(counts)}, parts...)}
}

func failures(t *result.Trial) []Fact {
	facts := []Fact{causes("Errors", t.Errors)}
	for _, s := range first(t.Samples, maxSamples) {
		text := Clean(Sentences(s.Call, s.Status) + ": " + strings.TrimSpace(s.Response))
		facts = append(facts, fact("Failed response", Clip(text, maxSampleLength)))
	}
	return facts
}

// causes counts the texts of errors.
func causes(label string, counts map[string]int64) Fact {
	return Fact{Label: label, Caveat: true, Table: tabulate(result.CommonestFirst(counts),
		col("count", func(text string) Cell { return count(counts[text]) }),
		words("error", errorText).joinedBy("×"),
	)}
}

func errorText(text string) string { return cmp.Or(text, "(no text)") }

// Action says what an event did.
func Action(e result.Event) string {
	if e.Error != "" {
		return e.Action + " (failed: " + e.Error + ")"
	}
	return e.Action
}

func eventLine(e result.Event) string { return fmt.Sprintf("at %s: %s", Seconds.of(e.AtS), Action(e)) }

// otherMetrics lists those that the trial has, with a row for each service that has one too.
func otherMetrics(t *result.Trial, metrics []*metric.Metric) Fact {
	var refs []metric.Ref
	for _, m := range metrics {
		refs = append(refs, m.Of(""))
		if m.Shown&metric.ServiceTable != 0 {
			refs = append(refs, Map(sortedKeys(t.Services), m.Of)...)
		}
	}
	value := func(ref metric.Ref) Cell {
		c := oneRound(t).ofService(ref.Owner).cell(ref.Metric)
		if ref.IsRate() { // no heading has the unit
			c.Unit = Unit(ref.Unit)
		}
		return c
	}
	return Fact{Label: "Metrics", Table: tabulate(Filter(refs, func(ref metric.Ref) bool { return value(ref).Kind != Absent }),
		words("metric", func(ref metric.Ref) string { return Sentences(ref.Owner, ref.Label) }),
		col("value", value),
	).noted()}
}
