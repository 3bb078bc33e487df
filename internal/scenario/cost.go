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
	"rpclab/internal/base/lazy"
	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/internal/observe/scrape"
	"rpclab/result"
)

// costOptions are what the keys of cost set.
type costOptions struct {
	tariff              cost.Tariff
	atRate, utilization float64
}

// maxPlannedRate is for a whole fleet, and so above any that one generator offers.
const maxPlannedRate = 1e9

var costKeys = topic(topicCost, keys.TopScope, keys.Loading|keys.Advise|keys.Diff|keys.Report, keys.Incidental, keys.Table{
	{Name: "price", Arg: "NAME=PRICE", Traits: keys.Merges | keys.Public, Type: by(assignments.Form, setPrice),
		Help: "cpu=0.04/h, memory=0.005/GB/h, egress=0.01/GB (these, as examples), a whole machine's as instance=2.50/h, " +
			"or a counter's, such as cache_misses_total=0.40/M"},
	{Name: "at-rate", Help: "the requests a second to price", Unset: "the rate that was measured",
		In:   uses{keys.Advise: {Unset: "the peak rate"}},
		Type: to(rateUpTo(maxPlannedRate), func(o *options) *float64 { return &o.plan.atRate })},
	{Name: "utilization", Help: "how busy the cores are planned to be", Unset: percent(cost.DefaultUtilization),
		Type: to(percentage(1, 100), func(o *options) *float64 { return &o.plan.utilization })},
})

func setPrice(o *options, v keys.Value) error {
	given, err := prices(o, v)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, p := range given {
		name := cost.Canonical(p.Name)
		if seen[name] {
			return keys.At(p.Where, fmt.Errorf("%.80s is given twice", name))
		}
		seen[name] = true
		if cost.IsItem(name) {
			err = scrape.CheckSeries(cost.ItemNamed(name).Selector)
		}
		if err == nil {
			o.plan.tariff, err = o.plan.tariff.With(name, p.Value)
		}
		if err != nil {
			return keys.At(p.Where, err)
		}
	}
	return nil
}

// prices reads maps, and texts of NAME=PRICE parted by commas. A name's labels may hold both signs.
func prices(r keys.Reader, v keys.Value) (list []keys.Pair, _ error) {
	for _, item := range v.Items() {
		if item.Kind == keys.Map {
			more, err := assignments.Read(r, item)
			list = append(list, more...)
			if err != nil {
				return nil, err
			}
			continue
		}
		text, err := keys.Word.Read(r, item)
		if err != nil {
			return nil, keys.At(item.Where, err)
		}
		for _, part := range onePrice().FindAllString(text, -1) {
			if strings.TrimSpace(part) == "" {
				continue
			}
			sign := strings.LastIndexByte(part, '=')
			if sign <= strings.LastIndexByte(part, '}') {
				err := fmt.Errorf("%.60q is not NAME=PRICE; a comma parts two prices, so write 0.04 or 1000 without one", part)
				return nil, keys.At(item.Where, err)
			}
			list = append(list, keys.Pair{Name: part[:sign], Value: strings.TrimSpace(part[sign+1:]), Where: item.Where})
		}
	}
	if len(list) > keys.MaxItems {
		return nil, keys.ErrTooMany
	}
	return list, nil
}

// onePrice matches up to a comma that is outside a counter's labels.
var onePrice = lazy.Regexp(`(?:\{(?:"(?:\\.|[^"\\])*"|[^"}])*\}|[^,])+`)

// readPricing follows the rest of the plan.
func (s *Scenario) readPricing(o *options) {
	isGiven := func(k *keys.Key) bool { return k.Topic == topicCost && o.given[k.Name] != nil }
	if slices.ContainsFunc(s.table, isGiven) || slices.ContainsFunc(s.Rules.Gates, verdict.Gate.IsCost) {
		p := o.plan.tariff.Pricing()
		p.AtRate, p.Utilization = o.plan.atRate, o.plan.utilization
		s.Pricing = &p
	}
	for _, flag := range s.flags.Only(thresholdKey.RulesOut).Settings {
		for _, item := range flag.Value.Items() { // a plan may have no target to hold them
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
			return s.given["price"].Faultf("%.80s: %w", name, err)
		}
	}
	return nil
}
