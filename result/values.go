package result

import (
	"slices"
	"time"
)

// These are for reading and writing the values that a result stores.

// OrZero returns a part or a figure that may be absent, or else its zero value.
func OrZero[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// InMilliseconds returns a time as the keys that end in _ms have it.
func InMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// OfSeconds returns the time in a key that ends in _s, whatever a file has there.
func OfSeconds(s float64) time.Duration {
	return time.Duration(min(max(s, 0), 1e9) * float64(time.Second))
}

// MedianOf returns the median of a figure over the items that have it, or nil if none does.
func MedianOf[T any](items []T, figure func(T) (float64, bool)) *float64 {
	var values []float64
	for _, item := range items {
		if value, ok := figure(item); ok {
			values = append(values, value)
		}
	}
	if values == nil {
		return nil
	}
	slices.Sort(values)
	return new((values[len(values)/2] + values[(len(values)-1)/2]) / 2)
}
