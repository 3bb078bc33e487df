package scenario

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/spec"
)

// effects finds the keys that mean nothing to any call that they reach. One that suits only some,
// such as a proto over a REST target and a gRPC one, is in order.
type effects struct {
	used map[string]bool // by the entry's label
	idle []idleKey
	relayUses
}

type idleKey struct {
	*Entry
	lacks need
}

// note records which keys matter to one call.
func (e *effects) note(o *options) {
	for i := range Keys {
		entry := o.given[Keys[i].Name]
		if entry == nil || Keys[i].needs == nil {
			continue
		}
		unmet := slices.IndexFunc(Keys[i].needs, func(n need) bool { return !n.met(o) })
		used, seen := e.used[entry.label()]
		e.used[entry.label()] = used || unmet < 0
		if !seen && unmet >= 0 {
			e.idle = append(e.idle, idleKey{entry, Keys[i].needs[unmet]})
		}
	}
}

func (e *effects) check(flags layer) error {
	for _, key := range e.idle {
		byFlag := key.Where != "" && flags.has(func(k *Key) bool {
			return slices.Contains(key.lacks.by, k.Name) || slices.Contains(key.lacks.by, k.family)
		})
		switchedOff := keyOf(key.Key).Arg == "" && isFalse(key.Value.Text)
		if !e.used[key.label()] && !byFlag && !switchedOff {
			return key.faultf("it has no effect here: it needs %s", key.lacks.what)
		}
	}
	return e.checkRelayUses(flags)
}

func isFalse(text string) bool {
	on, err := boolean(nil, Value{Text: text})
	return err == nil && !on
}

// checkContentType refuses one that no call would send. gRPC leaves out any but its own, as it may be meant for other targets.
func (s *Scenario) checkContentType() error {
	var dropped bool
	for _, t := range s.Targets {
		for _, g := range t.Groups {
			if spec.Schemes[g.Scheme].Protocol != spec.GRPC {
				return nil
			}
			for _, call := range g.Calls {
				dropped = dropped || slices.ContainsFunc(call.Header, func(h spec.Header) bool {
					return h.Name == "content-type" && !strings.HasPrefix(h.Value, "application/grpc")
				})
			}
		}
	}
	if dropped {
		return errors.New("the header Content-Type has no effect here: that of gRPC begins with application/grpc, and codec sets its end")
	}
	return nil
}

// CheckFeeds refuses a feed that no template names, as every call would then send the same. It follows
// the reading of the feeds and the templates, whose faults say more.
func (s *Scenario) CheckFeeds() error {
	flags := s.top[len(s.top)-1]
	var actions []string
	for _, t := range s.Targets {
		for _, g := range t.Groups {
			for _, call := range g.Calls {
				actions = append(actions, templateActions(&call, g.ReflectHeader)...)
			}
		}
	}
	slices.Sort(actions)
	text := strings.Join(slices.Compact(actions), "\n")
	named := map[string]bool{}
	for _, match := range feedName.FindAllStringSubmatch(text, -1) {
		named[payload.Fold(match[1]+match[2])] = true
	}
	given := s.given["feeds"]
	replaced := flags.has(func(k *Key) bool { return k.Topic == TopicRequest && k.Name != "feeds" })
	if given == nil || wholeData.MatchString(text) || given.Where != "" && replaced {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Feeds)) {
		if !named[payload.Fold(name)] {
			return &spec.Error{given.faultf("%.60q has no effect here: it needs a template that takes its rows, such as {{.%.60[1]s.id}} in a path, a header or the data", name)}
		}
	}
	return nil
}

var (
	// wholeData matches an action that takes all feeds at once.
	wholeData = regexp.MustCompile(`[{( ][.$][ )}|]`)
	// feedName matches what can name one: a field, or a string for index.
	feedName = regexp.MustCompile(`\.([\pL\pN_]+)|"([^"]*)"`)
)

// templateActions returns the template actions of a call, and of those other headers.
func templateActions(c *spec.Call, others []spec.Header) []string {
	if c.Templates == "off" {
		return nil
	}
	actions := action.FindAllString(c.Path, -1)
	for _, h := range slices.Concat(c.Header, others) {
		actions = append(actions, action.FindAllString(h.Value, -1)...)
	}
	for _, found := range action.FindAll(c.Data, -1) {
		actions = append(actions, string(found))
	}
	return actions
}
