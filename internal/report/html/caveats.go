package html

import (
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// caveatsOf gathers what a reader must know before trusting the answer, the gravest first. Each has a line or more.
func caveatsOf(r *result.Result, d *digest.Digest) (all []digest.Fact) {
	add := func(label string, lines ...string) { all = append(all, digest.Fact{Label: label, Lines: lines}) }
	if !r.Complete {
		add("Incomplete", "Not every planned trial ran to its end.")
	}
	if limited := generatorLimited(r); limited != nil {
		add("Generator-limited", "The generator was the limit, so the server may do better than shown, for "+few(limited)+".")
	}
	var extrapolated, notes []string
	for _, c := range r.Costs {
		if c.Extrapolated {
			extrapolated = append(extrapolated, named(c.Target, c.Settings))
			for _, note := range c.Notes {
				notes = append(notes, named(c.Target, c.Settings)+": "+note)
			}
		}
	}
	if extrapolated != nil {
		add("Extrapolated", append([]string{"No trial ran near the load that is priced, for " + few(extrapolated) + "."}, notes...)...)
	}
	all = slices.Concat(all, d.Caveats, d.Trouble)
	for _, s := range append(slices.Clone(d.Findings), digest.Section{Facts: d.Conditions}) {
		for _, f := range s.Facts {
			if slices.Contains([]string{"Finding", "Caveat", "Profiled", "Steal", "Left out"}, f.Label) {
				all = append(all, f)
			}
		}
	}
	return slices.DeleteFunc(all, func(f digest.Fact) bool { return len(f.Lines) == 0 })
}

func generatorLimited(r *result.Result) (names []string) {
	for i := range r.Trials {
		if t := &r.Trials[i]; slices.Contains(result.Compared, t.Role) && (t.GeneratorBusy() || t.GeneratorLate()) {
			names = append(names, r.VariantOf(t).String())
		}
	}
	for _, c := range r.Capacity {
		if c.Bottleneck == result.LimitGenerator {
			names = append(names, named(c.Target, c.Settings))
		}
	}
	for _, o := range r.Overloads {
		if o.GeneratorLimited {
			names = append(names, named(o.Target, o.Settings))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// few lists the first names, and counts the rest.
func few(names []string) string {
	if len(names) > firstScreen+1 {
		names = append(slices.Clone(names[:firstScreen]), units.Count(int64(len(names)-firstScreen))+" more")
	}
	return units.List(names)
}
