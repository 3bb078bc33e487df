package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// rankRounds estimates a ratio as a comparison does: by signed ranks, and with a repeated confidence interval
// where the number of rounds was not fixed.
func rankRounds(r *result.Result, baseline, candidate []float64) stats.Ratio {
	if r.Stopping != nil {
		return stats.Sequential(baseline, candidate)
	}
	return stats.Paired(baseline, candidate)
}

// summary estimates a value or a difference from one or more rounds, as a comparison does a ratio.
func summary(r *result.Result, byRound map[int]float64, unit string) estimate {
	values := slices.Collect(maps.Values(byRound))
	// The estimators rank the logarithms of ratios, so each value goes in as an exponent.
	scale := max(slices.Max(values), -slices.Min(values), math.SmallestNonzeroFloat64)
	powers := list.Map(values, func(x float64) float64 { return math.Exp(x / scale) })
	back := func(power float64) float64 { return units.Significant(scale*math.Log(power), 9) }
	ranked := rankRounds(r, slices.Repeat([]float64{1}, len(powers)), powers)

	e := estimate{text: signed(back(ranked.Estimate()), unit), minimum: math.Inf(-1), maximum: math.Inf(1)}
	if low, high, ok := ranked.Interval(stats.Alpha); ok {
		e.minimum = back(low)
		e.maximum = back(high)
		e.text += intervalText(e.text, signed(e.minimum, unit), signed(e.maximum, unit))
	}
	return e
}

// signed writes what may be a difference, which units would not scale below 0.
func signed(x float64, unit string) string {
	if x < 0 {
		return "-" + units.Value(-x, unit)
	}
	return units.Value(x, unit)
}

// intervalText follows a value. It leaves out a unit that is the value's own, and is empty if the ends read as one.
func intervalText(value, low, high string) string {
	if low == high {
		return ""
	}
	unit := strings.TrimLeft(value, "0123456789.,")
	bareLow, lowHasIt := strings.CutSuffix(low, unit)
	bareHigh, highHasIt := strings.CutSuffix(high, unit)
	if lowHasIt && highHasIt && !strings.HasPrefix(low, "-") {
		return fmt.Sprintf(" (%s–%s)", bareLow, bareHigh)
	}
	return fmt.Sprintf(" (%s to %s)", low, high)
}
