package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// times is a table with a row for each distribution.
type times [][]string

// add adds a row, unless h is empty.
func (rows *times) add(label string, h *result.Histogram) {
	if h.IsZero() {
		return
	}
	row := []string{label, units.Duration(h.Min()), units.Duration(h.Mean())}
	for _, p := range result.Percentiles {
		row = append(row, digest.Percentile(h, p.Quantile))
	}
	*rows = append(*rows, append(row, units.Duration(h.Max())))
}

func (rows times) lines(notes ...string) []string {
	if len(rows) == 0 {
		return nil
	}
	header := []string{pad("", labelWidth-len(gap)), "min", "mean"}
	for _, p := range result.Percentiles {
		header = append(header, digest.PercentileName(p.Quantile))
	}
	header = append(header, "max")
	if slices.ContainsFunc(slices.Concat(rows...), digest.Marked) {
		notes = append(notes, digest.FewNote)
	}
	lines := columns("l"+strings.Repeat("r", len(header)), append([][]string{header}, rows...))
	for _, note := range notes {
		lines = append(lines, sentence("", note)...)
	}
	return lines
}

func latency(t *result.Trial) []string {
	unary := t.Unary()
	h := &unary.Histograms
	var rows times
	var notes []string
	rows.add("Latency", &h.Latency)
	if !h.Service.IsZero() && (digest.UsesModel(t, result.OpenLoop) || t.Generator.Waited > 0) {
		rows.add("Service time", &h.Service)
		notes = append(notes, "Latency runs from a call's due time, service time from its real send.", parting(h))
	}
	if n := h.Latency.Count() - unary.Requests.OK; n > 0 {
		notes = append(notes, "Latency includes the wait of "+units.Counted(n, "call")+" that timed out or went unsent.")
	}
	if t.Stream != nil {
		notes = append(notes, "Streams are left out of these times.")
	}
	rows.add("Quick failures", &h.Failure)
	return rows.lines(notes...)
}

// parting names the lowest percentile at which latency is well above service time, if there is one.
// A gap under a millisecond is a timer's ordinary lateness.
func parting(h *result.Histograms) string {
	for _, p := range result.Percentiles {
		latency := h.Latency.Quantile(p.Quantile)
		service := h.Service.Quantile(p.Quantile)
		if latency-service > max(service/2, time.Millisecond) {
			return fmt.Sprintf("The two part at %s, %s against %s: calls waited to be sent, and the latency is what a user would have felt.",
				digest.PercentileName(p.Quantile), units.Duration(latency), units.Duration(service))
		}
	}
	return ""
}

const (
	maxBars  = 12
	barWidth = 36
)

// ladders cut a power of ten into round steps of about equal ratio, in tenths. The finest is first.
var ladders = [][]float64{
	{10, 12, 15, 20, 25, 30, 40, 50, 60, 80},
	{10, 15, 20, 30, 50, 70},
	{10, 20, 50},
	{10, 30},
	{10},
}

// binEdges returns round times in ns, from one at or below least to one above greatest.
func binEdges(minimum, greatest float64) (edges []float64) {
	for _, ladder := range ladders {
		edges = []float64{0}
		for i, tenth := 0, 100.0; edges[len(edges)-1] <= greatest; i++ {
			if i == len(ladder) {
				i, tenth = 0, tenth*10
			}
			edge := ladder[i] * tenth
			if edge <= minimum {
				edges = edges[:0]
			}
			edges = append(edges, edge)
		}
		if len(edges)-1 <= maxBars {
			break
		}
	}
	return edges
}

// distribution draws latency on a log scale.
func distribution(t *result.Trial) []string {
	h := &t.Unary().Histograms.Latency
	if h.IsZero() {
		return nil
	}
	edges := binEdges(float64(h.Min()), float64(h.Max()))
	bins := make([]int64, len(edges)-1)
	bin := 0
	for value, n := range h.Buckets() {
		for float64(value) >= edges[bin+1] {
			bin++
		}
		bins[bin] += n
	}
	rows := make([][]string, len(bins))
	for i, n := range bins {
		bar := strings.Repeat("█", int(barWidth*float64(n)/float64(slices.Max(bins))+0.5))
		if bar == "" && n > 0 {
			bar = "▏"
		}
		rows[i] = []string{units.Setting(edges[i]/1e9) + " –", units.Setting(edges[i+1] / 1e9), units.Count(n), units.Share(n, h.Count()), bar}
	}
	// The two ends of a range are aligned apart, and then joined more closely than columns are.
	lines := columns("rrrr", rows)
	for i, line := range lines {
		lines[i] = strings.Replace(line, "–"+gap, "– ", 1)
	}
	return labelled("Distribution", lines...)
}
