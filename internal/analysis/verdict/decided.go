package verdict

import (
	"slices"

	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// Headline returns a metric's name in a sentence, and its place by weight. One that is no headline keeps its name, and comes last.
func Headline(metric string) (name string, place int) {
	if i := slices.IndexFunc(headlines, func(h headline) bool { return h.metric == metric }); i >= 0 {
		return headlines[i].name, i
	}
	return metric, len(headlines)
}

// decidedBy returns the metrics that the conclusion rests on. That of a lone pair speaks of every headline.
func decidedBy(r *result.Result, pairs [][2]result.Variant, paired bool) (metrics []string) {
	chosen, _ := deciding(r, pairs, paired)
	others := besides(r, chosen)
	for _, h := range spoken(r) {
		f, _ := threshold.ParseFigure(h.metric)
		inDuel := len(pairs) == 1 && first(r, h.metric) != nil
		if inDuel && weighFirst(r, pairs[0], f, paired).amongFailures() {
			continue
		}
		if h == chosen || slices.Contains(others, h) || inDuel {
			metrics = append(metrics, h.metric)
		}
	}
	return metrics
}
