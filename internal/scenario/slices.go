package scenario

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/hostport"
	"rpclab/internal/keys"
	"rpclab/internal/metric"
	"rpclab/result"
)

const (
	// maxUpAtOnce bounds the targets of a sliced round. With more, a target's turns lie as far apart as whole trials do.
	maxUpAtOnce = 8
	// minSlice keeps the turns of a long trial from taking more time and memory than its calls.
	minSlice = time.Millisecond
)

// Slicing is what the user asked of time slices. With its zero value they are used where they are sound, at a measured length.
type Slicing struct {
	Off    bool
	Length time.Duration
}

var sliceKey = &keys.Key{Name: "slice", Arg: "auto|off|D", Commands: notSearching, Traits: keys.Agreed, Default: "auto",
	Help: "load a comparison's targets in turn, in time slices: where that is sound, never, or always and of this length",
	Type: in(sliceChoice, &thePlan.Slicing)}

var sliceChoice = keys.NewParser(keys.Form{Schema: keys.AnyOf(keys.Duration.Schema, keys.Schema{"enum": []any{"auto", "off", false}})},
	func(r keys.Reader, v keys.Value) (Slicing, error) {
		word, _ := keys.Word.Read(r, v)
		switch strings.ToLower(word) {
		case "auto":
			return Slicing{}, nil
		case "off", "false": // which some writers of YAML make of off
			return Slicing{Off: true}, nil
		}
		length, err := keys.Duration.Read(r, v)
		if err != nil {
			return Slicing{}, fmt.Errorf("it takes auto, off, or a length such as 100ms: %w", err)
		}
		if length < minSlice {
			return Slicing{}, fmt.Errorf("%v is below the limit of %v", length, minSlice)
		}
		return Slicing{Length: length}, nil
	})

// LinkedSets returns the sets of targets that comparisons link, each by its places in rising order.
func (s *Scenario) LinkedSets() (sets [][]int) {
	linked := link(s.pairs())
	for i := range s.Targets {
		if set := linked[i]; set != nil && set[0] == i {
			sets = append(sets, set)
		}
	}
	return sets
}

// WantsSlices reports whether the targets are to take turns wherever they can.
func (s *Scenario) WantsSlices() bool {
	return !s.Slicing.Off && (s.Mode == Compare || s.Rules.Gates != nil || s.Sequential || s.Slicing.Length > 0)
}

// Unsliceable says in a clause why those targets cannot take turns, as far as that shows before any is started.
// common is true for the rounds at a common rate.
func (s *Scenario) Unsliceable(linked []int, common bool) string {
	if why := s.cannotTakeTurns(linked); why != "" || s.Slicing.Length > 0 {
		return why
	}
	if len(linked) > maxUpAtOnce {
		return fmt.Sprintf("more than %d targets would be up at once", maxUpAtOnce)
	}
	for _, feed := range s.Feeds {
		if feed.Order == "once" {
			return "measuring what a switch costs would use up the rows of a feed"
		}
	}
	for _, i := range linked {
		t := s.Targets[i]
		if t.Warmup == 0 && !t.UntilSteady {
			return "there is no warm-up, in which to measure what a switch costs"
		}
		// A closed loop has its whole queue from its first moment.
		if !common && !slices.ContainsFunc(t.offers(), result.Load.Paced) {
			continue
		}
		if why := s.needsSustainedRate(t, common); why != "" {
			return why
		}
	}
	return ""
}

func (s *Scenario) cannotTakeTurns(linked []int) string {
	if s.Processes > 1 || s.Kubernetes.Pods > 0 {
		return DividedLoad
	}
	for _, i := range linked {
		t := s.Targets[i]
		if why := t.unsteady(); why != "" {
			return why
		}
		if t.BeforeTrial.Args != nil {
			return "a command must run before each trial"
		}
		for _, g := range t.Groups {
			if g.Shape.Length() != t.Groups[0].Shape.Length() {
				return "the groups of a target have different durations"
			}
		}
	}
	return s.sharedServer(linked)
}

// DividedLoad is why shards take no turns.
const DividedLoad = "the load is divided among processes, which take longer to begin together than a slice lasts"

