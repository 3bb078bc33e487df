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

// parser puts a setting's value in a Config. It refuses a bad one with an error that begins "it takes".
type parser func(c *Config, value string) error

const none = "none"

// The limits of a setting's value.
const (
	maxTime  = time.Hour
	maxCount = 1_000_000
)

func oneOf(words ...string) parser {
	return func(_ *Config, text string) error { return parseWord(new(string), text, words...) }
}

func between(minimum, maximum int) parser {
	return func(_ *Config, text string) error { return parseCount(new(int), text, minimum, maximum) }
}

func parseWord(into *string, text string, words ...string) error {
	if !slices.Contains(words, text) {
		return errors.New("it takes one of " + strings.Join(words, ", "))
	}
	*into = text
	return nil
}

// parseOptional also takes none, which leaves the value empty.
func parseOptional(into *string, text string, words ...string) error {
	if text == none {
		return nil
	}
	return parseWord(into, text, append([]string{none}, words...)...)
}

// parseSwitch takes true or false, and notes whether it was the one that is not the default.
func parseSwitch(into *bool, text, unusual string) error {
	*into = text == unusual
	return parseWord(&text, text, "true", "false")
}

func parseCount(into *int, text string, minimum, maximum int) (err error) {
	*into, err = strconv.Atoi(text)
	if err != nil || *into < minimum || *into > maximum {
		return fmt.Errorf("it takes a whole number from %d to %d", minimum, maximum)
	}
	return nil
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

// parseSize reads a number of bytes. takes gives the range in words.
func parseSize[N int | int32 | int64](into *N, text string, minimum, maximum N, takes string) error {
	n, ok := units.ParseSize(text)
	if !ok || n < uint64(minimum) || n > uint64(maximum) {
		return errors.New("it takes a size " + takes)
	}
	*into = N(n)
	return nil
}
