// Package threshold reads limits on metrics, and judges results against them.
//
// A threshold passes only on evidence. A metric that was not measured fails, a failed call is a
// miss for every limit on time, and a limit that could be read in two ways is refused. Failures
// never buy a pass, nor does a load that was cut short.
package threshold

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"rpclab/internal/metric"
	"rpclab/result"
)

// Threshold is a limit on a metric.
type Threshold struct {
	metric.Ref
	text string
	// The value must lie above the limit, or else below it. The limit is in the metric's unit.
	above, orEqual bool
	limit          float64
}

// Parse reads a threshold: [NAME.]METRIC OP VALUE. Spaces and letter case matter only in NAME.
func Parse(text string) (Threshold, error) {
	t := Threshold{text: text}
	err := t.parse()
	return t, t.fault(err)
}

func (t *Threshold) parse() (err error) {
	op := strings.LastIndexAny(t.text, "<>")
	t.Ref, err = metric.Parse(t.text[:max(op, 0)])
	if op < 0 {
		return errors.New("write a metric, one of < <= > >= and a limit, such as p99<20ms; in a shell, put it in quotes")
	}
	if err != nil {
		return err
	}
	t.above = t.text[op] == '>'
	var limit string
	limit, t.orEqual = strings.CutPrefix(strings.TrimSpace(t.text[op+1:]), "=")
	if err := t.parseLimit(strings.ToLower(strings.TrimSpace(limit))); err != nil {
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
func (t Threshold) Check(s metric.Subject) error { return t.fault(t.Ref.Check(s)) }

// Bottleneck is what a miss shows when more load breaks the threshold. It is empty if load does not break it.
func (t Threshold) Bottleneck() result.Limit {
	if t.above {
		return ""
	}
	return t.Metric.Bottleneck
}

// String returns the threshold as it was given.
func (t Threshold) String() string { return t.text }

// Judge compares the value of one target's trials, taken together, with the limit. It leaves Target for the
// caller to fill. [JudgeAll] also asks whether the trials deserve a pass.
func (t Threshold) Judge(trials []*result.Trial) result.Threshold {
	all := result.Merge(trials)
	r := t.Read(all)
	if t.IsRate() && t.above && r.OK && !t.allows(r.Value) && all.Warned(result.GeneratorSaturated) {
		r = r.Noting("the generator was saturated, so the server may be able to do more")
	}
	return t.verdict(r)
}

func (t Threshold) verdict(r metric.Reading) result.Threshold {
	return result.Threshold{Threshold: t.text, Unit: string(t.Unit), Value: r.Pointer(), Passed: r.OK && t.allows(r.Value), Note: r.Note()}
}

func (t Threshold) allows(value float64) bool {
	// Rounding in a weighted mean or a change of unit must not decide a tie.
	if math.Abs(value-t.limit) <= 1e-12*t.limit {
		return t.orEqual
	}
	return value > t.limit == t.above
}
