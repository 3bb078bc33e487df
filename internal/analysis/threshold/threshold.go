// Package threshold reads limits on figures, and judges results against them.
//
// A threshold passes only on evidence. A figure that was not measured fails, a failed call is a
// miss for every limit on time, and a limit that could be read in two ways is refused. Failures
// never buy a pass, nor does a load that was cut short.
package threshold

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"rpclab/result"
)

// Threshold is a limit on a figure.
type Threshold struct {
	text string
	Figure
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
	var limit string
	t.above = t.text[op] == '>'
	limit, t.orEqual = strings.CutPrefix(strings.TrimSpace(t.text[op+1:]), "=")
	if t.Figure, err = ParseFigure(t.text[:op]); err != nil {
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

func (t Threshold) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q: %w", t.text, err)
}

// Check refuses a threshold that could never be judged on the subject.
func (t Threshold) Check(s Subject) error { return t.fault(t.Figure.Check(s)) }

// Bottleneck says what has given way when more load breaks the threshold. It is empty if load does not break it.
func (t Threshold) Bottleneck() result.Limit {
	if t.above {
		return ""
	}
	return t.metric.bottleneck
}

// String returns the threshold as it was given.
func (t Threshold) String() string { return t.text }

// Judge holds the figure of one target's trials, taken together, against the limit. It leaves Target for the
// caller to fill. [JudgeAll] also asks whether the trials deserve a pass.
func (t Threshold) Judge(trials []*result.Trial) result.Threshold {
	all := result.Merge(trials)
	r := t.read(all)
	verdict := result.Threshold{Threshold: t.text, Unit: t.metric.unit, Value: r.value, Passed: r.value != nil && t.allows(*r.value)}
	if t.metric.unit == perSecond && t.above && r.value != nil && !verdict.Passed && all.Warned(result.GeneratorSaturated) {
		r = r.noting("the generator was saturated, so the server may be able to do more")
	}
	verdict.Note = strings.Join(r.notes, "; ")
	return verdict
}

func (t Threshold) allows(value float64) bool {
	// Rounding in a weighted mean or a change of unit must not decide a tie.
	if math.Abs(value-t.limit) <= 1e-12*t.limit {
		return t.orEqual
	}
	return value > t.limit == t.above
}
