package threshold

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

var quantity = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)[\s\p{Zs}]*([\pL%/]*)$`)

// hints describe a valid limit, for a metric that has no hint of its own.
var hints = map[metric.Unit]string{
	metric.Milliseconds: "a time with its unit, such as 20ms",
	metric.PerSecond:    "a number a second, such as 5000",
	metric.Percent:      "a percentage, such as 5%",
	metric.Bytes:        "a size with its unit, such as 100MB",
	metric.Money:        "an amount, such as 0.05",
	metric.Count:        "a number",
}

// parseLimit takes text in lower case. A bare number makes a share that can be counted a count.
func (t *Threshold) parseLimit(text string) (err error) {
	if strings.Contains(text, ",") {
		return errors.New("the limit holds a comma; write 1000 or 0.5, and give each threshold on its own")
	}
	refusal := errors.New("the limit must be " + cmp.Or(t.LimitHint, hints[t.Unit]))
	if t.IsCost() {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) && r != '¢' })
	}
	match := quantity.FindStringSubmatch(text)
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
