package scenario

import (
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/result"
)

// readBaselines finds the target that each baseline key names. It looks in the key's own file, as a
// target is renamed where another file has its name too.
func (s *Scenario) readBaselines() error {
	given := map[string]*keys.Setting{}
	for _, src := range s.sources {
		o, err := s.preview(src.layers()...)
		if err != nil {
			return err
		}
		given[src.name] = o.given["baseline"]
		if given[src.name] == nil {
			continue
		}
		if s.Baselines == nil {
			s.Baselines = result.Baselines{}
		}
		var names []string
		wanted := secret.Argument(o.server.baseline) // as a target's name is
		for _, other := range s.sources {
			if other.file == src.file {
				names = append(names, other.own.Name)
				if other.own.Name == wanted {
					s.Baselines[src.name] = other.name
				}
			}
		}
		if s.Baselines[src.name] == "" {
			return given[src.name].Faultf("this file has no target %.60q%s", wanted, spell.Hint(wanted, names))
		}
	}
	for _, src := range s.sources {
		if circle := s.circleFrom(src.name); circle != nil && given[src.name] != nil {
			return given[src.name].Faultf("the baselines go round in a circle (%s); let one of these targets name itself",
				strings.Join(circle, ", "))
		}
	}
	return nil
}

// circleFrom returns the targets through which a target's baselines lead back to it, if they do.
func (s *Scenario) circleFrom(name string) []string {
	for path := []string{name}; ; {
		next := s.Baselines.Of(path[len(path)-1], s.sources[0].name)
		if next == name && len(path) > 1 {
			return path
		}
		if slices.Contains(path, next) {
			return nil
		}
		path = append(path, next)
	}
}
