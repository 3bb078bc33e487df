package capacity

import (
	"fmt"
	"strings"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// Summary says in one sentence what the finished searches found.
func Summary(all []result.Capacity) string {
	all = list.Filter(all, func(c result.Capacity) bool { return c.Complete })
	if len(all) == 0 {
		return ""
	}
	var clauses []string
	for _, c := range all {
		name := result.Variant{Target: c.Target, Point: c.Settings}
		switch {
		case c.RPSLow == nil:
			clauses = append(clauses, fmt.Sprintf("%s holds at no rate that was tried", name))
		case c.RPSHigh == nil:
			clauses = append(clauses, fmt.Sprintf("%s holds at %s, and its limit was not reached", name, units.Rate(*c.RPSLow)))
		default:
			clauses = append(clauses, fmt.Sprintf("%s holds at %s but not at %s", name, units.Rate(*c.RPSLow), units.Number(*c.RPSHigh)))
		}
	}
	return "Under " + units.List(all[0].Thresholds) + ", " + strings.Join(clauses, "; ") + "."
}
