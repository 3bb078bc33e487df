// Package threshold reads limits on figures, and judges results against them.
//
// A threshold passes only on evidence. A figure that was not measured fails, a failed call is a
// miss for every limit on time, and a limit that could be read in two ways is refused.
package threshold

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"rpclab/internal/result"
	"rpclab/internal/spell"
)

// Threshold is a limit on a figure.
type Threshold struct {
	text   string
	name   string // of a call or a service; empty for the whole target
	metric metric
	// The figure must lie above the limit, or else below it. The limit is in the metric's unit.
	above, orEqual bool
	limit          float64
}

// Parse reads a threshold: [NAME.]METRIC OP VALUE. Spaces and letter case matter only in NAME.
func Parse(text string) (Threshold, error) {
	t := Threshold{text: text}
	return t, t.fault(t.parse())
}

func (t *Threshold) parse() (err error) {
	op := strings.LastIndexAny(t.text, "<>")
	if op < 0 {
		return errors.New("write a metric, one of < <= > >= and a limit, such as p99<20ms; in a shell, put it in quotes")
	}
	var key, limit string
	t.name, key = cutName(t.text[:op])
	t.above = t.text[op] == '>'
	limit, t.orEqual = strings.CutPrefix(strings.TrimSpace(t.text[op+1:]), "=")
	if t.metric, err = metricNamed(key); err != nil {
		return err
	}
	if t.limit, t.metric.unit, err = t.metric.read(strings.ToLower(strings.TrimSpace(limit))); err != nil {
		return err
	}
	if t.limit == 0 && !t.above && !t.orEqual {
		return errors.New("nothing is below 0; write <= to allow none")
	}
	return nil
}

// cutName parts NAME.METRIC at the last dot that is not a percentile's decimal point.
func cutName(text string) (name, key string) {
	dot := strings.LastIndexByte(text, '.')
	if dot >= 0 && strings.Trim(text[dot+1:], "0123456789 \t") == "" {
		dot = strings.LastIndexByte(text[:dot], '.')
	}
	return strings.TrimSpace(text[:max(dot, 0)]), strings.ToLower(strings.Join(strings.Fields(text[dot+1:]), ""))
}

func (t Threshold) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", t.text, err)
}

// Subject is what a target will have figures for.
type Subject struct {
	Calls    []string // "" stands for a call with no name
	Services []string
	Watched  bool // its server's CPU and memory
}

// Check refuses a threshold that could never be judged on the subject.
func (t Threshold) Check(s Subject) error { return t.fault(t.check(s)) }

func (t Threshold) check(s Subject) error {
	switch scope := t.metric.scope; {
	case t.name == "" && scope == perProcess && !s.Watched:
		return errors.New("the server is not watched; give its process id with --pid, or let rpclab start it")
	case t.name == "", scope == perCall && slices.Contains(s.Calls, t.name), scope == perProcess && slices.Contains(s.Services, t.name):
		return nil
	case scope == perTarget, scope == perProcess && slices.Contains(s.Calls, t.name):
		return fmt.Errorf("this figure is not kept for each call; put it on the target, without %q", t.name+".")
	case scope == perProcess:
		return unknown("service", t.name, s.Services)
	case slices.Contains(s.Services, t.name):
		return fmt.Errorf("%q is a service, which has only cpu, cpu_per_request and rss", t.name)
	}
	return unknown("call", t.name, s.Calls)
}

func unknown(kind, name string, known []string) error {
	known = slices.DeleteFunc(slices.Clone(known), func(name string) bool { return name == "" })
	if len(known) == 0 {
		return fmt.Errorf("there is no %s named %q, nor any other named %[1]s; leave out %[3]q", kind, name, name+".")
	}
	return fmt.Errorf("there is no %s named %q%s", kind, name, spell.Hint(name, known))
}

// Judge judges one target's trials together. It leaves Target for the caller to fill.
func (t Threshold) Judge(trials []*result.Trial) result.Threshold {
	all := result.Merge(trials)
	r := t.read(all)
	verdict := result.Threshold{Threshold: t.text, Unit: t.metric.unit, Value: r.value, Passed: r.value != nil && t.allows(*r.value)}
	if t.metric.unit == perSecond && t.above && r.value != nil && !verdict.Passed && all.Warned(result.GeneratorSaturated) {
		r = r.noting("the generator was saturated, so the server may be able to do more")
	}
	if all.Interrupted {
		r = r.noting("a trial was interrupted")
	}
	verdict.Note = strings.Join(r.notes, "; ")
	return verdict
}

func (t Threshold) read(all *result.Trial) reading {
	if t.name != "" && t.metric.scope == perCall {
		all.Figures, all.Calls = all.Calls[t.name], nil
	}
	if all.Requests.Due() == 0 {
		return missing("no call fell due")
	}
	if t.metric.scope == perProcess {
		all.Server = all.Process(t.name)
	}
	if t.metric.unit == count {
		return t.metric.asCount(all)
	}
	return t.metric.measure(all)
}

func (t Threshold) allows(value float64) bool {
	// Rounding in a weighted mean or a change of unit must not decide a tie.
	if math.Abs(value-t.limit) <= 1e-12*t.limit {
		return t.orEqual
	}
	return value > t.limit == t.above
}
