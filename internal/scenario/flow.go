package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/lazy"
	"rpclab/internal/base/list"
	"rpclab/internal/base/spell"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
	"rpclab/result"
)

const (
	// maxRoutes bounds the servers and protocols of one flow, as a user may have a connection to each.
	maxRoutes = 16
	maxRepeat = 1_000_000
	// minProbability bounds the draws in which a user looks for a step to take.
	minProbability = 1e-4

	defaultPollTimeout = 30 * time.Second
)

var flowKeys = topic("Virtual users", keys.CallScope, keys.FileOnly, keys.Shapes, keys.Table{
	{Name: "setup", Scope: keys.GroupScope, Needs: needs(sharedLoad), Traits: keys.Unvaried,
		Help: "calls that each virtual user makes once, in order",
		Type: to(callNames, func(o *options) *[]string { return &o.flow.setup })},
	{Name: "flow", Scope: keys.GroupScope, Needs: needs(sharedLoad), Traits: keys.Unvaried,
		Help:  "calls that it then makes in order, again and again",
		Unset: "after a setup, one of the other calls each time, by weight",
		Type:  to(callNames, func(o *options) *[]string { return &o.flow.steps })},
	{Name: "setup-again", Scope: keys.GroupScope, Needs: needs(aSetup, closedLoop),
		Help: "statuses of a failed step, such as 401, after which its user runs the setup again",
		Type: to(keys.CommaList(keys.Word), func(o *options) *[]string { return &o.flow.again })},
	{Name: "repeat", Traits: keys.CallOnly, Needs: needs(users), Unset: "1",
		Help: "how often a user takes this step in a row, with the calls that follow it",
		Type: in(keys.Integer(1, maxRepeat), &aCall.Repeat)},
	{Name: "probability", Traits: keys.CallOnly, Needs: needs(users), Unset: "100%",
		Help: "the share of passes in which a user takes this step, with the calls that follow it",
		Type: in(probability, &aCall.Probability)},
	{Name: "poll", Traits: keys.CallOnly, Needs: needs(users),
		Help: "send this step again after this long, until its checks hold",
		Type: in(keys.Duration, &aCall.Poll)},
	{Name: "poll-timeout", Traits: keys.CallOnly, Needs: needs(polling), Unset: defaultPollTimeout.String(),
		Help: "how long a step may poll before it fails",
		Type: in(keys.Duration, &aCall.PollTimeout)},
})

func listsCalls(k *keys.Key) bool { return k.Name == "setup" || k.Name == "flow" }

// flowOptions are the keys that finishFlow applies to a group.
type flowOptions struct {
	setup, steps, again []string
	// elsewhere is true for a call with a load of its own, which the flow beside it does not reach.
	elsewhere bool
}

func (f *flowOptions) given() bool { return f.setup != nil || f.steps != nil }

var (
	users      = need("virtual users, whom setup or flow makes", func(o *options) bool { return o.flow.given() })
	sharedLoad = need("calls without a load of their own", func(o *options) bool { return !o.flow.elsewhere })
	aSetup     = need("a setup", func(o *options) bool { return o.flow.setup != nil })
	polling    = need("poll", func(o *options) bool { return o.call.Poll > 0 })
	pausing    = need("a closed loop or a flow, and a rate makes an open loop", func(o *options) bool {
		return !o.group.Open || o.flow.given()
	}, "load", "hold-connections")
)

// callNames may be empty, so that a group can do without the list from further out.
var callNames = keys.NewParser(keys.CommaList(keys.Word).Form, func(r keys.Reader, v keys.Value) ([]string, error) {
	if v.Kind == keys.Null || v.Kind == keys.List && len(v.List) == 0 {
		return nil, nil
	}
	return keys.CommaList(keys.Word).Read(r, v)
})

var probability = keys.ScalarAs(keys.Numeric, func(text string) (float64, error) {
	number, isPercentage := strings.CutSuffix(text, "%")
	p, err := keys.ParseNumber(strings.TrimSpace(number), false, 100)
	if isPercentage {
		p /= 100
	}
	if err != nil || p < minProbability || p > 1 {
		return 0, fmt.Errorf("%q is not a share from 0.01%% to 100%%, such as 30%% or 0.3", text)
	}
	return p, nil
})

