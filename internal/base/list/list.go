// Package list has the operations on slices that the standard library lacks.
//
// None is for the load path. They are kept from being inlined, as their copies at some 500 calls would add 200 KB to the binary.
package list

import (
	"cmp"
	"maps"
	"slices"
	"sort"
)

// Filter returns the items that are such, in a new slice. It is nil if none is.
//
//go:noinline
func Filter[T any](items []T, such func(T) bool) (kept []T) {
	for _, item := range items {
		if such(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// All reports whether every item is such.
//
//go:noinline
func All[T any](items []T, such func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !such(item) })
}

// Most reports whether half or more of the items are such.
//
//go:noinline
func Most[T any](items []T, such func(T) bool) bool { return 2*len(Filter(items, such)) >= len(items) }

// Map returns a value of each item. It is nil if there are none.
//
//go:noinline
func Map[T, V any](items []T, of func(T) V) []V {
	if len(items) == 0 {
		return nil
	}
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	return values
}

// GroupBy gathers the items that have the same key, in the order met.
//
//go:noinline
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// Without returns the items that are not such, in a new slice. It is nil if all are.
//
//go:noinline
func Without[T any](items []T, such func(T) bool) []T {
	return Filter(items, func(item T) bool { return !such(item) })
}

// Pointers returns the address of each item.
//
//go:noinline
func Pointers[T any](items []T) (all []*T) {
	for i := range items {
		all = append(all, &items[i])
	}
	return all
}

// Largest returns the key with the greatest value, and of equal ones the first in order. It is empty if there is none.
func Largest(values map[string]float64) string {
	if len(values) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(values)), func(a, b string) int { return cmp.Compare(values[a], values[b]) })
}

// Distinct keeps the first item with each key.
//
//go:noinline
func Distinct[T any, K comparable](items []T, key func(T) K) []T {
	return Map(GroupBy(items, key), func(same []T) T { return same[0] })
}

// Sort is slices.SortStableFunc in less code. That one is compiled anew for each type of item, pointers aside,
// and adds about 10 KB to the binary each time.
//
//go:noinline
func Sort[T any](items []T, compare func(a, b T) int) {
	sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
}

// Sorted is like Sort, but returns a new slice.
//
//go:noinline
func Sorted[T any](items []T, compare func(a, b T) int) []T {
	sorted := append([]T(nil), items...)
	Sort(sorted, compare)
	return sorted
}
