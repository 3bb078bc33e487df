package scenario

import (
	"errors"
	"fmt"
	"slices"

	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
)

// Building is what a target's build needs besides its command.
type Building struct {
	// Source names the shipped source in whose copy the lab runs the target's own commands, if there is one.
	Source string
	// BuiltWith are the CPU profiles that the command names.
	BuiltWith []ProfileUse
}

// ProfileUse is a ${profile.TARGET}. It stays in the command until the lab has taken the profile.
type ProfileUse struct {
	Variable string
	// Of is that target's place in Targets, at the first point of any sweep.
	Of int

	name, where string
}

func setBuild(o *options, v keys.Value) (err error) {
	o.target.BuiltWith = nil
	o.profiles = &o.target.BuiltWith
	defer func() { o.profiles = nil }()
	o.target.Build, err = command.Read(o, v)
	return err
}

// profile reads a ${profile.NAME}.
func (r *reader) profile(name, where string) (string, error) {
	variable := "${profile." + name + "}"
	if r.profiles == nil {
		return "", errors.New(variable + " can stand only in a target's build")
	}
	*r.profiles = append(*r.profiles, ProfileUse{Variable: variable, name: name, where: where})
	return variable, nil
}

// missingForSource names a program without which the target's shipped source cannot be built or served.
func (s *Server) missingForSource() error {
	if s.Source == "" {
		return nil
	}
	return catalog.LadderAvailable(slices.ContainsFunc(s.Services, func(service Service) bool {
		return service.Start.Args != nil && service.Start.Args[0] == "redis-server"
	}))
}

// linkProfiles finds the target of each profile that a build names. As that must be an earlier one, no circle can form.
func (s *Scenario) linkProfiles() error {
	for i, t := range s.Targets {
		for n, use := range t.BuiltWith {
			of, err := s.profiled(use.name, i)
			if err != nil {
				return (&keys.Entry{Key: "build", Where: use.where}).Faultf("%s: %w", use.Variable, err)
			}
			t.BuiltWith[n].Of = of
		}
	}
	return nil
}

// profiled returns the place of the named target, if its profile can be taken for the build of the one at user.
// It looks in that one's own file, as a target is renamed where another file has its name too.
func (s *Scenario) profiled(name string, user int) (int, error) {
	place := func(name string) int {
		return slices.IndexFunc(s.sources, func(src source) bool { return src.file == s.sources[user].file && src.own.Name == name })
	}
	of, own := place(name), place(s.sources[user].own.Name)
	if why := s.Omitted[name]; of < 0 && why != "" {
		return 0, fmt.Errorf("%s cannot run here: %s", name, why)
	} else if of < 0 {
		var names []string
		for _, src := range s.sources {
			if src.file == s.sources[user].file && !slices.Contains(names, src.own.Name) {
				names = append(names, src.own.Name)
			}
		}
		return 0, fmt.Errorf("this file has no target %q%s", name, spell.Hint(name, names))
	}
	switch t, built := s.Targets[of], s.Targets[own]; {
	case of == own:
		return 0, fmt.Errorf("%s cannot be built with its own profile; put a target that is built without one before it", name)
	case of > own:
		return 0, fmt.Errorf("%s comes after %s, and a build can name only an earlier target", name, built.Name)
	case t.Pprof == "":
		return 0, fmt.Errorf("%s has no pprof to take a profile from; give it that key, with its server's /debug/pprof", name)
	case t.Groups[0].Relative:
		return 0, fmt.Errorf("the rate of %s is a multiple of a capacity, which is found only after the builds; give it a plain rate",
			name)
	case t.Start.Args != nil && slices.Equal(t.Start.Args, built.Start.Args) && slices.Equal(t.Env, built.Env):
		return 0, fmt.Errorf("%s and %s have the same start, so both would run the later build; give each a program of its own",
			name, built.Name)
	}
	return of, nil
}