var thinkTime = keys.NewParser(keys.Form{Arg: "D[..D]", Schema: keys.AnyScalar}, func(r keys.Reader, v keys.Value) (pace.Pause, error) {
	text, err := keys.Word.Read(r, v)
	if err != nil {
		return pace.Pause{}, err
	}
	from, to, isRange := strings.Cut(text, "..")
	var p pace.Pause
	p.Min, err = keys.DurationOrZero.Read(r, keys.Of(strings.TrimSpace(from)))
	p.Max = p.Min
	if isRange && err == nil {
		p.Max, err = keys.DurationOrZero.Read(r, keys.Of(strings.TrimSpace(to)))
	}
	switch {
	case err != nil:
		return p, fmt.Errorf("%w; a range is written 1s..5s", err)
	case p.Max < p.Min:
		return p, errors.New("a range begins with its shorter end, as in 1s..5s")
	}
	return p, nil
})

// ownsLoad reports whether a call is a group by itself. A pause does not part it from its chain or its flow.
func ownsLoad(m member, all []member) bool {
	if m.Has(func(k *keys.Key) bool { return isLoad(k) && k != thinkKey }) {
		return true
	}
	linked := func(other member) bool { return slices.Contains(other.request.then, m.Name) }
	return m.Has(isLoad) && !m.flow.given() && m.request.then == nil && !slices.ContainsFunc(all, linked)
}

// sortByRoute puts together the calls of a flow that can share a connection. The route of the flow's first step comes first,
// as that is the server under test, where the setup may go to another.
func sortByRoute(members []member) ([]member, error) {
	flow := members[0].flow
	first := slices.IndexFunc(members, func(m member) bool {
		if flow.steps != nil {
			return m.Name == flow.steps[0]
		}
		return !slices.Contains(flow.setup, m.Name)
	})
	routes := []member{members[max(first, 0)]}
	for _, m := range members {
		m.call.Route = slices.IndexFunc(routes, m.sharesConnection)
		if m.call.Route < 0 {
			m.call.Route = len(routes)
			routes = append(routes, m)
		}
		if len(routes) > maxRoutes {
			return nil, m.Fault(fmt.Errorf("a flow reaches more than the limit of %d servers and protocols", maxRoutes))
		}
	}
	return list.Sorted(members, func(a, b member) int { return a.call.Route - b.call.Route }), nil
}

func (m member) sharesConnection(other member) bool {
	if !reflect.DeepEqual(m.group.Connection, other.group.Connection) || !reflect.DeepEqual(m.group.Keys, other.group.Keys) {
		return false
	}
	if !m.flow.given() || !m.group.OpensWithRequest() {
		return true
	}
	a, b := &m.call, &other.call
	return a.Path == b.Path && slices.Equal(a.Header, b.Header) && (a.Data == nil) == (b.Data == nil)
}

// finishFlow follows chain, and takes the place of setWeights and findSaved.
func finishFlow(g *spec.Group, members []member) (err error) {
	o := members[0].options
	g.Flow = &spec.Flow{}
	if g.Flow.Setup, err = placesOf(o.flow.setup, o.given["setup"], members); err != nil {
		return err
	}
	if g.Flow.Steps, err = placesOf(o.flow.steps, o.given["flow"], members); err != nil {
		return err
	}
	for _, i := range g.WithFollowers(g.Flow.Setup) {
		g.Calls[i].InSetup = true
	}
	if err := weighSteps(g, members); err != nil {
		return err
	}
	for i, m := range members {
		g.Calls[i].PollTimeout = cmp.Or(m.call.PollTimeout, defaultPollTimeout)
		if err := checkStep(g, i, m); err != nil {
			return err
		}
	}
	if g.Flow.SetupAgain, err = statusesOf(g, o.flow.again, o.given["setup-again"]); err != nil {
		return err
	}
	if err := findUsersSaved(g, members); err != nil {
		return err
	}
	deferHeaders(g)
	g.Flow.Reopened = reopenedRoutes(g)
	return nil
}

