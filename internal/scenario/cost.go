package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/spell"
	"rpclab/internal/observe/scrape"
	"rpclab/result"
)

// costOptions are what the keys of TopicCost set.
type costOptions struct {
	tariff              cost.Tariff
	atRate, utilization float64
}

func costKeys() []Key {
	return topic(TopicCost, TopScope, []Key{
		{Name: "price", Arg: "NAME=PRICE", Repeats: true, merges: true, set: setPrice,
			Help: "cpu=0.04/h, memory=0.005/GB/h, egress=0.01/GB (these, as examples), or a counter's, such as cache_misses_total=0.40/M"},
		{Name: "at-rate", Arg: "N", Help: "the requests a second to price (the rate that was measured)",
			set: to(plannedRate, func(o *options) *float64 { return &o.atRate })},
		{Name: "utilization", Arg: "PERCENT", Help: "how busy the cores are planned to be (60%)",
			set: to(utilization, func(o *options) *float64 { return &o.utilization })},
	})
}

// plannedRate is for a whole fleet, and so may be above any that one generator offers.
var plannedRate = scalar(func(text string) (float64, error) {
	n, err := parseNumber(strings.TrimSuffix(text, "/s"), false, 1e9)
	if err == nil && n < minRate {
		err = fmt.Errorf("%s is below the limit of %g", text, minRate)
	}
	return n, err
})

var utilization = scalar(func(text string) (float64, error) {
	number, marked := strings.CutSuffix(text, "%")
	n, err := parseNumber(strings.TrimSpace(number), false, 100)
	if err != nil || !marked || n < 1 {
		return 0, fmt.Errorf("%q is not a percentage from 1%% to 100%%, with its sign, such as 60%%", text)
	}
	return n / 100, nil
})

// selector reads the name of a Prometheus series.
func selector(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	if err == nil {
		err = scrape.CheckSeries(text)
	}
	return text, err
}

func setPrice(o *options, v Value) error {
	given, err := prices(o.reader, v)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, p := range given {
		name := cost.Canonical(p.name)
		if seen[name] {
			return blamed{fmt.Errorf("%.80s is given twice", name), p.where}
		}
		seen[name] = true
		if cost.IsItem(name) {
			err = scrape.CheckSeries(cost.ItemNamed(name).Selector)
		}
		if err == nil {
			o.tariff, err = o.tariff.With(name, p.value)
		}
		if err != nil {
			return blamed{err, p.where}
		}
	}
	return nil
}

// prices reads maps, and texts of NAME=PRICE parted by commas. A name's labels may hold both signs.
func prices(r *reader, v Value) (list []pair, _ error) {
	for _, item := range v.items() {
		if item.Kind == Map {
			more, err := pairs("=", anySetting)(r, item)
			list = append(list, more...)
			if err != nil {
				return nil, err
			}
			continue
		}
		text, err := word(r, item)
		if err != nil {
			return nil, item.blame(err)
		}
		for _, part := range splitOutsideLabels(text) {
			sign := strings.LastIndexByte(part, '=')
			if sign <= strings.LastIndexByte(part, '}') {
				return nil, item.blame(fmt.Errorf("%.60q is not NAME=PRICE; a comma parts two prices, so write 0.04 or 1000 without one", part))
			}
			list = append(list, pair{part[:sign], strings.TrimSpace(part[sign+1:]), item.Where})
		}
	}
	if len(list) > maxItems {
		return nil, errTooMany
	}
	return list, nil
}

func splitOutsideLabels(text string) (parts []string) {
	var start int
	var inLabels, quoted bool
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '}':
			inLabels = c == '{'
		case c == ',' && !inLabels:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, text[start:]), func(part string) bool { return strings.TrimSpace(part) == "" })
}

// readPricing follows the rest of the plan.
func (s *Scenario) readPricing(o *options) {
	if o.given["price"] != nil || o.given["at-rate"] != nil || o.given["utilization"] != nil ||
		slices.ContainsFunc(s.Rules.Gates, verdict.Gate.IsCost) {
		p := o.tariff.Pricing()
		p.AtRate, p.Utilization = o.atRate, o.utilization
		s.Pricing = &p
	}
	if i := slices.IndexFunc(s.top[len(s.top)-1].entries, func(e Entry) bool { return e.Key == "threshold" }); i >= 0 {
		for _, item := range s.top[len(s.top)-1].entries[i].Value.items() { // a plan may have no target to hold them
			s.priceFor(item.Text)
		}
	}
	given := s.Pricing
	s.Rules.Price = func(r *result.Result) error {
		if given != nil {
			return cost.Price(r, *given)
		}
		if r.Pricing != nil {
			cost.Apply(r, cost.Examples())
		}
		return nil
	}
}

// priceFor switches pricing on if any of the thresholds names a cost.
func (s *Scenario) priceFor(thresholds ...string) {
	for _, text := range thresholds {
		if limit, err := threshold.Parse(text); err == nil && limit.IsCost() && s.Pricing == nil {
			s.Pricing = new(cost.Examples())
		}
	}
}

func (s *Scenario) items() (names []string) {
	if s.Pricing == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Pricing.Items)), func(name string) bool { return s.Pricing.Items[name] == 0 })
}

// pages returns, by name, the target's processes that may have the item's counter.
func (t *Target) pages(item cost.Item) map[string]*Process {
	all := map[string]*Process{TheServer: &t.Process}
	for i := range t.Services {
		all[t.Services[i].Name] = &t.Services[i].Process
	}
	maps.DeleteFunc(all, func(name string, p *Process) bool {
		return !p.IsStack && p.Metrics == "" || item.Process != "" && item.Process != name
	})
	return all
}

// recordItems has the target's priced counters recorded.
func (s *Scenario) recordItems(t *Target) {
	t.Services = slices.Clone(t.Services)
	for _, name := range s.items() {
		item := cost.ItemNamed(name)
		pages := t.pages(item)
		for _, p := range pages {
			if len(pages) > 1 {
				p.Sought = append(slices.Clip(p.Sought), item.Selector)
			} else if !slices.Contains(p.Series, item.Selector) {
				p.Series = append(slices.Clip(p.Series), item.Selector)
			}
		}
	}
	for i := range t.Replicas {
		t.Replicas[i].Series, t.Replicas[i].Sought = t.Series, t.Sought
	}
}

// checkItems refuses, before any load, a price on a counter that could never be read.
func (s *Scenario) checkItems() error {
	known := []string{TheServer}
	for _, t := range s.Targets {
		for _, service := range t.Services {
			known = append(known, service.Name)
		}
	}
	for _, name := range s.items() {
		var err error
		switch item := cost.ItemNamed(name); {
		case s.Unwatched:
			err = errors.New("--probes=false reads no counter")
		case item.Process != "" && !slices.Contains(known, item.Process):
			err = fmt.Errorf("there is no service %q%s", item.Process, spell.Hint(item.Process, known))
		case !slices.ContainsFunc(s.Targets, func(t *Target) bool { return len(t.pages(item)) > 0 }):
			err = errors.New("a counter is read from a Prometheus page; give its address with --metrics, or as a service's metrics")
		}
		if err != nil {
			return s.given["price"].faultf("%.80s: %w", name, err)
		}
	}
	return nil
}
