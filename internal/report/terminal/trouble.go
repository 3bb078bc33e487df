package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

const (
	maxSamples  = 2
	sampleWidth = 2 * bodyWidth
)

func events(t *result.Trial) []string {
	var lines []string
	for _, e := range t.Events {
		text := "at " + units.Seconds(e.AtS) + ": " + e.Action
		if e.Error != "" {
			text += " (failed: " + e.Error + ")"
		}
		lines = append(lines, wrap(text, bodyWidth)...)
	}
	return labelled("Events", lines...)
}

func failures(t *result.Trial) []string {
	lines := labelled("Errors", errorTexts(t.Errors)...)
	for _, s := range t.Samples[:min(len(t.Samples), maxSamples)] {
		text := digest.Clean(strings.TrimSpace(s.Call+" "+s.Status) + ": " + strings.TrimSpace(s.Response))
		if head, rest := cut(text, sampleWidth); rest != "" {
			text = head + "…"
		}
		lines = slices.Concat(lines, sentence("Failing response", text))
	}
	return lines
}

func errorTexts(counts map[string]int64) []string {
	var lines []string
	texts := result.CommonestFirst(counts)
	for _, text := range texts {
		lead := fmt.Sprintf("%*s × ", len(units.Count(counts[texts[0]])), units.Count(counts[text]))
		indent := len([]rune(lead))
		for _, line := range wrap(cmp.Or(text, "(no text)"), bodyWidth-indent) {
			lines, lead = append(lines, pad(lead, indent)+line), ""
		}
	}
	return lines
}

func warnings(t *result.Trial) []string {
	var lines []string
	for _, w := range t.Warnings {
		lines = append(lines, passage("Warning", string(w.Code)+": "+w.Message)...)
	}
	return lines
}
