package scenario

import (
	"fmt"
	"reflect"
	"slices"

	"rpclab/internal/keys"
)

// override gives every target's layers the flags, and what a flag varies.
func (s *Scenario) override() error {
	before := slices.Clone(s.sources)
	for i := range s.sources {
		src := &s.sources[i]
		flags := src.flags()
		varied := src.varied
		varied.Settings = slices.DeleteFunc(slices.Clone(varied.Settings), func(s keys.Setting) bool { return !s.IsFlag() })
		for _, flag := range slices.Concat(flags.Settings, varied.Settings) {
			if err := src.checkUnambiguous(flag); err != nil {
				return err
			}
		}

		src.outer = slices.Clone(src.outer)
		for j := range src.outer[:len(src.outer)-1] {
			src.outer[j] = src.outer[j].InnerUnder(flags).InnerUnder(varied)
		}
		src.own = src.own.Under(flags).InnerUnder(varied)
	}
	return s.checkStillDiffer(before)
}

// checkUnambiguous refuses a flag that would replace what makes one of several groups or calls what it is.
// The user may have meant it for one of them or, if it is a load, for all together.
func (src *source) checkUnambiguous(flag keys.Setting) error {
	key := flag.Key
	if !key.Is(keys.Defines) {
		return nil
	}
	var owners []string
	var loads, calls int
	for _, group := range src.groups() {
		shared := 0
		for _, l := range append([]keys.Layer{group}, group.Inner[keys.Calls]...) {
			if l.Has(key.Replaces) {
				owners = append(owners, fmt.Sprintf("%s (%s)", l.Name, l.Where))
			}
		}
		for _, call := range group.Inner[keys.Calls] {
			if call.Has(isLoad) {
				loads++
			} else {
				shared = 1
			}
		}
		if group.Inner[keys.Calls] == nil {
			shared = 1
		}
		loads += shared
		calls += max(len(group.Inner[keys.Calls]), 1)
	}
	switch {
	case owners == nil:
	case key.Scope == keys.GroupScope && loads > 1:
		return flag.Faultf("it could be for each of %s's %d loads or for all together, as %s sets its own; change the file",
			src.name, loads, owners[0])
	case key.Scope == keys.CallScope && calls > 1:
		return flag.Faultf("it could be for one of %s's %d calls or for all, as %s sets its own; change the file",
			src.name, calls, owners[0])
	}
	return nil
}

// checkStillDiffer refuses a flag that replaces all that tells two targets of a file apart, whose names would
// then lie. A load may be made the same for all, as every report shows it.
func (s *Scenario) checkStillDiffer(before []source) error {
	first := map[string]int{} // by what is left of a target
	for i, src := range s.sources {
		flags := src.flags()
		left := fmt.Sprint(src.file, src.point, src.own.Written(flags))
		twin, seen := first[left]
		if !seen || !src.inFile {
			first[left] = i
			continue
		}
		for _, flag := range flags.Settings {
			key := flag.Key
			if !isLoad(key) && !key.Is(keys.Adds) && !reflect.DeepEqual(before[i].own.Colliding(key), before[twin].own.Colliding(key)) {
				return flag.Faultf("it replaces what tells the targets %s and %s apart; leave it out, or change the file",
					s.sources[twin].name, src.name)
			}
		}
	}
	return nil
}
