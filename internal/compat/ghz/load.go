package ghz

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A scenario's limits.
const (
	maxSteps    = 999 // and a last stage, which holds the level
	maxInFlight = 1_000_000
)

// schedule is a level that changes in steps: the rate, or the concurrency.
type schedule struct {
	flag, kind                string // flag begins its flags' names
	start, step, end          int
	stepDuration, maxDuration time.Duration
}

// limits returns how many calls the load has, or 0, and the longest that it may last. Whatever its
// help says, ghz 0.121 takes --max-duration as the duration, and then ignores the total.
func (c *Config) limits() (total int, length time.Duration) {
	length = cmp.Or(c.maxDuration, c.duration)
	if length > 0 {
		return 0, length
	}
	return c.total, longest
}

func (t *translation) addLoad() error {
	if err := t.checkEnd(); err != nil {
		return err
	}
	for _, s := range []*schedule{&t.load, &t.workers} {
		if err := t.checkSchedule(s); err != nil {
			return err
		}
	}
	total, length := t.limits()
	if total > 0 {
		t.add("total", "requests", total)
	}
	if length < longest && t.load.kind == "const" && t.workers.kind == "const" { // else the stages last that long
		t.add("duration", "duration", length)
	}
	open := t.rps > 0 || t.load.kind != "const"
	inFlight := t.concurrency
	switch {
	case t.workers.kind != "const" && (open || t.async):
		return errors.New("--concurrency-schedule is not supported with a rate or --async: change either the rate or the concurrency")
	case t.workers.kind != "const":
		t.unused("with --concurrency-schedule", "concurrency")
		return t.addStages(&t.workers, "concurrency")
	case t.async && !open && total == 0:
		return errors.New("--async for a duration is not supported without a rate, as nothing would bound it: give --rps")
	case t.async:
		t.unused("with --async", "concurrency")
		inFlight = maxInFlight
		if !open { // every call at once
			inFlight = min(total, maxInFlight)
		}
	case t.connections > t.concurrency:
		return fmt.Errorf("--connections %d is more than --concurrency %d", t.connections, t.concurrency)
	}
	if !open {
		t.add("concurrency", "concurrency", inFlight)
		return nil
	}
	t.add("concurrency", "max-in-flight", inFlight)
	if t.load.kind == "const" {
		t.add("rps", "rate", t.rps)
		return nil
	}
	t.unused("with --load-schedule", "rps")
	return t.addStages(&t.load, "rate")
}

func (c *Config) checkEnd() error {
	switch {
	case c.maxDuration > 0:
		c.unused("with --max-duration: as in ghz 0.121, the load lasts that long", "total", "duration")
	case c.duration > 0:
		c.unused("with --duration", "total")
	default:
		c.unused("without --duration", "duration-stop")
	}
	c.durationStop = strings.ToLower(c.durationStop)
	switch total, _ := c.limits(); {
	case total == 0 && c.duration+c.maxDuration == 0:
		return errors.New("--total is 0, and nothing else ends the load: give a total or --duration")
	case total > 0 && c.skipFirst >= total:
		return fmt.Errorf("--skipFirst %d leaves none of the %d calls", c.skipFirst, total)
	case !slices.Contains([]string{"close", "wait", "ignore"}, c.durationStop):
		return fmt.Errorf("--duration-stop: %.60q is not one of close, wait, ignore", c.durationStop)
	}
	return nil
}

func (c *Config) checkSchedule(s *schedule) error {
	s.kind = strings.ToLower(s.kind)
	switch s.kind {
	case "const":
		for _, part := range []string{"-start", "-step", "-end", "-step-duration", "-max-duration"} {
			if name := s.flag + part; c.option(name).String() != "0" {
				c.unused("without --"+s.flag+"-schedule", name)
			}
		}
		return nil
	case "line":
		if s.stepDuration != time.Second {
			c.unused("on a line, which steps each second", s.flag+"-step-duration")
		}
		s.stepDuration = time.Second
	case "step":
	default:
		return fmt.Errorf("--%s-schedule: %.60q is not one of const, step, line", s.flag, s.kind)
	}
	switch {
	case s.step == 0:
		return fmt.Errorf("--%s-schedule %s needs --%[1]s-step", s.flag, s.kind)
	case s.stepDuration == 0:
		return fmt.Errorf("--%s-schedule step needs --%[1]s-step-duration", s.flag)
	case s.end > 0 && s.step > 0 && s.end < s.start, s.step < 0 && s.end > s.start:
		return fmt.Errorf("--%s-step %d leads from %d away from --%[1]s-end %[4]d", s.flag, s.step, s.start, s.end)
	}
	return nil
}

// level returns the level after that many steps. It never passes the end. A rise without an end has none.
func (s *schedule) level(steps int64) float64 {
	level := float64(s.start) + float64(s.step)*float64(steps)
	if s.step < 0 {
		return max(level, float64(s.end))
	}
	if s.end > 0 {
		return min(level, float64(s.end))
	}
	return level
}

// addStages writes a schedule as a stage for each step, and one that holds the last level.
func (t *translation) addStages(s *schedule, unit string) error {
	total, length := t.limits()
	span := min(length, cmp.Or(s.maxDuration, length)) // for which the level changes
	steps := math.Inf(1)
	switch {
	case s.end > 0 || s.step < 0:
		steps = math.Ceil(float64(s.end-s.start) / float64(s.step))
	case unit == "rate" && total > 0: // by then the total has fallen due, even from a start of 0
		steps = math.Ceil(math.Sqrt(2*float64(total)/(float64(s.step)*s.stepDuration.Seconds()))) + 1
	case span == longest:
		return fmt.Errorf("--%s-schedule rises without end: give --%[1]s-end or --%[1]s-max-duration", s.flag)
	}
	if steps*float64(s.stepDuration) < float64(span) {
		span = time.Duration(steps) * s.stepDuration
	}

	var stages []map[string]any
	add := func(length time.Duration, level any) {
		stages = append(stages, map[string]any{"duration": length, unit: level})
	}
	last := s.level(int64(span / s.stepDuration))
	if span/maxSteps < s.stepDuration {
		for at := time.Duration(0); at < span; at += s.stepDuration {
			add(min(s.stepDuration, span-at), s.level(int64(at/s.stepDuration)))
		}
	} else {
		t.notef("--%s-schedule has too many steps for a stage each, so it runs as an even ramp", s.flag)
		add(span, fmt.Sprintf("%d..%.0f", s.start, last))
	}
	// At the maximum duration ghz jumps to the end, if there is one. At a level of 0 the load is over.
	last = cmp.Or(float64(s.end), last)
	if span < length && last > 0 {
		add(length-span, last)
	}
	if stages == nil {
		return fmt.Errorf("--%s-schedule has no load: give --%[1]s-start", s.flag)
	}
	t.add(s.flag+"-schedule", "stages", stages)
	return nil
}
