package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"rpclab/internal/catalog"
)

// omit leaves out the targets, or the points of a sweep, that need a missing program or lack the call,
// unless a threshold or a gate would then pass unjudged, or nothing would be left.
func (s *Scenario) omit() error {
	s.markUnlikeCalls()
	lacks := map[*Target]error{}
	for i, t := range s.Targets {
		if !s.sources[i].optional || t.Thresholds != nil || s.Rules.Gates != nil {
			continue
		}
		if lack := cmp.Or(t.unlike, t.Available()); lack != nil {
			lacks[t] = lack
		}
	}
	if len(lacks) > 0 && len(lacks) < len(s.Targets) {
		s.leaveOut(lacks)
	}
	for _, t := range s.Targets {
		if t.unlike != nil {
			return t.unlike
		}
	}
	return nil
}

func (s *Scenario) leaveOut(lacks map[*Target]error) {
	for i := len(s.Targets) - 1; i >= 0; i-- {
		if lacks[s.Targets[i]] != nil {
			s.Targets, s.sources = slices.Delete(s.Targets, i, i+1), slices.Delete(s.sources, i, i+1)
		}
	}
	s.Omitted = map[string]string{}
	left := s.Names()
	for t, lack := range lacks {
		name := t.Name
		if slices.Contains(left, name) {
			name = t.Variant().String()
		}
		s.Omitted[name] = max(s.Omitted[name], lack.Error()) // the same one each time, if its points differ
	}
	for i, a := range s.Sweep {
		s.Sweep[i].Values = slices.DeleteFunc(slices.Clone(a.Values), func(value string) bool {
			return !slices.ContainsFunc(s.Targets, func(t *Target) bool { return t.Point[a.Key] == value })
		})
	}
}

// markUnlikeCalls finds each stack that fell back on another call than the rest make.
func (s *Scenario) markUnlikeCalls() {
	for _, t := range s.Targets {
		if !t.defaultCall {
			continue
		}
		own := t.Settings[catalog.SettingCall]
		chosen, _ := catalog.Find(t.Stack)
		for _, other := range s.Targets {
			if call := other.Settings[catalog.SettingCall]; chosen.LeavesOut("record") && call != "" && call != own {
				t.unlike = fmt.Errorf("%s has no call %q, which %s makes; give all the same with --set call=%s",
					t.Stack, call, other.Name, own)
				break
			}
		}
	}
}
