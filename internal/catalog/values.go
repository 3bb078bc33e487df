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

// parseFunc reads a setting's value into its place. It refuses a bad one with an error that begins "it takes".
type parseFunc func(text string) error

const none = "none"

const (
	maxTime  = time.Hour
	maxCount = 1_000_000
)

func word(into *string, words ...string) parseFunc {
	return func(text string) error {
		if !slices.Contains(words, text) {
			return errors.New("it takes one of " + strings.Join(words, ", "))
		}
		*into = text
		return nil
	}
}

func oneOf(words ...string) parseFunc { return word(new(string), words...) }

// optional also takes none, which leaves the value empty.
func optional(into *string, words ...string) parseFunc {
	return func(text string) error {
		if text == none {
			return nil
		}
		return word(into, append([]string{none}, words...)...)(text)
	}
}

// toggle takes true or false, and notes whether it was the one that is not the default.
func toggle(into *bool, unusual string) parseFunc {
	return func(text string) error {
		*into = text == unusual
		return oneOf("true", "false")(text)
	}
}

func count(into *int, minimum, maximum int) parseFunc {
	return func(text string) (err error) {
		*into, err = strconv.Atoi(text)
		if err != nil || *into < minimum || *into > maximum {
			return fmt.Errorf("it takes a whole number from %d to %d", minimum, maximum)
		}
		return nil
	}
}

func duration(into *time.Duration, minimum time.Duration) parseFunc {
	return func(text string) (err error) {
		*into, err = time.ParseDuration(text)
		switch {
		case err == nil && *into >= minimum && *into <= maxTime:
			return nil
		case minimum >= time.Millisecond:
			return fmt.Errorf("it takes a time from %v to 1h, such as 30s", minimum)
		}
		return fmt.Errorf("it takes a time from %v to 1h, such as 200us or 10ms", minimum)
	}
}

// parseWhole reads a time that is a positive multiple of unit.
func parseWhole(into *time.Duration, text string, unit time.Duration) (ok bool) {
	return duration(into, unit)(text) == nil && *into%unit == 0
}

func share(into *float64) parseFunc {
	return func(text string) error {
		number, marked := strings.CutSuffix(text, "%")
		if percent, err := strconv.ParseFloat(number, 64); err == nil && marked && percent >= 0 && percent <= 100 {
			*into = percent / 100
			return nil
		}
		return errors.New("it takes a share from 0% to 100%, such as 1%")
	}
}

// size reads a number of bytes. takes gives the range in words.
func size[N int | int32 | int64](into *N, minimum, maximum N, takes string) parseFunc {
	return func(text string) error {
		n, ok := units.ParseSize(text)
		if !ok || n < uint64(minimum) || n > uint64(maximum) {
			return errors.New("it takes a size " + takes)
		}
		*into = N(n)
		return nil
	}
}

// window takes nothing below HTTP/2's initial window, to which a connection's cannot be lowered.
func window(into *int32) parseFunc {
	return size(into, 65535, 1<<30, "from 65535 bytes to 1GiB, such as 64KiB")
}

// socketBuffer takes nothing so small that Linux would silently raise it.
func socketBuffer(into *int) parseFunc {
	return size(into, 4<<10, 512<<20, "from 4KiB to 512MiB, such as 64KiB")
}

func (c *Config) parseQueue(text string) error {
	c.Work.Queue = new(int)
	return count(c.Work.Queue, 0, maxCount)(text)
}

func (c *Config) parseGCPercent(text string) error {
	if text == "off" {
		c.GCPercent = -1
	} else if err := count(&c.GCPercent, 1, maxCount)(text); err != nil {
		return fmt.Errorf("%w, or off", err)
	}
	return nil
}

func (c *Config) parseKeepalive(text string) error {
	if text == "off" {
		c.Socket.Keepalive = -1
	} else if !parseWhole(&c.Socket.Keepalive, text, time.Second) {
		return errors.New("it takes off, or whole seconds from 1s to 1h")
	}
	return nil
}

func checkMilliseconds(text string) error {
	if !parseWhole(new(time.Duration), text, time.Millisecond) {
		return errors.New("it takes whole milliseconds from 1ms to 1h, such as 10ms")
	}
	return nil
}
