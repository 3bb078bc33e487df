package advice

import (
	"math"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/result"
)

const (
	// sameRate is how far a trial's rate may be from the one that is asked about.
	sameRate = 0.01
	// keptUp is the share of the offered rate that a server must complete within the window.
	keptUp = 0.9
)

// Shares returns, for each stack that is still in the running after its trials at saturation, the calls
// a second that one of its instances takes at the peak.
func Shares(needs result.Needs, stacks []catalog.Stack, saturated *result.Result) map[string]float64 {
	d := screen(needs, stacks)
	d.find([]*result.Result{saturated})
	d.checkLoad()
	shares := map[string]float64{}
	for _, c := range d.left {
		shares[c.Stack] = needs.PeakRate / float64(c.Instances)
	}
	return shares
}

// checkLoad says how many instances the peak takes, and finds the trials that show one of them at it.
func (d *decision) checkLoad() {
	d.quietStep("calls that succeed", func(c *candidate) *result.Exclusion {
		switch loss := result.LossOf(c.saturated); {
		case c.saturated == nil:
		case loss > threshold.DefaultLoss:
			return ruledOut("%s of its calls failed at saturation", units.Percent(loss))
		case throughput(c.saturated) == 0:
			return unjudged("its trials were too short for a call to end in them")
		}
		return nil
	})
	peak := d.Needs.PeakRate
	if peak == 0 {
		d.chooseCommonRate()
		return
	}
	d.step("a peak of "+perSecond(peak), func(c *candidate) *result.Exclusion {
		if c.saturated != nil {
			c.Instances = int(min(math.Ceil(peak/(d.Needs.Utilization*throughput(c.saturated))), math.MaxInt32))
			c.paced = c.at(peak / float64(c.Instances))
		}
		whole := c.at(peak)
		if c.paced == nil && whole != nil && result.LossOf(whole) <= threshold.DefaultLoss && throughput(whole) >= keptUp*peak {
			c.Instances = 1
			c.paced = whole
		}
		switch loss := result.LossOf(c.paced); {
		case c.Instances == 0:
			return unjudged("no trial shows one instance carrying %s, and none at saturation shows how many would", perSecond(peak))
		case loss > threshold.DefaultLoss:
			return ruledOut("it lost %s of its calls at %s, an instance's share", units.Percent(loss), perSecond(c.paced[0].Load.Rate))
		case c.paced == nil:
			d.caveat("Not every stack has trials at its share of %s, so its number of instances rests on saturation alone.",
				perSecond(peak))
		}
		return nil
	})
}

// chooseCommonRate takes the rate at which the most stacks were measured, and the highest of such.
func (d *decision) chooseCommonRate() {
	var rate float64
	var maximum int
	for _, c := range d.left {
		for _, rounds := range c.open {
			own := rounds[0].Load.Rate
			n := len(list.Filter(d.left, func(other *candidate) bool { return other.at(own) != nil }))
			if n > maximum || n == maximum && own > rate {
				rate = own
				maximum = n
			}
		}
	}
	for _, c := range d.left {
		c.paced = c.at(rate)
	}
	if rate > 0 && d.Needs.P99MS > 0 {
		d.caveat("No peak rate was given, so p99 is judged at %s.", perSecond(rate))
	}
	d.quietStep("calls that succeed at "+perSecond(rate), func(c *candidate) *result.Exclusion {
		if loss := result.LossOf(c.paced); loss > threshold.DefaultLoss {
			return ruledOut("it lost %s of its calls", units.Percent(loss))
		}
		return nil
	})
}

func (m *measurements) at(rate float64) []*result.Trial {
	for _, rounds := range m.open {
		if math.Abs(rounds[0].Load.Rate-rate) <= sameRate*rate {
			return rounds
		}
	}
	return nil
}

func perSecond(rate float64) string {
	if rate == math.Trunc(rate) {
		return units.Count(int64(rate)) + "/s"
	}
	return units.Number(rate) + "/s"
}
