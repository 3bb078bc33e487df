package verdict

import (
	"fmt"
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// recordAsked names the asked metrics in r, and warns of each that has no comparison.
func recordAsked(r *result.Result, asked []metric.Ref) {
	r.Asked = nil
	r.Warnings = slices.DeleteFunc(r.Warnings, func(w result.Warning) bool { return w.Code == result.NotCompared })
	for _, m := range asked {
		if slices.Contains(r.Asked, m.String()) {
			continue
		}
		r.Asked = append(r.Asked, m.String())
		if !r.Complete || firstOf(r.Comparisons, m) != nil {
			continue
		}
		why := "in every pair a side lacks it, or has 0, which has no ratio. A threshold on it gives its value, or says why there is none"
		if m.IsLatency() {
			why = "no pair has it on both sides under the same load. Give both the same --rate"
		}
		warn(r, result.NotCompared, "There is no verdict on %s: %s.", m, why)
	}
}

func warn(r *result.Result, code result.Code, format string, args ...any) {
	r.Warnings = append(r.Warnings, result.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// spoken returns the headlines, and after them the other metrics that were asked for.
func spoken(r *result.Result) []metric.Ref {
	all := metric.Headlines()
	for _, name := range r.Asked {
		if m, err := metric.Parse(name); err == nil && !m.IsHeadline() { // a stored result may name any
			all = append(all, m)
		}
	}
	return all
}
