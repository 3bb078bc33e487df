// Package explain says why a trial's metrics are what they are, from its probes.
//
// It names a cause only with evidence that is large enough to account for the effect. What the
// evidence does not cover is left unexplained. docs/probes.md gives the rules.
package explain

import (
	"maps"
	"slices"

	"rpclab/result"
)

// Trial returns nil if there is nothing to say.
func Trial(t *result.Trial) *result.Explanation {
	e := &result.Explanation{Parts: parts(t)}
	all := watched(t)
	e.Spikes, e.SpikeCount = spikes(t, all)
	for _, p := range all {
		grows := p.growth(t)
		if p.name == result.TheServer {
			e.Memory = p.memory(t, grows)
		}
		for _, f := range []*result.Finding{p.hotFunction(), p.lock(), p.allocation(t), p.leak(grows), p.throttling()} {
			if f != nil {
				f.Process = p.name
				e.Findings = append(e.Findings, *f)
			}
		}
	}
	if e.Parts == nil && e.Spikes == nil && e.Memory == nil && e.Findings == nil {
		return nil
	}
	return e
}

// process is all that is known of the server or of a service. What was not watched is empty.
type process struct {
	name     string
	used     result.Process
	runtime  result.Runtime
	profiles result.Profiles
}

// watched lists the server first.
func watched(t *result.Trial) (all []*process) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(t.Services)), maps.Keys(t.Insights))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == result.TheServer })
	for _, name := range append([]string{result.TheServer}, names...) {
		p := &process{name: name, used: t.Services[name]}
		if name == result.TheServer && t.Server != nil {
			p.used = *t.Server
		}
		if in := t.Insights[name]; in != nil {
			p.runtime = result.OrZero(in.Runtime)
			p.profiles = result.OrZero(in.Profiles)
		}
		all = append(all, p)
	}
	return all
}

func (p *process) String() string {
	if p.name == result.TheServer {
		return "the server"
	}
	return "service " + p.name
}

func placed(function, place string) string {
	if place == "" {
		return function
	}
	return function + " (" + place + ")"
}
