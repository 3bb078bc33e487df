package result

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

// OtherErrors counts the failures whose texts are past a bound.
const OtherErrors = "(other errors)"

// maxTexts bounds the texts that a sum counts by, so that it does not grow with its parts.
const maxTexts = 128

// put sets a key of a map that may be nil.
func put[V any](m *map[string]V, key string, value V) {
	*m = orEmpty(*m)
	(*m)[key] = value
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

// present returns a part that may have been absent, and is then empty.
func present[T any](part **T) *T {
	if *part == nil {
		*part = new(T)
	}
	return *part
}

func addCounts(into *map[string]int64, more map[string]int64) {
	for key, n := range more {
		put(into, key, (*into)[key]+n)
	}
}

// addBounded adds amounts by text. Past the limit, new texts count under rest, the smallest amounts first.
func addBounded[N int64 | float64](into *map[string]N, more map[string]N, rest string, limit int) {
	for _, text := range CommonestFirst(more) {
		key := text
		if _, known := (*into)[text]; !known && len(*into) >= limit {
			key = rest
		}
		put(into, key, (*into)[key]+more[text])
	}
}

// CommonestFirst returns the texts of a count, such as of statuses or errors.
func CommonestFirst[N int64 | float64](counts map[string]N) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// mean is the weighted mean of a value that not every part has.
type mean struct{ sum, weight float64 }

func (m *mean) add(value *float64, weight int64) {
	if value != nil {
		m.sum += *value * float64(weight)
		m.weight += float64(weight)
	}
}

func (m mean) value() *float64 {
	if m.weight <= 0 {
		return nil
	}
	return new(denoised(m.sum / m.weight))
}

// extreme picks between two values that may be absent, by math.Min or math.Max.
func extreme(a, b *float64, pick func(a, b float64) float64) *float64 {
	if a == nil && b == nil {
		return nil
	}
	return new(pick(*cmp.Or(a, b), *cmp.Or(b, a)))
}

// denoised takes off what dividing a number and adding it up again has left, so that three thirds of 1000 are 1000
// and pass a limit of 1000. Any other number stays as it is.
func denoised(x float64) float64 {
	round, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 9, 64), 64)
	if math.Abs(round-x) <= 1e-13*math.Abs(x) {
		return round
	}
	return x
}

// InMilliseconds returns a time as the keys that end in _ms have it.
func InMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// OfSeconds returns the time in a key that ends in _s, whatever a file has there.
func OfSeconds(s float64) time.Duration {
	return time.Duration(min(max(s, 0), 1e9) * float64(time.Second))
}
