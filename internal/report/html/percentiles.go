package html

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// percentiles has a line for each variant or, where there is one, for each of its calls.
func percentiles(r *result.Result, all []group) section {
	s := section{Title: "Latency by percentile", Note: "Each line covers all rounds, and ends where fewer than ten calls lie beyond it."}
	var views []view
	add := func(name, title string, lines []line) {
		for i, some := range slices.Collect(slices.Chunk(lines, maxLines)) {
			views = append(views, view{label: part(name, i, len(lines)), Charts: drawn(chart{
				Title: label(title), X: axis{Label: "percentile", Unit: nines}, Y: latencyAxis, Lines: some, Wide: true,
			})})
		}
	}
	if len(all) == 1 {
		add("", "Latency", ownLines(all[0]))
		all = nil
	}
	several := len(gather(all, func(g group) string { return g.Target })) > 1
	sets := gather(all, func(g group) string {
		if several {
			return sentences(g.Point.String(), under(g.role))
		}
		return under(g.role)
	})
	// Latency is best compared at one rate.
	slices.SortStableFunc(sets, func(a, b []group) int {
		return slices.Index(result.Compared, b[0].role) - slices.Index(result.Compared, a[0].role)
	})
	for _, set := range sets {
		var lines []line
		for i, pen := range pens(r, targetsOf(set)) {
			g := set[i]
			name := g.String()
			if several { // the title has the point
				name = g.Target
			}
			l := spectrum(name, &g.total.Unary().Histograms.Latency)
			if g.total.OnlyStreams() {
				l = spectrum(name+", round trip", &g.total.Histograms.RoundTrip)
			} else if g.summarized() {
				l = stated(name, g.trials)
			}
			l.Pen = pen
			lines = append(lines, l)
		}
		name := under(set[0].role)
		if several {
			name = sentences(set[0].Point.String(), name)
		}
		add(cmp.Or(name, "all"), strings.TrimSuffix("Latency, "+name, ", "), lines)
	}
	s.Deck = deckOf("Load", views)
	return s
}

func ownLines(g group) (lines []line) {
	parts := g.total.Parts()
	for _, p := range parts {
		h := &p.Histograms
		switch {
		case p.Stream != nil:
			lines = append(lines, spectrum(sentences(p.Name, "first message"), &h.FirstMessage),
				spectrum(sentences(p.Name, "gap"), &h.Gap), spectrum(sentences(p.Name, "round trip"), &h.RoundTrip))
		case g.summarized():
			lines = append(lines, stated(g.String(), g.trials))
		case len(parts) == 1 && !h.Service.IsZero() && digest.UsesModel(g.trials[0], result.OpenLoop):
			lines = append(lines, spectrum("from the due time", &h.Latency), spectrum("from the send", &h.Service))
		default:
			lines = append(lines, spectrum(cmp.Or(p.Name, g.String()), &h.Latency))
		}
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return l.Y == nil })
	for i := range lines {
		lines[i].Pen = i
	}
	return lines
}

// spectrum samples ten quantiles for each nine, as far as the histogram supports them.
func spectrum(name string, h *result.Histogram) line {
	l := line{Name: label(name)}
	for tenths := 0; !h.IsZero(); tenths++ {
		x := float64(tenths) / 10
		q := 1 - math.Pow(10, -x)
		if tenths == 3 {
			x, q = math.Log10(2), 0.5
		}
		if !h.Supports(q) {
			break
		}
		l.X, l.Y = append(l.X, x), append(l.Y, result.InMilliseconds(h.Quantile(q)))
	}
	return l
}

func (g group) summarized() bool { return slices.ContainsFunc(g.trials, (*result.Trial).Summarized) }

// stated has the median of each percentile that imports without a histogram give.
func stated(name string, trials []*result.Trial) line {
	l := line{Name: label(name), Shape: "both"}
	for _, p := range result.Percentiles {
		if median := result.MedianOf(trials, func(t *result.Trial) (float64, bool) {
			return t.Latency.At(p.Quantile), t.Latency.At(p.Quantile) > 0 && !slices.Contains(t.FewSamples, p.Key)
		}); median != nil {
			l.X, l.Y = append(l.X, -math.Log10(1-p.Quantile)), append(l.Y, *median)
		}
	}
	return l
}
