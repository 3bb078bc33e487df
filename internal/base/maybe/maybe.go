// Package maybe handles values that may be absent, as one that was not measured is.
package maybe

import "slices"

// OrZero returns a value that may be absent, or else its zero value.
func OrZero[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// Median returns the median of a value over the items that have it, or nil if none does.
func Median[T any](items []T, valueOf func(T) (float64, bool)) *float64 {
	var values []float64
	for _, item := range items {
		if value, ok := valueOf(item); ok {
			values = append(values, value)
		}
	}
	if values == nil {
		return nil
	}
	slices.Sort(values)
	return new((values[len(values)/2] + values[(len(values)-1)/2]) / 2)
}
