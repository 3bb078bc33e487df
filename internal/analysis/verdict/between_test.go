package verdict

import (
	"math"
	"testing"

	"rpclab/internal/metric"
	"rpclab/result"
)

func TestAnyTwoVariantsCanBeComparedInAnyMetric(t *testing.T) {
	r := measured(10, server{name: "a"}, server{name: "b", rps: 2, noise: quiet}, server{name: "c", rps: 6, noise: quiet})
	b, c := result.Variant{Target: "b"}, result.Variant{Target: "c"}
	gap := metric.Derived("gap", "ms", func(t *result.Trial) (float64, bool) { return 1000 / t.RPS, true }).Of("")
	if w, ok := Between(r, b, c, gap); !ok || w.Verdict != result.Better || math.Abs(3*w.Ratio-1) > 0.1 || w.Min != *w.Low || w.Max != *w.High {
		t.Errorf("got %+v", w)
	}
	if w, ok := Between(r, b, c, metric.Derived("none", "", func(*result.Trial) (float64, bool) { return 0, false }).Of("")); ok {
		t.Errorf("a metric that no trial has gave %+v", w)
	}

	for _, trial := range r.Whole(c, result.Compared...) {
		trial.Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
	}
	rps, _ := metric.Parse("rps")
	if w, _ := Between(r, b, c, rps); w.Min < 2 || !math.IsInf(w.Max, 1) || w.Doubt != generatorLimit {
		t.Errorf("with the generator at its limit, got %+v", w)
	}
}
