// Package threshold reads limits on metrics, and judges results against them.
//
// A threshold passes only on evidence. A metric that was not measured fails, a failed call is a
// miss for every limit on time, and a limit that could be read in two ways is refused. Failures
// never buy a pass, nor does a load that was cut short.
package threshold

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/units"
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
	var limit string
	t.Ref, t.above, limit, err = Cut(t.text, "write a metric, one of < <= > >= and a limit, such as p99<20ms")
	if err != nil {
		return err
	}
	limit, t.orEqual = strings.CutPrefix(limit, "=")
	if err := t.parseLimit(strings.ToLower(strings.TrimSpace(limit))); err != nil {
		return err
	}
	if t.limit == 0 && !t.above && !t.orEqual {
		return errors.New("nothing is below 0; write <= to allow none")
	}
	return nil
}

// Cut parts a threshold or a gate at its < or >. If it has neither, the error gives the usage.
func Cut(text, usage string) (m metric.Ref, above bool, rest string, err error) {
	op := strings.LastIndexAny(text, "<>")
	m, err = metric.Parse(text[:max(op, 0)])
	if op < 0 {
		return m, false, "", errors.New(usage + "; in a shell, put it in quotes")
	}
	return m, text[op] == '>', strings.TrimSpace(text[op+1:]), err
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
	if t.IsRate() && t.above && r.OK && !t.Meets(r.Value) && all.Warned(result.GeneratorSaturated) {
		r = r.Noting("the generator was saturated, so the server may be able to do more")
	}
	verdict := t.verdict(r)
	verdict.Unit = t.UnitIn(all)
	return verdict
}

func (t Threshold) verdict(r metric.Reading) result.Threshold {
	verdict := result.Threshold{Threshold: t.text, Unit: string(t.Unit), Note: strings.Join(r.Notes, "; ")}
	if r.OK {
		verdict.Value = &r.Value
		verdict.Passed = t.Meets(r.Value)
	}
	return verdict
}

// Above reports whether a value must lie above the limit to meet it.
func (t Threshold) Above() bool { return t.above }

// Meets compares a value, in the metric's unit, with the limit.
func (t Threshold) Meets(value float64) bool {
	// Rounding in a weighted mean or a change of unit must not decide a tie.
	if math.Abs(value-t.limit) <= 1e-12*t.limit {
		return t.orEqual
	}
	return value > t.limit == t.above
}

var quantity = lazy.Regexp(`^(\d+\.?\d*|\.\d+)[\s\p{Zs}]*([\pL%/]*)$`)

// forms describe a valid limit in each unit, with an example.
var forms = map[metric.Unit][2]string{
	metric.Milliseconds: {"a time with its unit", "20ms"},
	metric.PerSecond:    {"a number a second", "5000"},
	metric.Percent:      {"a share", "0.1%"},
	metric.Bytes:        {"a size with its unit", "100MB"},
	metric.Money:        {"an amount", "0.05"},
	metric.Count:        {"a number", "3"},
}

// parseLimit takes text in lower case. A bare number makes a share that can be counted a count.
func (t *Threshold) parseLimit(text string) (err error) {
	if strings.Contains(text, ",") {
		return errors.New("the limit holds a comma; write 1000 or 0.5, and give each threshold on its own")
	}
	form := forms[t.Unit]
	if t.Unit == metric.Percent && t.Counted() != nil {
		form[0] = "a whole number or a share"
	}
	refusal := fmt.Errorf("the limit must be %s, such as %s", form[0], cmp.Or(t.Example, form[1]))
	if t.IsCost() {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) && r != '¢' })
	}
	match := quantity().FindStringSubmatch(text)
	if match == nil {
		return refusal
	}
	number, suffix := match[1], match[2]
	if t.limit, err = strconv.ParseFloat(number, 64); err != nil {
		return refusal
	}
	valid := false
	switch {
	case suffix == "" && t.Counted() != nil:
		if strings.Contains(number, ".") {
			return fmt.Errorf("%s could be a fraction or a percentage; write %.10g%% or %[1]s%%, or a whole number of calls",
				number, 100*t.limit)
		}
		t.Metric = t.Counted()
		valid = true
	case t.Unit == metric.Milliseconds:
		d, err := time.ParseDuration(number + suffix)
		t.limit = result.InMilliseconds(d)
		valid = err == nil
	case t.Unit == metric.Bytes:
		n, ok := units.ParseSize(number + suffix)
		t.limit = float64(n)
		valid = ok && strings.HasSuffix(suffix, "b")
	case t.Unit == metric.Percent:
		valid = suffix == "%" && (t.limit <= 100 || t.Has(metric.OfCPU))
	default:
		valid = suffix == "" || t.IsRate() && suffix == "/s"
	}
	if !valid {
		return refusal
	}
	return nil
}
