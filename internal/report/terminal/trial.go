package terminal

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/result"
)

// sections are the paragraphs of a trial's summary, in order. One with nothing to say has no lines.
var sections = []func(*result.Trial) []string{
	setup, headline, requests, latency, distribution, statuses, failures, resources, warnings,
}

// Trial writes the summary of one trial.
func Trial(w io.Writer, t *result.Trial) error {
	paragraphs := make([][]string, len(sections))
	for i, section := range sections {
		paragraphs[i] = section(t)
	}
	return write(w, paragraphs...)
}

func setup(t *result.Trial) []string {
	lines := sentence("Target", t.Target)
	if t.URL != t.Target {
		lines = append(lines, sentence("URL", t.URL)...)
	}
	return slices.Concat(lines,
		sentence("Protocol", t.Protocol),
		labelled("Address", addresses(t)...),
		sentence("Load", loadModel(t.Load)),
		sentence("Connections", pool(t.Load)),
	)
}

func addresses(t *result.Trial) []string {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(t.Addresses)) {
		row := []string{name}
		if a := t.Addresses[name]; len(t.Addresses) > 1 {
			row = append(row, counted(a.Connections, "connection"), counted(a.Requests, "request"))
		}
		rows = append(rows, row)
	}
	return columns("lrr", rows)
}

func loadModel(load result.Load) string {
	text := "closed loop, " + counted(load.Concurrency, "call") + " in flight"
	if load.Model == result.OpenLoop {
		text = fmt.Sprintf("open loop, %s a second, %s arrivals", humanize.Commaf(load.Rate), load.Arrival)
	}
	var limits []string
	if load.DurationS > 0 {
		limits = append(limits, setting(load.DurationS))
	}
	if load.Requests > 0 {
		limits = append(limits, counted(load.Requests, "request"))
	}
	if len(limits) > 0 {
		text += ", for " + strings.Join(limits, " or ")
	}
	if load.WarmupS > 0 {
		text += " after " + setting(load.WarmupS) + " of warm-up"
	}
	return text
}

func pool(load result.Load) string {
	if load.Connections == 0 {
		return "one per call in flight"
	}
	return count(int64(load.Connections))
}

func headline(t *result.Trial) []string {
	var lines []string
	if t.Interrupted {
		lines = sentence("Interrupted", "incomplete: the figures cover the first "+seconds(t.DurationS))
	}
	switch {
	case t.Requests.OK == 0:
		return append(lines, sentence("Outcome", "no call succeeded")...)
	case t.RPS == 0:
		return append(lines, sentence("Outcome", "no call succeeded before the load ended")...)
	}
	text := figure(t.RPS) + " successful requests a second, over " + seconds(t.DurationS)
	if t.Warned(result.GeneratorSaturated) {
		text = "at least " + text
	}
	return append(lines, sentence("Throughput", text)...)
}

func requests(t *result.Trial) []string {
	r := t.Requests
	row := func(name string, n int64) []string { return []string{name, count(n), share(n, r.Due())} }
	lines := columns("lrr", [][]string{
		{"due", count(r.Due())}, row("sent", r.Sent), row("ok", r.OK), row("failed", r.Failed), row("unsent", r.Unsent),
	})
	if r.Resent > 0 {
		lines = append(lines, "Sent again, because the server had not processed them: "+count(r.Resent)+".")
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
		rows = append(rows, []string{name, count(t.Statuses[name]), share(t.Statuses[name], total)})
	}
	return labelled("Statuses", columns("lrr", rows)...)
}

func failures(t *result.Trial) []string { return labelled("Errors", errorTexts(t.Errors)...) }

func errorTexts(counts map[string]int64) []string {
	var lines []string
	texts := commonestFirst(counts)
	for _, text := range texts {
		lead := fmt.Sprintf("%*s × ", len(count(counts[texts[0]])), count(counts[text]))
		indent := len([]rune(lead))
		for _, line := range wrap(cmp.Or(text, "(no text)"), bodyWidth-indent) {
			lines, lead = append(lines, pad(lead, indent)+line), ""
		}
	}
	return lines
}

func resources(t *result.Trial) []string {
	return slices.Concat(labelled("Network", network(t)...), labelled("Server", server(t)...), labelled("Generator", generator(t)...))
}

func network(t *result.Trial) []string {
	c := t.Connections
	opened := counted(c.Opened, "connection") + " opened"
	if c.Failed > 0 {
		opened += ", " + counted(c.Failed, "attempt") + " failed"
	}
	if c.Reuse != nil {
		opened += ", " + percent(*c.Reuse) + " reuse"
	}
	lines := []string{opened}
	if sent, received := float64(t.Bytes.Sent), float64(t.Bytes.Received); sent+received > 0 && t.Requests.Sent > 0 {
		n := float64(t.Requests.Sent)
		lines = append(lines, fmt.Sprintf("%s sent, %s received (%s and %s per request)",
			size(sent), size(received), size(sent/n), size(received/n)))
	}
	if c.StreamLimit > 0 {
		lines = append(lines, "the server's stream limit is "+counted(c.StreamLimit, "call")+" per connection")
	}
	if g := t.Generator; g.Waited > 0 {
		lines = append(lines, fmt.Sprintf("%s waited for a free stream or connection, %s on average",
			counted(g.Waited, "call"), seconds(g.WaitS/float64(g.Waited))))
	}
	return lines
}

func server(t *result.Trial) []string {
	s := t.Server
	if s == nil {
		return nil
	}
	lines := cpuUse(t, s.CPUUserS+s.CPUSystemS, s.CPUs)
	var memory []string
	if s.RSSIdleBytes > 0 {
		memory = append(memory, size(float64(s.RSSIdleBytes))+" idle")
	}
	if s.RSSPeakBytes > 0 {
		memory = append(memory, size(float64(s.RSSPeakBytes))+" at peak")
	}
	if len(memory) > 0 {
		lines = append(lines, "memory "+strings.Join(memory, ", "))
	}
	return lines
}

func generator(t *result.Trial) []string {
	lines := cpuUse(t, t.Generator.CPUS, t.Generator.CPUs)
	if late := t.Generator.Lateness; late != nil {
		lines = append(lines, fmt.Sprintf("late by %s at p50, %s at p99, %s at most",
			milliseconds(late.P50), milliseconds(late.P99), milliseconds(late.Max)))
	}
	return lines
}

// cpuUse has no lines for 0 s of CPU, which only means less than the system's clock can tell.
func cpuUse(t *result.Trial, cpuS float64, pinned []int) []string {
	if cpuS == 0 || t.Requests.Sent == 0 {
		return nil
	}
	text := seconds(cpuS/float64(t.Requests.Sent)) + " of CPU per request"
	if t.ElapsedS > 0 {
		text += ", " + figure(100*cpuS/t.ElapsedS) + "% of one core"
	}
	if len(pinned) > 0 {
		text += ", pinned to " + cores(pinned)
	}
	return wrap(text, bodyWidth)
}

func warnings(t *result.Trial) []string {
	var lines []string
	for _, w := range t.Warnings {
		lines = append(lines, sentence("Warning", string(w.Code)+": "+w.Message)...)
	}
	return lines
}
