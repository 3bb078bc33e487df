package digest

import (
	"maps"
	"slices"
)

// Map returns what each item gives.
func Map[T, U any](items []T, of func(T) U) []U {
	all := make([]U, len(items))
	for i, item := range items {
		all[i] = of(item)
	}
	return all
}

// Filter returns the items to keep, in a slice of their own that is nil if there are none.
func Filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy puts items with one key together, in the order in which the keys first come.
func GroupBy[T any, K comparable](items []T, key func(T) K) (sets [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := places[k]; !seen {
			places[k] = len(sets)
			sets = append(sets, nil)
		}
		sets[places[k]] = append(sets[places[k]], item)
	}
	return sets
}

// distinct returns the first of each value.
func distinct[T comparable](items []T) []T {
	return Map(GroupBy(items, func(item T) T { return item }), func(same []T) T { return same[0] })
}

func every[T any](items []T, such func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !such(item) })
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func sum[N int64 | float64](m map[string]N) (total N) {
	for _, key := range sortedKeys(m) { // in one order, so that a float is the same each time
		total += m[key]
	}
	return total
}
