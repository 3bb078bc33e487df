package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rpclab/internal/engine/pace"
)

// defaultDuration is how long a load lasts that has neither a duration nor a number of requests.
const defaultDuration = 10 * time.Second

func setConcurrency(o *options, v Value) error {
	n, err := integer(1, maxInFlight)(o.reader, v)
	o.Shape = pace.Steady(float64(n), 0)
	o.StageNames = nil
	o.Open = false
	o.Relative = false
	return err
}

func setRate(o *options, v Value) error {
	text, err := word(o.reader, v)
	if err != nil {
		return err
	}
	var n float64
	text, o.Relative = cutTimes(text)
	if o.Relative {
		n, err = parseNumber(text, false, maxMultiple)
	} else {
		n, err = rate(o.reader, v)
	}
	o.Shape = pace.Steady(n, 0)
	o.StageNames = nil
	o.Open = true
	return err
}

// cutTimes removes the sign that makes a rate a multiple of the capacity.
func cutTimes(text string) (number string, relative bool) {
	text = strings.TrimSpace(text)
	number = strings.TrimRight(text, "xX×")
	return strings.TrimSpace(number), number != text
}

// setStages drops a duration from further out, as the stages give their own.
func setStages(o *options, v Value) error {
	stages, err := readStages(o.reader, v)
	if err != nil {
		return err
	}
	o.Shape = nil
	o.StageNames = nil
	o.duration = 0
	o.Relative = slices.ContainsFunc(stages, func(s stage) bool { return s.relative })
	for _, s := range stages {
		if s.relative != o.Relative && s.From+s.To > 0 {
			return errors.New("some rates are multiples of the capacity and some are not; write all in one way")
		}
		o.Open = stages[0].open
		if s.open != o.Open {
			return errors.New("some set a rate and some a concurrency; give each kind a group of its own")
		}
		o.Shape = append(o.Shape, s.Stage)
		o.StageNames = append(o.StageNames, s.name)
		if o.Shape.Length() > longest {
			return errors.New("they last more than the limit of a year")
		}
	}
	if o.Shape.Peak() == 0 {
		return errors.New("none has any load")
	}
	return nil
}

type stage struct {
	pace.Stage
	name     string
	open     bool
	relative bool
}

var errTooManyStages = fmt.Errorf("there are more than the limit of %d", maxStages)

func readStages(r *reader, v Value) (stages []stage, _ error) {
	for _, item := range v.items() {
		var more []stage
		var err error
		if item.Kind == Map {
			more, err = readStageMap(r, item)
		} else {
			more, err = commaList(scalar(parseStage))(r, item)
		}
		stages = append(stages, more...)
		if err == nil && len(stages) > maxStages {
			err = errTooManyStages
		}
		if err != nil {
			return nil, item.blame(err)
		}
	}
	return stages, nil
}

// parseStage reads "10s:rate=100" or "30s:concurrency=10..50".
func parseStage(text string) (s stage, err error) {
	length, rest, _ := strings.Cut(text, ":")
	kind, level, _ := strings.Cut(rest, "=")
	kind = canonical(kind)
	if kind != "rate" && kind != "concurrency" {
		return s, fmt.Errorf("%q is not a stage such as 10s:rate=100 or 30s:concurrency=10..50", text)
	}
	if s.Length, err = parseDuration(length, false); err != nil {
		return s, err
	}
	return s, s.setLevel(kind == "rate", level)
}

func (s *stage) setLevel(open bool, text string) (err error) {
	maximum := float64(maxInFlight)
	s.open = open
	if open {
		maximum = maxRate
	}
	from, to, ramps := strings.Cut(strings.TrimSuffix(strings.TrimSpace(text), "/s"), "..")
	if !ramps {
		to = from
	} else if strings.HasPrefix(to, ".") {
		return fmt.Errorf("%q is not a ramp such as 10..50, with two dots", text)
	}
	if open {
		// In a ramp, the sign after the last number stands for both.
		bare, both := cutTimes(from)
		to, s.relative = cutTimes(to)
		if s.relative {
			from, maximum = bare, maxMultiple
		} else if both {
			return fmt.Errorf("%q is not a ramp such as 0.5x..2x", text)
		}
	}
	if s.From, err = parseNumber(strings.TrimSpace(from), true, maximum); err != nil {
		return err
	}
	s.To, err = parseNumber(strings.TrimSpace(to), true, maximum)
	if err == nil && !open && (s.From != math.Trunc(s.From) || s.To != math.Trunc(s.To)) {
		err = fmt.Errorf("%s is not a whole number of calls", text)
	}
	return err
}

func readStageMap(r *reader, v Value) ([]stage, error) {
	var s stage
	var inner []stage
	repeat, levels := 1, 0
	level := func(open bool) func(Value) error {
		return func(v Value) error {
			text, err := r.setting(v)
			levels++
			if err != nil {
				return err
			}
			return s.setLevel(open, text)
		}
	}
	err := fields{
		"name": into(r, &s.name, word), "duration": into(r, &s.Length, duration), "rate": level(true), "concurrency": level(false),
		"repeat": into(r, &repeat, integer(1, maxStages)), "stages": into(r, &inner, readStages),
	}.read(v)
	if err != nil {
		return nil, err
	}
	if inner == nil && levels == 1 && s.Length > 0 {
		inner = []stage{s}
	} else if inner == nil || levels > 0 || s.Length > 0 || s.name != "" {
		return nil, errors.New("a stage takes a duration, a rate or a concurrency, and perhaps a name; or else repeat and stages")
	}
	if len(inner)*repeat > maxStages {
		return nil, errTooManyStages
	}
	return slices.Repeat(inner, repeat), nil
}

// finishLoad gives the shape its length.
func (o *options) finishLoad() error {
	if o.Open {
		o.Think = 0
	}
	switch {
	case o.StageNames == nil:
		length := o.duration
		if length == 0 && o.Requests == 0 {
			length = defaultDuration
		} else if length == 0 {
			length = pace.Forever
		}
		o.Shape = pace.Steady(o.Shape[0].From, length)
	case o.duration > 0 && o.duration < o.Shape.Length():
		last, into := o.Shape.Locate(o.duration - 1)
		o.Shape = slices.Clone(o.Shape[:last+1])
		o.StageNames = o.StageNames[:last+1]
		cut := &o.Shape[last]
		cut.To = cut.From + (cut.To-cut.From)*float64(into+1)/float64(cut.Length)
		cut.Length = into + 1
		if !o.Open {
			cut.To = math.Round(cut.To)
		}
		if o.Shape.Peak() == 0 {
			return o.given["duration"].faultf("it ends before the stages have any load")
		}
	}
	return nil
}

// checkCancel refuses to give up a call that something else would have ended.
func (o *options) checkCancel() error {
	switch {
	case o.CancelAfter >= o.Timeout:
		return o.given["cancel-after"].faultf("it must be below the timeout of %v", o.Timeout)
	case o.CancelAfter > 0 && (o.Hold > 0 || o.MessageRate > 0):
		return o.given["cancel-after"].faultf("a held or paced stream has a length of its own; shorten that")
	}
	return nil
}

func setWarmup(o *options, v Value) (err error) {
	text, _ := word(o.reader, v)
	o.Warmup, o.UntilSteady = 0, strings.EqualFold(text, "steady")
	if !o.UntilSteady {
		o.Warmup, err = durationOrZero(o.reader, v)
	}
	return err
}
