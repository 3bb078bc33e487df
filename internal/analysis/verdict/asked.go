package verdict

import (
	"fmt"
	"slices"

	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// withAsked adds to the usual figures. As for a gate, a latency is from a pair's last contest, and any other figure from its first.
func (c *contest) withAsked(asked []threshold.Figure, isFirst, isLast bool) []threshold.Figure {
	figures := c.figures(isLast)
	for _, f := range asked {
		usual := slices.ContainsFunc(figures, func(other threshold.Figure) bool { return other.String() == f.String() })
		if !usual && !f.IsCost() && (f.IsLatency() && isLast && c.sameLoad() || !f.IsLatency() && isFirst) {
			figures = append(figures, f)
		}
	}
	return figures
}

// recordAsked names the asked figures in r, and warns of each that has no comparison.
func recordAsked(r *result.Result, asked []threshold.Figure) {
	r.Asked = nil
	r.Warnings = slices.DeleteFunc(r.Warnings, func(w result.Warning) bool { return w.Code == result.NotCompared })
	for _, f := range asked {
		if slices.Contains(r.Asked, f.String()) {
			continue
		}
		r.Asked = append(r.Asked, f.String())
		if !r.Complete || first(r, f.String()) != nil {
			continue
		}
		why := "in every pair a side lacks it, or has 0, which has no ratio. A threshold on it gives its value, or says why there is none"
		if f.IsLatency() {
			why = "no pair has it on both sides under the same load. Give both the same --rate"
		}
		r.Warnings = append(r.Warnings, result.Warning{Code: result.NotCompared, Message: fmt.Sprintf("There is no verdict on %s: %s.", f, why)})
	}
}

// spoken returns the headlines, and after them the other figures that were asked for.
func spoken(r *result.Result) []headline {
	all := slices.Clone(headlines)
	for _, metric := range r.Asked {
		_, place := Headline(metric)
		if _, err := threshold.ParseFigure(metric); err == nil && place == len(headlines) { // a stored result may name any
			all = append(all, headline{metric, metric})
		}
	}
	return all
}

// besides returns what a conclusion among several targets speaks of after its deciding figure: those that
// were asked for, and the time to connect, which is compared only where connecting is a part of the load.
func besides(r *result.Result, deciding headline) []headline {
	return slices.DeleteFunc(spoken(r), func(h headline) bool {
		return h == deciding || h.metric != "opening_p50" && !slices.Contains(r.Asked, h.metric) || first(r, h.metric) == nil
	})
}
