package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/base/units"
)

// What reads a setting's value follows. Each refuses a bad one with an error that begins "it takes".

// The limits of a setting's value.
const (
	maxTime  = time.Hour
	maxCount = 1_000_000
)

func oneOf(values ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(values, value) {
			return errors.New("it takes one of " + strings.Join(values, ", "))
		}
		return nil
	}
}

func between(minimum, maximum int) func(string) error {
	return func(value string) error { return parseBetween(new(int), value, minimum, maximum) }
}

func parseBetween(into *int, text string, minimum, maximum int) (err error) {
	*into, err = strconv.Atoi(text)
	if err != nil || *into < minimum || *into > maximum {
		return fmt.Errorf("it takes a whole number from %d to %d", minimum, maximum)
	}
	return nil
}

func parseCount(into *int, text string, minimum int) error {
	return parseBetween(into, text, minimum, maxCount)
}

func parseTime(into *time.Duration, text string, minimum time.Duration) (err error) {
	*into, err = time.ParseDuration(text)
	if err != nil || *into < minimum || *into > maxTime {
		if minimum >= time.Millisecond {
			return fmt.Errorf("it takes a time from %v to 1h, such as 30s", minimum)
		}
		return fmt.Errorf("it takes a time from %v to 1h, such as 200us or 10ms", minimum)
	}
	return nil
}

func parseShare(into *float64, text string) error {
	number, marked := strings.CutSuffix(text, "%")
	if percent, err := strconv.ParseFloat(number, 64); err == nil && marked && percent >= 0 && percent <= 100 {
		*into = percent / 100
		return nil
	}
	return errors.New("it takes a share from 0% to 100%, such as 1%")
}

// parseSize reads a number of bytes. takes says least and most in words.
func parseSize[N int | int32 | int64](into *N, text string, minimum, maximum N, takes string) error {
	n, ok := units.ParseSize(text)
	if !ok || n < uint64(minimum) || n > uint64(maximum) {
		return errors.New("it takes a size " + takes)
	}
	*into = N(n)
	return nil
}
