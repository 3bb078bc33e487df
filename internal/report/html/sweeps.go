package html

import (
	"maps"
	"slices"

	"rpclab/result"
)

func curves(r *result.Result) section {
	var views []view
	for _, set := range gather(r.Curves, func(c result.Curve) string { return c.Key + " " + c.Settings.String() }) {
		for i, some := range slices.Collect(slices.Chunk(set, maxLines)) {
			x := axis{Label: "calls in flight", Log: true}
			if some[0].Key == "rate" {
				x = axis{Label: "offered", Unit: perSecond, Log: true}
			}
			of := func(title string, y axis, figure func(result.CurvePoint) float64) chart {
				c := chart{Title: label(title), X: x, Y: y}
				for i, pen := range pens(r, each(some, func(c result.Curve) string { return c.Target })) {
					c.Lines = append(c.Lines, curveLine(some[i], pen, figure))
				}
				return c
			}
			v := view{label: part(sentences(some[0].Key, some[0].Settings.String()), i, len(set)), Charts: drawn(
				of("Throughput", axis{Unit: perSecond}, func(p result.CurvePoint) float64 { return p.RPS }),
				of("Median latency", latencyAxis, func(p result.CurvePoint) float64 { return positive(p.P50MS) }),
				of("p99 latency", latencyAxis, func(p result.CurvePoint) float64 { return positive(p.P99MS) }),
				of("Server CPU", axis{Unit: cores}, func(p result.CurvePoint) float64 { return optional(p.ServerCores) }),
			)}
			var limited []string
			for _, c := range some {
				if slices.ContainsFunc(c.Points, func(p result.CurvePoint) bool { return p.GeneratorLimited }) {
					limited = append(limited, c.Target)
				}
			}
			if limited != nil {
				v.Note = label("The generator was the limit at some points of " + few(limited) + ".")
			}
			views = append(views, v)
		}
	}
	return section{Title: "Load curves", Deck: deckOf("Sweep", views)}
}

func curveLine(c result.Curve, pen int, figure func(result.CurvePoint) float64) line {
	l := line{Name: label(c.Target), Pen: pen, Shape: "both"}
	for i, p := range slices.DeleteFunc(slices.Clone(c.Points), func(p result.CurvePoint) bool { return p.Level <= 0 }) {
		l.X, l.Y = append(l.X, p.Level), append(l.Y, figure(p))
		if c.Knee != nil && c.Knee.Level == p.Level {
			l.Knee = new(i)
		}
	}
	return l
}

// sweeps has charts for each key that no load curve shows, with a line for each target and value of the other keys.
func sweeps(r *result.Result, all []group) section {
	var views []view
	for _, swept := range r.Sweep {
		if slices.ContainsFunc(r.Curves, func(c result.Curve) bool { return c.Key == swept.Key }) {
			continue
		}
		name := func(g group) string {
			others := maps.Clone(g.Point)
			delete(others, swept.Key)
			return named(g.Target, others)
		}
		for _, set := range gather(all, func(g group) string { return string(g.role) }) {
			lines := gather(set, name)
			for i, some := range slices.Collect(slices.Chunk(lines, maxLines)) {
				of := func(title string, y axis, figure func(group) float64) chart {
					c := chart{Title: label(sentences(title, under(set[0].role))), Y: y}
					c.X = axis{Label: label(swept.Key), Names: each(swept.Values, func(value string) label { return label(value) })}
					for i, pen := range pens(r, each(some, func(points []group) string { return points[0].Target })) {
						l := line{Name: label(name(some[i][0])), Pen: pen, Shape: "both"}
						for _, g := range some[i] {
							l.X, l.Y = append(l.X, float64(slices.Index(swept.Values, g.Point[swept.Key]))), append(l.Y, figure(g))
						}
						c.Lines = append(c.Lines, l)
					}
					return c
				}
				views = append(views, view{label: part(sentences(swept.Key, under(set[0].role)), i, len(lines)), Charts: drawn(
					of("Throughput", axis{Unit: perSecond}, group.throughput), of("Messages", axis{Unit: perSecond}, group.messages),
					of("p99 latency", latencyAxis, group.p99), of("Server CPU per request", latencyAxis, group.cpuPerRequest),
					of("Peak memory", axis{Unit: size}, func(g group) float64 { return positive(float64(result.OrZero(g.total.Server).RSSPeakBytes)) }),
					of("Server memory per connection", axis{Unit: size}, func(g group) float64 {
						return optional(result.OrZero(result.OrZero(g.total.Held).Server).PerConnectionBytes)
					}),
				)})
			}
		}
	}
	return section{Title: "Sweeps", Deck: deckOf("Key", views), Note: "Rates and CPU are medians over rounds. A p99 with too few calls behind it is left out."}
}

func (g group) throughput() float64 {
	if g.total.OnlyStreams() || g.total.OnlyHeld() {
		return absent
	}
	return optional(result.MedianOf(g.trials, func(t *result.Trial) (float64, bool) { return t.RPS, t.Benchmark == nil }))
}

func (g group) messages() float64 {
	return optional(result.MedianOf(g.trials, func(t *result.Trial) (float64, bool) {
		if t.Stream == nil {
			return 0, false
		}
		rate, _ := t.MessagesPerS()
		return rate, true
	}))
}

func (g group) p99() float64 {
	if h := &g.total.Unary().Histograms.Latency; h.Supports(0.99) {
		return result.InMilliseconds(h.Quantile(0.99))
	}
	return absent
}

func (g group) cpuPerRequest() float64 {
	return 1000 * optional(result.MedianOf(g.trials, (*result.Trial).ServerCPUPerRequest))
}
