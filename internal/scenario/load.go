package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/base/units"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// defaultDuration is how long a load lasts that has neither a duration nor a number of requests.
const defaultDuration = 10 * time.Second

const twoLoops = "a concurrency makes a closed loop and a rate an open one, whose limit is max-in-flight"

var concurrencyKey = &keys.Key{Name: "concurrency", Short: "c", Family: "load", Conflict: twoLoops, Traits: keys.Defines,
	Needs: needs(ownConcurrency), Help: "closed loop: calls in flight, or virtual users (8 for a model's completions)", Default: "50",
	Type: by(keys.Numeric, setConcurrency)}

var thinkKey = &keys.Key{Name: "think", Scope: keys.CallScope, Needs: needs(pausing), Type: in(thinkTime, &aCall.Think),
	Help: "the pause after each call, or a range such as 1s..5s; users begin spread over one pause"}

var loadKeys = topic(topicLoad, keys.GroupScope, notSearching, keys.Shapes, keys.Table{
	concurrencyKey,
	{Name: "rate", Short: "r", Family: "load", Conflict: twoLoops, Traits: keys.Defines, Type: by(keys.Numeric, setRate),
		Help: "open loop: calls a second, in total, or a multiple of the measured capacity such as 2x"},
	{Name: "stages", Family: "load", Undoes: "duration", Traits: keys.Defines, Type: by(stagesForm, setStages),
		Help: "a changing load, such as 10s:rate=100,30s:rate=100..500"},
	{Name: "arrival", Commands: keys.Loading, Needs: needs(openLoop, someCalls), Default: "even",
		Help: "an open loop's arrivals: even or poisson",
		Type: in(keys.OneOf("even", "poisson"), &aGroup.Arrival)},
	{Name: "max-in-flight", Commands: keys.Loading, Needs: needs(openLoop, someCalls), Default: "10000",
		Help: "in an open loop, due calls wait past this many",
		Type: in(keys.Integer(1, maxInFlight), &aGroup.MaxInFlight)},
	{Name: "max-rate", Scope: keys.TargetScope, Commands: keys.Loading, Needs: needs(aSearch), Unset: "no limit",
		Help: "the most calls a second that a search for a capacity may offer",
		Type: in(rate, &aTarget.MaxRate)},
	thinkKey,
	{Name: "duration", Short: "z", Commands: keys.Loading | keys.Advise, Needs: needs(roomInStages),
		Help: "when to stop", Unset: defaultDuration.String() + " (1m for a model's completions), unless a number of requests is given",
		In: uses{
			keys.Capacity: {Help: "the length of one trial of the search", Unset: capacity.DefaultTrial.String()},
			keys.Advise:   {Help: "the length of a trial", Default: "750ms"},
		},
		Type: to(keys.Duration, func(o *options) *time.Duration { return &o.load.duration })},
	{Name: "requests", Short: "n", Needs: needs(someCalls), Traits: keys.Defines, Help: "stop after this many calls",
		Type: in(keys.Integer[int64](1, 1e15), &aGroup.Requests)},
})

// loadOptions are the keys that finishHold and finishLoad apply to a group.
type loadOptions struct {
	duration    time.Duration
	connections int // to hold
}

func isLoad(k *keys.Key) bool { return k.Topic == topicLoad }

var rate = rateUpTo(maxRate)

func rateUpTo(maximum float64) keys.Parser[float64] {
	return keys.ScalarAs(keys.Numeric, func(text string) (float64, error) {
		n, err := keys.ParseNumber(strings.TrimSuffix(text, "/s"), false, maximum)
		if err == nil && n < minRate {
			err = fmt.Errorf("%s is below the limit of %g", text, minRate)
		}
		return n, err
	})
}

func setConcurrency(o *options, v keys.Value) error {
	n, err := keys.Integer(1, maxInFlight).Read(o, v)
	o.group.Shape = pace.Steady(float64(n), 0)
	o.group.StageNames = nil
	o.group.Speed = 0
	o.group.Open = false
	o.group.Relative = false
	return err
}

func setRate(o *options, v keys.Value) error {
	text, err := keys.Word.Read(o, v)
	if err != nil {
		return err
	}
	var n float64
	text, o.group.Relative = cutTimes(text)
	if o.group.Relative {
		n, err = keys.ParseNumber(text, false, maxMultiple)
	} else {
		n, err = rate.Read(o, v)
	}
	o.group.Shape = pace.Steady(n, 0)
	o.group.StageNames = nil
	o.group.Speed = 0
	o.group.Open = true
	return err
}

// cutTimes removes the sign that makes a rate a multiple of the capacity.
func cutTimes(text string) (number string, relative bool) {
	text = strings.TrimSpace(text)
	number = strings.TrimRight(text, "xX×")
	return strings.TrimSpace(number), number != text
}

