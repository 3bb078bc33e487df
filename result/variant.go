package result

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Axis is a key that a sweep varies, and its values in the order given.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// Point gives each key of a sweep one value. Without a sweep it is empty.
type Point map[string]string

// String returns the point as "KEY=VALUE KEY=VALUE".
func (p Point) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(p)) {
		pairs = append(pairs, key+"="+p[key])
	}
	return strings.Join(pairs, " ")
}

// Points returns every combination of the axes' values. The last axis changes fastest.
func Points(sweep []Axis) []Point {
	points := []Point{{}}
	for _, axis := range sweep {
		var longer []Point
		for _, point := range points {
			for i, value := range axis.Values {
				next := point // the last may have it
				if i < len(axis.Values)-1 {
					next = maps.Clone(point)
				}
				next[axis.Key] = value
				longer = append(longer, next)
			}
		}
		points = longer
	}
	return points
}

// Variant is a target at one point of a sweep. A round has a trial of each.
type Variant struct {
	Target string
	Point  Point
}

// String names the variant, and differs between any two of a result.
func (v Variant) String() string { return strings.TrimSpace(v.Target + " " + v.Point.String()) }

// Has reports whether the trial is one of the variant's.
func (v Variant) Has(t *Trial) bool {
	if t.Target != v.Target {
		return false
	}
	for key, value := range v.Point {
		if t.Settings[key] != value {
			return false
		}
	}
	return true
}

// Variants lists every target at every point, a point at a time.
func (r *Result) Variants() (variants []Variant) {
	targets := slices.Clone(r.Targets)
	listed := map[string]bool{}
	for _, target := range targets {
		listed[target] = true
	}
	for i := range r.Trials {
		if target := r.Trials[i].Target; !listed[target] {
			listed[target] = true
			targets = append(targets, target)
		}
	}
	for _, point := range Points(r.Sweep) {
		for _, target := range targets {
			variants = append(variants, Variant{target, point})
		}
	}
	return variants
}

// VariantOf returns the variant that a trial of r belongs to.
func (r *Result) VariantOf(t *Trial) Variant {
	v := Variant{t.Target, Point{}}
	for _, axis := range r.Sweep {
		v.Point[axis.Key] = t.Settings[axis.Key]
	}
	return v
}

// Baselines gives the baseline of each target that names one. One that names itself is compared with none.
type Baselines map[string]string

// Of returns a target's baseline, where first is the first target.
func (b Baselines) Of(target, first string) string { return cmp.Or(b[target], first) }

// Pairs lists what a comparison compares: at each point, every target with its baseline, unless that
// was left out, or, where there is one target, every point with the first.
func Pairs(targets []string, baselines Baselines, sweep []Axis) (pairs [][2]Variant) {
	points := Points(sweep)
	for i, point := range points {
		for _, target := range targets {
			if baseline := baselines.Of(target, targets[0]); baseline != target && slices.Contains(targets, baseline) {
				pairs = append(pairs, [2]Variant{{baseline, point}, {target, point}})
			} else if i > 0 && len(targets) == 1 {
				pairs = append(pairs, [2]Variant{{target, points[0]}, {target, point}})
			}
		}
	}
	return pairs
}