var statusClass = lazy.Regexp(`^[2-5](?i:xx)$`)

// statusesOf spells statuses as the steps' outcomes do, and refuses one that no step could end with.
func statusesOf(g *spec.Group, typed []string, given *keys.Setting) (statuses []string, _ error) {
	steps := list.Filter(g.Routes(), func(route *spec.Group) bool {
		return slices.ContainsFunc(route.Calls, func(c spec.Call) bool { return !c.InSetup })
	})
	for _, text := range typed {
		wanted := []string{text}
		if statusClass().MatchString(text) {
			wanted = nil
			for i := range 100 {
				wanted = append(wanted, fmt.Sprintf("%c%02d", text[0], i))
			}
		}
		found := len(statuses)
		for _, status := range wanted {
			for _, route := range steps {
				if route.Protocol.Status == nil || status == result.StatusCheck {
					statuses = append(statuses, status)
				} else if spelled := route.Protocol.Status(status); spelled != "" {
					statuses = append(statuses, spelled)
				}
			}
		}
		if len(statuses) == found {
			return nil, given.Faultf("no step can end with the status %q; give one such as 401 or 4xx for HTTP, "+
				"UNAUTHENTICATED for gRPC, or %s", text, result.StatusCheck)
		}
	}
	return statuses, nil
}

// placesOf finds the calls that a key names.
func placesOf(names []string, given *keys.Setting, members []member) (places []int, _ error) {
	known := list.Map(members, func(m member) string { return m.Name })
	for _, name := range names {
		place := slices.Index(known, name)
		if place < 0 {
			return nil, given.Faultf("%q is not a call in the same group, without a load of its own%s", name, spell.Hint(name, known))
		}
		places = append(places, place)
	}
	return places, nil
}

// weighSteps gives a weight to the first step of a flow, or else to the calls that a pass picks from.
func weighSteps(g *spec.Group, members []member) error {
	if g.Flow.Steps == nil {
		return setWeights(g, members)
	}
	g.Calls[g.Flow.Steps[0]].Weight = 1
	named := slices.Concat(g.Flow.Setup, g.Flow.Steps)
	for i, m := range members {
		switch weight := m.given["weight"]; {
		case m.call.Weight > 0:
			return weight.Faultf("a flow takes its steps in order; to take one only at times, give it a probability")
		case weight != nil && slices.Contains(named, i):
			return weight.Faultf("it would be sent all the same; to switch it off, also take it out of the flow or the setup")
		}
	}
	return nil
}

func checkStep(g *spec.Group, place int, m member) error {
	call := &g.Calls[place]
	heads := g.Heads()
	inPass := slices.Contains(g.WithFollowers(heads), place)
	isHead := slices.Contains(heads, place) || slices.Contains(g.Flow.Setup, place)
	switch varies := cmp.Or(m.given["repeat"], m.given["probability"]); {
	case call.InSetup && inPass:
		return m.Fault(errors.New("it is in both the setup and the flow, whose metrics are kept apart; give it a name for each"))
	case !call.InSetup && !inPass && m.given["weight"] == nil:
		return m.Fault(errors.New("neither setup nor flow names it, so it would never be sent; add it, or switch it off with weight: 0"))
	case call.Name == g.FlowName():
		return m.Fault(errors.New("its name is that of the whole flow's metrics; give it another"))
	case call.CancelAfter > 0:
		return m.given["cancel-after"].Faultf("a user cannot go on from a call that is given up")
	case g.Holds():
		return m.given["hold-connections"].Faultf("virtual users have connections of their own; give a concurrency")
	case varies != nil && !isHead && (inPass || call.InSetup):
		return varies.Faultf("a call that follows another goes with it; give this to the one that setup or flow names")
	case call.Poll > call.PollTimeout:
		return m.given["poll"].Faultf("it must be within the poll-timeout of %v", call.PollTimeout)
	}
	return nil
}