// finishLoad gives the shape its length.
func (o *options) finishLoad() error {
	if o.group.Open && !o.flow.given() {
		o.call.Think = pace.Pause{}
	}
	switch {
	case o.group.StageNames == nil:
		length := o.load.duration
		if length == 0 && o.group.Requests == 0 {
			length = defaultDuration
		} else if length == 0 {
			length = pace.Forever
		}
		o.group.Shape = pace.Steady(o.group.Shape[0].From, length)
	case o.load.duration > 0 && o.load.duration < o.group.Shape.Length():
		last, into := o.group.Shape.Locate(o.load.duration - 1)
		o.group.Shape = slices.Clone(o.group.Shape[:last+1])
		o.group.StageNames = o.group.StageNames[:last+1]
		cut := &o.group.Shape[last]
		cut.To = cut.From + (cut.To-cut.From)*float64(into+1)/float64(cut.Length)
		cut.Length = into + 1
		if !o.group.Open {
			cut.To = math.Round(cut.To)
		}
		if o.group.Shape.Peak() == 0 {
			return o.given["duration"].Faultf("it ends before the stages have any load")
		}
	}
	return nil
}

// checkCancel refuses to give up a call that something else would have ended.
func (o *options) checkCancel() error {
	switch {
	case o.call.CancelAfter >= o.call.Timeout:
		return o.given["cancel-after"].Faultf("it must be below the timeout of %v", o.call.Timeout)
	case o.call.CancelAfter > 0 && (o.call.Hold > 0 || o.call.MessageRate > 0):
		return o.given["cancel-after"].Faultf("a held or paced stream has a length of its own; shorten that")
	}
	return nil
}

func setWarmup(o *options, v keys.Value) (err error) {
	text, _ := keys.Word.Read(o, v)
	o.target.Warmup = 0
	o.target.UntilSteady = strings.EqualFold(text, "steady")
	if !o.target.UntilSteady {
		o.target.Warmup, err = keys.DurationOrZero.Read(o, v)
	}
	return err
}

const (
	maxHeld = 100_000_000
	// serverSpareFiles is what a stack needs beside its connections, with room for a JVM's own.
	serverSpareFiles = 128
)

var holdKeys = topic(topicLoad, keys.GroupScope, notSearching, keys.Shapes, keys.Table{
	{Name: "hold-connections", Traits: keys.Defines,
		Help: "open this many connections first, and keep them for the duration: idle, or with the rate spread over all",
		Type: to(keys.Integer(1, maxHeld), func(o *options) *int { return &o.load.connections })},
	{Name: "connect-rate", Needs: needs(heldConnections), Help: "how many of those to open in a second", Default: "1000",
		Type: in(rate, &aGroup.ConnectRate)},
})

// finishHold makes the load of held connections an open loop, which has a rate of 0 if they are idle.
// It follows finishConnection, and comes before finishLoad.
func (o *options) finishHold() error {
	if o.load.connections == 0 {
		o.group.ConnectRate = 0
		return nil
	}
	given := o.given["hold-connections"]
	name := o.group.Scheme + "://"
	if o.group.HTTP != "" {
		name += " on HTTP/" + o.group.HTTP
	}
	switch {
	case !o.group.Can(spec.Holding):
		able := units.List(o.protocols.Titles(spec.Holding))
		return given.Faultf("it is for %s, and not for %s; of HTTP's versions, it is for 1.1", able, name)
	case o.mode == Capacity || o.group.Relative:
		return given.Faultf("a search for a capacity has its own connections; use rpclab run or compare, with the rate as a number")
	case o.group.StageNames != nil && !o.group.Open:
		return given.Faultf("calls on held connections come at a rate, and these stages set a concurrency")
	}
	o.group.Connections = o.load.connections
	if float64(o.load.connections)/o.group.ConnectRate > keys.Longest.Seconds() {
		return given.Faultf("at that connect-rate, opening them would take more than the limit of a year")
	}
	o.group.MaxAge = 0
	o.group.MaxCalls = 0
	o.group.ResolveEvery = 0
	if !o.group.Open {
		o.group.Open = true
		o.group.Shape = pace.Steady(0, 0)
		o.group.Requests = 0
		o.call.CancelAfter = 0
	}
	return nil
}

// settleHold follows the target's groups.
func (t *Target) settleHold() error {
	if len(t.Groups) > 1 && slices.ContainsFunc(t.Groups, func(g spec.Group) bool { return g.Holds() }) {
		return errors.New("it holds connections and has several loads, whose memory could not be told apart; " +
			"give its calls weights in one group")
	}
	if t.Groups[0].Idle() {
		t.Warmup, t.UntilSteady = 0, false
	}
	return nil
}

// Ramp returns how long opening its held connections is to take, before the warm-up.
func (t *Target) Ramp() time.Duration {
	if g := &t.Groups[0]; g.Holds() {
		return time.Duration(float64(g.Connections) / g.ConnectRate * float64(time.Second))
	}
	return 0
}
