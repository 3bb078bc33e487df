package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// claim is a value that circulates.
type claim struct {
	says    string
	claimed span
	about   quantity
	// obstacle says why what was measured on that machine is not what is claimed, or nothing if it is.
	obstacle func(result.Host) string
}

// span is a claimed value, in its quantity's unit.
type span struct{ low, high float64 }

func about(x float64) span   { return span{x, x} }
func atLeast(x float64) span { return span{x, math.Inf(1)} }
func atMost(x float64) span  { return span{0, x} }

// These are for a claim that gives a direction and no value.
var more, less = atLeast(1), atMost(1)

func (s span) text(unit string) string {
	write := func(x float64) string {
		switch unit {
		case times:
			return humanize.Commaf(roundTo(x, 3)) + times
		case "ms":
			return units.Setting(x / 1000)
		case "bytes":
			return units.Size(x)
		}
		return humanize.Commaf(x) + unit
	}
	switch {
	case s.low == s.high:
		return write(s.low)
	case s.low == 0:
		return "under " + write(s.high)
	case math.IsInf(s.high, 1):
		return "over " + write(s.low)
	}
	return write(s.low) + " to " + write(s.high)
}

// roundTo keeps that many significant digits.
func roundTo(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}

// The outcomes of a claim.
const (
	held       = "held"
	didNotHold = "did not hold"
	unjudged   = "cannot be judged"
)

// Two of the reasons for an outcome.
const (
	tooWide = "the interval crosses the edge of the band"
	larger  = "a larger difference"
)

// slack is the factor by which a measured value may miss a claimed one.
const slack = 1.2

// rule says on the page what judge does.
var rule = fmt.Sprintf("A claim stands for a band: its value or range, widened by a factor of %v each way, "+
	"but keeping at least half of a claimed difference, and %.0f%%. "+
	"It **%s** if the whole measured interval lies inside the band, and **%s** if all of it lies outside. "+
	"Otherwise it **%s**, as also where its systems cannot run or the generator was the limit. "+
	"The times or rates of two things are judged by their ratio, which carries better between machines.",
	slack, 100*verdict.DefaultMargin, held, didNotHold, unjudged)

// band takes half of a ratio as its square root. The slack alone would let a gain of 5% pass for one of 25%.
func (c claim) band() span {
	b := span{c.claimed.low / slack, c.claimed.high * slack}
	switch {
	case c.about.unit != times:
	case c.claimed.low >= 1 && c.claimed.high > 1:
		b.low = max(b.low, math.Sqrt(c.claimed.low), 1+verdict.DefaultMargin)
	case c.claimed.high <= 1 && c.claimed.low < 1:
		b.high = min(b.high, math.Sqrt(c.claimed.high), 1-verdict.DefaultMargin)
	}
	return b
}

func (c claim) judge(e estimate, host result.Host) (outcome, why string) {
	if c.obstacle != nil && c.obstacle(host) != "" {
		return unjudged, c.obstacle(host)
	}
	switch b := c.band(); {
	case e.unfit != "":
		return unjudged, e.unfit
	case e.minimum >= b.low && e.maximum <= b.high:
		return held, ""
	case e.minimum > b.high || e.maximum < b.low:
		return didNotHold, c.understatement(e)
	case e.minimum <= 0 && math.IsInf(e.maximum, 1):
		return unjudged, cmp.Or(e.doubt, "too few rounds have the value for an interval")
	case c.about.unit == times && (b.low > 1 && e.minimum > 1 || b.high < 1 && e.maximum < 1):
		return unjudged, "the direction is right, but " + cmp.Or(e.doubt, tooWide)
	}
	return unjudged, cmp.Or(e.doubt, tooWide)
}

// understatement returns larger if an estimate outside the band has the claimed direction, and goes further.
func (c claim) understatement(e estimate) string {
	b := c.band()
	if c.about.unit == times && (b.low > 1 && e.minimum > b.high || b.high < 1 && e.maximum < b.low) {
		return larger
	}
	return ""
}

func always(why string) func(result.Host) string { return func(result.Host) string { return why } }

// oneCore is an obstacle where the server's half of the machine is a single core.
func oneCore(why string) func(result.Host) string {
	return func(h result.Host) string {
		if h.Cores > 2 {
			return ""
		}
		return "the server has one core, " + why
	}
}
