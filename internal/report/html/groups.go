package html

import (
	"slices"

	"rpclab/result"
)

// group is one variant's whole trials in one role or, if it has none, the interrupted ones.
type group struct {
	result.Variant
	role   result.Role
	trials []*result.Trial
	total  *result.Trial
}

func groupsOf(r *result.Result, roles ...result.Role) (all []group) {
	type key struct {
		variant string
		role    result.Role
	}
	by := map[key][]*result.Trial{}
	for i := range r.Trials {
		t := &r.Trials[i]
		k := key{r.VariantOf(t).String(), t.Role}
		by[k] = append(by[k], t)
	}
	variants := r.Variants()
	for _, role := range roles {
		for _, v := range variants {
			trials := by[key{v.String(), role}]
			if whole := slices.DeleteFunc(slices.Clone(trials), func(t *result.Trial) bool { return !t.Whole() }); len(whole) > 0 {
				trials = whole
			}
			if trials != nil {
				all = append(all, group{v, role, trials, result.Merge(trials)})
			}
		}
	}
	return all
}

// under names the load of a role, where a result may have two.
func under(role result.Role) string {
	return map[result.Role]string{result.RoleSaturation: "at saturation", result.RoleLatency: "at a set rate", result.RoleProfile: "while profiled"}[role]
}

// pens keeps a target's colour and dashes the same in every chart, where the lines are targets.
func pens(r *result.Result, targets []string) []int {
	all := make([]int, len(targets))
	for i, target := range targets {
		all[i] = slices.Index(r.Targets, target)
		if all[i] < 0 || slices.Contains(all[:i], all[i]) {
			for i := range all {
				all[i] = i
			}
			break
		}
	}
	return all
}

func targetsOf(groups []group) []string {
	return each(groups, func(g group) string { return g.Target })
}

func each[T, U any](items []T, of func(T) U) []U {
	all := make([]U, len(items))
	for i, item := range items {
		all[i] = of(item)
	}
	return all
}

// gather puts items with one key together, in the order in which the keys first come.
func gather[T any](items []T, key func(T) string) (sets [][]T) {
	places := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := places[k]; !seen {
			places[k], sets = len(sets), append(sets, nil)
		}
		sets[places[k]] = append(sets[places[k]], item)
	}
	return sets
}

// named is a variant's name.
func named(target string, point result.Point) string {
	return result.Variant{Target: target, Point: point}.String()
}
