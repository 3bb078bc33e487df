package metric

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rpclab/internal/base/list"
	"rpclab/internal/base/spell"
	"rpclab/internal/base/units"
)

// Ref is a metric of a target, or of one of its calls, flows or services.
type Ref struct {
	*Metric
	Owner string // the call, flow or service; empty for the whole target
}

// Of returns the metric of a call or a service, or of the whole target for "".
func (m *Metric) Of(owner string) Ref { return Ref{m, owner} }

// Parse reads [NAME.]METRIC. Spaces and letter case matter only in NAME. Even with an error the Ref has a Metric,
// which has only a name, so that a stored result may name one of a later version.
func Parse(text string) (Ref, error) {
	owner, name := cutOwner(text)
	m, err := lookUp(name)
	if strings.ContainsFunc(owner, unicode.IsControl) {
		err = errors.New("the name has a line break or another control character")
	}
	if err != nil {
		m = &Metric{Name: name, Label: name}
	}
	return m.Of(owner), err
}

// cutOwner parts NAME.METRIC at the last dot that is not a percentile's decimal point.
func cutOwner(text string) (owner, name string) {
	dot := strings.LastIndexByte(text, '.')
	if dot >= 0 && strings.Trim(text[dot+1:], "0123456789 \t") == "" {
		dot = strings.LastIndexByte(text[:dot], '.')
	}
	owner = strings.TrimSpace(text[:max(dot, 0)])
	name = strings.Join(strings.Fields(text[dot+1:]), "")
	return owner, strings.ToLower(name)
}

func lookUp(name string) (*Metric, error) {
	if i := slices.IndexFunc(table, func(m *Metric) bool { return m.Name == name && !m.Has(ReportOnly) }); i >= 0 {
		return table[i], nil
	}
	prefix, digits, isPercentile := cutPercentile(name)
	named := list.Filter(table, func(m *Metric) bool { return !m.Has(ReportOnly) })
	for _, m := range slices.Backward(named) {
		if m.family != nil && isPercentile && m.family.prefix == prefix {
			return m.family.percentile(digits)
		}
	}
	known := list.Map(named, func(m *Metric) string { return endsInPercentile.ReplaceAllString(m.Name, "${1}p"+digits) })
	slices.Sort(known)
	return nil, fmt.Errorf("there is no metric %q%s", name, spell.Hint(name, slices.Compact(known)))
}

func (r Ref) String() string {
	if r.Owner == "" {
		return r.Name
	}
	return r.Owner + "." + r.Name
}

// IsHeadline reports whether a conclusion may speak of it unasked, which it never does of one call or service.
func (r Ref) IsHeadline() bool { return r.Headline > 0 && r.Owner == "" }

// Title returns its name in a sentence: a headline's label, and any other as the user asked for it.
func (r Ref) Title() string {
	if r.IsHeadline() {
		return r.Label
	}
	return r.String()
}

// Rank orders the headlines, the most important first, and all others after them.
func (r Ref) Rank() int {
	if r.IsHeadline() {
		return r.Headline
	}
	return len(table) + 1
}

// Subject is what a target will have metrics for.
type Subject struct {
	Calls []string // "" stands for a call with no name
	// Among those, Setup are made by a setup, and Off are never made.
	Setup, Off  []string
	Flows       []string
	Services    []string
	Watched     bool // its server's CPU and memory
	PricedWhole bool // an instance has a price, so a cost needs neither
	Completes   bool // some call is a language model's completion
	// Cancels is true if some calls are given up on purpose, and Awaited names the others.
	Cancels bool
	Awaited []string
	// Holds is true if it holds its connections, and Idle if it makes no call on them.
	Holds, Idle bool
}

// Check refuses a metric that the subject could never have.
func (r Ref) Check(s Subject) error {
	switch {
	case r.Has(OfBenchmark):
		return errors.New("only a Go benchmark has this metric; gate it in rpclab diff of two outputs of go test -bench")
	case r.Has(OfHeld) && !s.Holds:
		return errors.New("this metric is of held connections; give --hold-connections")
	case r.Has(OfTokens) && !s.Completes:
		return errors.New("this metric is of a language model's completions; give a URL of openai+http:// or openai+https://")
	case s.Idle && !r.Has(WithoutCalls):
		return errors.New("held connections are idle without a rate, so there is no call; " +
			"limit held, dropped, setup_p99 or rss_per_connection")
	case s.Cancels && !slices.Contains(s.Awaited, r.Owner) && !r.Has(OfHeld) && (r.IsLatency() || r.IsRate()):
		return errors.New("with cancel-after, calls end when rpclab says, so their rate and latency are not the server's")
	case r.Owner != "":
		return r.checkOwner(s)
	case r.IsCost() && s.PricedWhole:
	case r.IsCost() && s.Completes && !s.Watched:
		return errors.New("the server is not watched; give the price of its machine, as in --price instance=2.50/h")
	case r.isOfProcess() && !s.Watched:
		return errors.New("the server is not watched; give its --pid, --container or --metrics, or let rpclab start it")
	}
	return nil
}

func (r Ref) checkOwner(s Subject) error {
	isCall := slices.Contains(s.Calls, r.Owner)
	isFlow := slices.Contains(s.Flows, r.Owner)
	isService := slices.Contains(s.Services, r.Owner)
	switch {
	case r.Scope == PerCall && slices.Contains(s.Off, r.Owner):
		return fmt.Errorf("%q is switched off, so it has no metrics", r.Owner)
	case r.Scope == PerCall && r.IsRate() && slices.Contains(s.Setup, r.Owner):
		return fmt.Errorf("%q is in a setup, which a user runs once, so it has no rate; limit its latency or its errors", r.Owner)
	case isFlow && r.Has(OfMessages), isFlow && r.Scope != PerCall && !isService:
		return fmt.Errorf("%q is a flow, which has only rps, errors and the latency of its passes", r.Owner)
	case r.Scope == PerCall && (isCall || isFlow), r.Scope == PerProcess && isService:
		return nil
	case r.Scope == PerTarget, r.Scope == PerProcess && isCall:
		return fmt.Errorf("this metric is not kept for each call; put it on the target, without %q", r.Owner+".")
	case r.Scope == PerProcess:
		return unknown("service", r.Owner, s.Services)
	case isService:
		own := list.Filter(table, func(m *Metric) bool { return m.Scope == PerProcess && !m.Has(ReportOnly) })
		names := list.Map(own, func(m *Metric) string { return m.Name })
		return fmt.Errorf("%q is a service, which has only %s", r.Owner, units.List(names))
	}
	if s.Flows != nil {
		return unknown("call or flow", r.Owner, slices.Concat(s.Flows, s.Calls))
	}
	return unknown("call", r.Owner, s.Calls)
}

func unknown(kind, name string, known []string) error {
	known = list.Filter(known, func(name string) bool { return name != "" })
	if len(known) == 0 {
		return fmt.Errorf("there is no %s named %q, nor any other named %[1]s; leave out %[3]q", kind, name, name+".")
	}
	return fmt.Errorf("there is no %s named %q%s", kind, name, spell.Hint(name, known))
}
