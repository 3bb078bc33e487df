package advice

import (
	"fmt"
	"slices"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// p99s has a value for every round. One whose p99 falls among its lost calls counts as the timeout.
func p99s(trials []*result.Trial) (all []float64) {
	for _, t := range trials {
		if own := values([]*result.Trial{t}, metric.P99); own != nil {
			all = append(all, own...)
		} else if t.Requests.Loss() > 0 && t.Load.TimeoutS > 0 {
			all = append(all, 1000*t.Load.TimeoutS)
		}
	}
	return all
}

// checkLatency prefers the stacks that are shown to meet the limit. Those in doubt, whose
// estimates meet it, go on only if there are none.
func (d *decision) checkLatency() {
	if d.Needs.P99MS == 0 {
		return
	}
	verdicts := map[*candidate]*result.Exclusion{}
	shown := false
	for _, c := range d.left {
		verdicts[c] = d.judgeP99(c)
		shown = shown || verdicts[c] == nil && c.doubt == ""
	}
	d.step("p99 within "+units.Setting(d.Needs.P99MS/1000), func(c *candidate) *result.Exclusion {
		if c.doubt != "" && shown {
			return unjudged("%s", c.doubt)
		}
		return verdicts[c]
	})
}

func (d *decision) judgeP99(c *candidate) *result.Exclusion {
	rounds := p99s(c.paced)
	if rounds == nil {
		return d.lacksRate(c)
	}
	// Without an interval, every round must agree.
	e := estimate(rounds)
	low := slices.Min(rounds)
	high := slices.Max(rounds)
	if e.Low != nil {
		low = *e.Low
		high = *e.High
	} else {
		d.caveat("Under six rounds p99 has no interval, so a stack meets or misses the limit only if every round does.")
	}
	rate := c.paced[0].Load.Rate
	ms := units.Milliseconds
	seen := fmt.Sprintf("its p99 at %s is %s (%s to %s)", perSecond(rate), ms(e.Value), ms(low), ms(high))
	all := result.Merge(c.paced)
	limit := d.Needs.P99MS
	slowServer := result.OrZero(all.Service).P99 > limit // even from the real send, so that no lateness explains it
	switch {
	case low > limit && list.Most(c.paced, generatorLimited) && throughput(c.paced) >= keptUp*rate && !slowServer:
		return unjudged("%s, but the generator was the limit", seen)
	case low > limit:
		return ruledOut("%s", seen)
	case e.Value > limit: // it is not shown to miss the limit, but it is no stack to advise
		return unjudged("%s, so it probably misses the limit; more rounds would settle it", seen)
	case high > limit:
		c.doubt = seen + ", which does not settle it"
	case !all.Histograms.Latency.Supports(0.99):
		c.doubt = seen + ", from too few calls to trust"
	}
	return nil
}

func (d *decision) lacksRate(c *candidate) *result.Exclusion {
	rates := list.Map(c.open, func(rounds []*result.Trial) string { return perSecond(rounds[0].Load.Rate) })
	has := "it was measured only in a closed loop"
	if rates != nil {
		has = "it was measured at " + units.List(rates)
	}
	switch peak := d.Needs.PeakRate; {
	case peak == 0:
		return unjudged("%s, and p99 needs one rate for all", has)
	case c.Instances == 1:
		return unjudged("%s, and not at %s", has, perSecond(peak))
	default:
		return unjudged("%s, and not at %s, the share of one of %d instances", has, perSecond(peak/float64(c.Instances)), c.Instances)
	}
}
