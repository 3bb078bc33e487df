package threshold

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"rpclab/result"
)

// The units of result.Threshold.
const (
	milliseconds = "ms"
	perSecond    = "/s"
	percent      = "%"
	bytes        = "bytes"
	count        = ""
)

var quantity = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)[\s\p{Zs}]*([\pL%/]*)$`)

// read returns a limit, given in lower case, and the unit that it is now in.
func (m metric) read(text string) (limit float64, unit string, err error) {
	if strings.Contains(text, ",") {
		return 0, "", errors.New("the limit holds a comma; write 1000 or 0.5, and give each threshold on its own")
	}
	refusal := errors.New("the limit must be " + m.wants)
	if m.unit == result.Money {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) && r != '¢' })
	}
	match := quantity.FindStringSubmatch(text)
	if match == nil {
		return 0, "", refusal
	}
	number, suffix := match[1], match[2]
	if limit, err = strconv.ParseFloat(number, 64); err != nil {
		return 0, "", refusal
	}
	switch {
	case m.unit == milliseconds:
		if d, err := time.ParseDuration(number + suffix); err == nil {
			return result.InMilliseconds(d), m.unit, nil
		}
	case m.unit == bytes && strings.HasSuffix(suffix, "b"):
		if n, err := humanize.ParseBytes(number + suffix); err == nil {
			return float64(n), m.unit, nil
		}
	case m.unit == result.Money && suffix == "", m.unit == perSecond && (suffix == "" || suffix == perSecond):
		return limit, m.unit, nil
	case m.unit == percent && suffix == percent && (limit <= 100 || m.scope == perProcess):
		return limit, m.unit, nil
	case m.asCount != nil && suffix == "" && strings.Contains(number, "."):
		return 0, "", fmt.Errorf("%s could be a fraction or a percentage; write %.10g%% or %[1]s%%, or a whole number of calls", number, 100*limit)
	case m.asCount != nil && suffix == "":
		return limit, count, nil
	}
	return 0, "", refusal
}
