package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// defaultDuration is how long a load lasts that has neither a duration nor a number of requests.
const defaultDuration = 10 * time.Second

const twoLoops = "a concurrency makes a closed loop and a rate an open one, whose limit is max-in-flight"

var concurrencyKey = &keys.Key{Name: "concurrency", Short: "c", Family: "load", Conflict: twoLoops, Traits: keys.Defines,
	Needs: needs(ownConcurrency), Help: "closed loop: calls in flight", Default: "50", Type: by(keys.Numeric, setConcurrency)}

var loadKeys = topic(topicLoad, keys.GroupScope, notSearching, keys.Shapes, keys.Table{
	concurrencyKey,
	{Name: "rate", Short: "r", Family: "load", Conflict: twoLoops, Traits: keys.Defines, Type: by(keys.Numeric, setRate),
		Help: "open loop: calls a second, in total, or a multiple of the measured capacity such as 2x"},
	{Name: "stages", Family: "load", Undoes: "duration", Traits: keys.Defines, Type: by(stagesForm, setStages),
		Help: "a changing load, such as 10s:rate=100,30s:rate=100..500"},
	{Name: "arrival", Commands: keys.Loading, Needs: needs(openLoop, someCalls), Default: "even",
		Help: "an open loop's arrivals: even or poisson",
		Type: in(ofGroup, keys.OneOf("even", "poisson"), func(g *spec.Group) *string { return &g.Arrival })},
	{Name: "max-in-flight", Commands: keys.Loading, Needs: needs(openLoop, someCalls), Default: "10000",
		Help: "in an open loop, due calls wait past this many",
		Type: in(ofGroup, keys.Integer(1, maxInFlight), func(g *spec.Group) *int { return &g.MaxInFlight })},
	{Name: "think", Needs: needs(closedLoop),
		Help: "a closed loop's pause after each call, in a chain too; users begin spread over one pause",
		Type: in(ofGroup, keys.DurationOrZero, func(g *spec.Group) *time.Duration { return &g.Think })},
	{Name: "duration", Short: "z", Commands: keys.Loading | keys.Advise, Needs: needs(roomInStages),
		Help: "when to stop", Unset: defaultDuration.String() + ", unless a number of requests is given",
		In: uses{
			keys.Capacity: {Help: "the length of one trial of the search", Unset: capacity.DefaultTrial.String()},
			keys.Advise:   {Help: "the length of a trial", Default: "750ms"},
		},
		Type: to(keys.Duration, func(o *options) *time.Duration { return &o.load.duration })},
	{Name: "requests", Short: "n", Needs: needs(someCalls), Traits: keys.Defines, Help: "stop after this many calls",
		Type: in(ofGroup, keys.Integer[int64](1, 1e15), func(g *spec.Group) *int64 { return &g.Requests })},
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
	if o.group.Open {
		o.group.Think = 0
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
	o.target.Warmup, o.target.UntilSteady = 0, strings.EqualFold(text, "steady")
	if !o.target.UntilSteady {
		o.target.Warmup, err = keys.DurationOrZero.Read(o, v)
	}
	return err
}