// sharedServer finds a port or a process that two of the targets have in common.
func (s *Scenario) sharedServer(linked []int) string {
	ports := madeUpPorts()
	owners := map[string]int{}
	for _, i := range linked {
		t, err := s.resolve(i, func() (int, error) {
			port, err := ports()
			return 65535 - port%10000, err // away from those that people choose
		}, newEffects())
		if err != nil {
			continue // it has been read once
		}
		for _, place := range t.places() {
			owner, taken := owners[place]
			switch {
			case !taken:
				owners[place] = i
			case owner == i:
			case t.Start.Args != nil:
				return "the servers have a fixed port; give them ${port}"
			default:
				return "the targets share a server"
			}
		}
	}
	return ""
}

// places names what no other target may use at the same time: its addresses, and the process that is watched.
func (t *Target) places() (places []string) {
	var addresses []string
	for _, g := range t.Groups {
		addresses = append(addresses, g.Addresses...)
	}
	for _, p := range t.processes() {
		addresses = append(addresses, p.Ready.Address, hostport.OfURL(p.Ready.URL), hostport.OfURL(p.Pprof), hostport.OfURL(p.Metrics))
		for _, page := range p.MoreMetrics {
			addresses = append(addresses, hostport.OfURL(page))
		}
	}
	for _, address := range addresses {
		if _, port, err := net.SplitHostPort(address); err == nil && hostport.IsOwnMachine(address) {
			address = ":" + port
		}
		if address != "" {
			places = append(places, strings.ToLower(address))
		}
	}
	if named := t.Watched.String(); named != "" {
		places = append(places, named)
	}
	return places
}

// needsSustainedRate says in a clause what would miss an overload or a pause in the target's trials at a set rate,
// if those were short or had breaks.
func (s *Scenario) needsSustainedRate(t *Target, common bool) string {
	for _, m := range s.asked() {
		if isTail(m) || m.IsRate() && !common {
			return m.String() + " depends on a queue, which a slice would cut short"
		}
	}
	switch {
	case common:
		return ""
	case t.Thresholds != nil:
		return "a threshold is for a rate that is kept up"
	case slices.ContainsFunc(s.axes, func(a axis) bool { return a.Key == "rate" }):
		return "a sweep of the rate looks for where a queue builds"
	}
	return ""
}

func isTail(m metric.Ref) bool { return m.IsLatency() && m.Quantile != metric.P50.Quantile }

// asked returns the metrics that a gate or --figure names.
func (s *Scenario) asked() []metric.Ref {
	asked := slices.Clone(s.Rules.Metrics)
	for _, gate := range s.Rules.Gates {
		asked = append(asked, gate.Ref)
	}
	return asked
}

// JudgesOwnLatency reports whether a gate or the user asks for a latency, and there are no latency rounds to take it from.
func (s *Scenario) JudgesOwnLatency() bool {
	return slices.ContainsFunc(s.asked(), metric.Ref.IsLatency) && len(s.Peers()) == 0
}

// JudgesValues reports whether a value that slices could bend is priced or limited by itself, and not only compared.
func (s *Scenario) JudgesValues() bool {
	return s.Pricing != nil || slices.ContainsFunc(s.Targets, (*Target).limitsValues)
}

// limitsValues reports whether the target has a threshold on anything but failures.
func (t *Target) limitsValues() bool {
	return slices.ContainsFunc(t.Thresholds, func(text string) bool {
		limit, _ := threshold.Parse(text) // it has been read once
		return !limit.BoundsLoss()
	})
}

// checkSlices refuses a length of slices where there can be none.
func (s *Scenario) checkSlices() error {
	given := s.given["slice"]
	if s.pairs() == nil || s.Mode == Capacity {
		if given.IsFlag() && !s.Slicing.Off {
			return noEffect(given, "something to compare; give two targets, or --vary")
		}
		return nil
	}
	if s.Slicing.Length == 0 {
		return nil
	}
	for _, linked := range s.LinkedSets() {
		why := s.cannotTakeTurns(linked)
		for _, i := range linked {
			if length, _ := s.Targets[i].Length(); length < 2*s.Slicing.Length {
				why = cmp.Or(why, fmt.Sprintf("a trial of %v does not hold two of them", length))
			}
		}
		if why != "" && fromStudy(given) { // its slices are for its own load, and must not refuse the user's
			s.Slicing.Length = 0
			return nil
		}
		if why != "" {
			return given.Faultf("the targets cannot take turns in such slices, as %s", why)
		}
	}
	return nil
}
