package scenario

import (
	"testing"

	"rpclab/internal/keys"
)

func TestPricesMergeAndRecordTheirCounters(t *testing.T) {
	s := fromYAML(t, `
stack: http-json
price: {cpu: $1/h, memory: 2/GB/h, db.writes_total: 1/1}
services: {db: {stack: http-json}}
`, `--price=CPU=3/h, reads_total{op="a,b",table="c=d"}=4/1`, "--utilization=50%")
	p, target := s.Pricing, s.Targets[0]
	equal(t, "prices", []float64{p.CPUPerHour, p.MemoryPerGBHour, p.Utilization}, []float64{3, 2, 0.5})
	equal(t, "examples", p.Examples, []string{"egress"})
	equal(t, "the service's series", target.Services[0].Series, []string{"writes_total"})
	equal(t, "sought", target.Sought, []string{`reads_total{op="a,b",table="c=d"}`})
}

func TestOnlyWhatNamesACostIsPriced(t *testing.T) {
	equal(t, "unpriced", fromYAML(t, "stack: http-json\nthreshold: p99<1s").Pricing == nil, true)
	equal(t, "priced", fromYAML(t, "stack: http-json\nthreshold: cost_per_month<$5").Pricing != nil, true)
	plan, err := ReadPlan([]keys.Entry{keys.Flag("gate", "cost_per_million<+5%")})
	equal(t, "priced by a gate", err == nil && plan.Pricing != nil, true)
}
