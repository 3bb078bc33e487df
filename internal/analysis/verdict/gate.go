package verdict

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rpclab/internal/metric"
)

// Gate is a limit on a change from the baseline.
type Gate struct {
	metric.Ref
	Text  string
	above bool // the ratio must lie above the limit, or else below it
	limit float64
}

var change = regexp.MustCompile(`^=?([+-]?)(\d+\.?\d*|\.\d+)%$`)

// ParseGate reads [NAME.]METRIC OP CHANGE, such as cpu_per_request<+5% or rps>-5%.
func ParseGate(text string) (Gate, error) {
	g := Gate{Text: text}
	if err := g.parse(); err != nil {
		return g, fmt.Errorf("%q: %w", text, err)
	}
	return g, nil
}

func (g *Gate) parse() (err error) {
	op := strings.LastIndexAny(g.Text, "<>")
	g.Ref, err = metric.Parse(g.Text[:max(op, 0)])
	if op < 0 {
		return errors.New("write a metric, < or >, and a change, such as cpu_per_request<+5%; in a shell, put it in quotes")
	}
	if err != nil {
		return err
	}
	if g.Has(metric.CountsLostCalls) {
		return errors.New("errors are mostly 0, which has no ratio; limit them with a threshold such as errors<0.1%")
	}
	example := g.String() + "<+5%"
	if g.MoreIsBetter() {
		example = g.String() + ">-5%"
	}
	match := change.FindStringSubmatch(strings.Join(strings.Fields(strings.ReplaceAll(g.Text[op+1:], "−", "-")), ""))
	if match == nil {
		return fmt.Errorf("a gate takes a change from the baseline, such as %s; a limit on the value itself is a threshold", example)
	}
	percent, _ := strconv.ParseFloat(match[1]+match[2], 64)
	g.above = g.Text[op] == '>'
	g.limit = 1 + percent/100
	switch {
	case g.above != g.MoreIsBetter():
		return fmt.Errorf("it would fail an improvement; say what must hold, such as %s", example)
	case g.above && match[1] == "" && percent != 0:
		return fmt.Errorf("write >-%s%% to allow such a fall, or >+%[1]s%% to demand such a rise", match[2])
	case g.limit <= 0 || g.limit > 1e6:
		return errors.New("the change must be above -100%, and of a size that could be measured")
	}
	return nil
}
