// Package spec is what a protocol and a generator need to know: a call, a connection and a load.
package spec

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/result"
)

// Group is calls that share a load and a pool of connections. Most targets have one, without a name.
type Group struct {
	Name string
	Load
	Connection
	// Keys has the values of the protocols' own keys for a group.
	Keys    keys.Values
	Bundled Bundled `json:"-"`
	Schemas Schemas `json:"-"`
	// Calls are in the order of their routes.
	Calls []Call
	// Flow is nil without virtual users. OtherRoutes have the connection, keys and schema of its calls that go elsewhere.
	Flow        *Flow   `json:",omitempty"`
	OtherRoutes []Group `json:",omitempty"`
	// Log is nil unless the requests come from LogFile. Calls are then its routes.
	Log     *Log   `json:",omitempty"`
	LogFile string `json:",omitempty"`
}

// Bundled is a stack's own schema, which serves unless the user gives one.
type Bundled struct {
	Proto protoreflect.FileDescriptor
	// Thrift is the compiler's JSON dump.
	Thrift []byte
}

// Divided returns the group with a share's part of its load and its connections.
func (g *Group) Divided(s pace.Share) *Group {
	if s.Count <= 1 {
		return g
	}
	level := func(whole float64) float64 {
		if g.Open {
			return whole / float64(s.Count)
		}
		return float64(pace.Part(int(whole), s))
	}
	own := *g
	own.Shape, own.ConnectRate = nil, g.ConnectRate/float64(s.Count)
	for _, stage := range g.Shape {
		own.Shape = append(own.Shape, pace.Stage{Length: stage.Length, From: level(stage.From), To: level(stage.To)})
	}
	own.Requests = pace.Part(g.Requests, s)
	own.MaxInFlight = pace.Part(g.MaxInFlight, s)
	own.Connections = pace.Part(g.Connections, s)
	return &own
}

// Offer returns the part of a group's stored load that says how calls fall due.
func (g *Group) Offer() result.Load {
	load := result.Load{Model: result.ClosedLoop, Stages: len(g.StageNames), ThinkS: g.MeanThink().Seconds()}
	if g.Open {
		load.Model = result.OpenLoop
		load.Rate = g.Shape.Peak()
		load.Arrival = g.Arrival
		load.MaxInFlight = g.MaxInFlight
	} else {
		load.Concurrency = int(g.Shape.Peak())
	}
	if g.Speed > 0 {
		load.Arrival = "logged"
	}
	g.describeUsers(&load)
	load.ConnectRate = g.ConnectRate
	if g.Idle() {
		load.Arrival, load.MaxInFlight = "", 0
	}
	if g.Relative {
		load.Rate, load.Multiple = 0, load.Rate
	}
	if first := g.Calls[0].MessageRate; !slices.ContainsFunc(g.Calls, func(c Call) bool { return c.MessageRate != first }) {
		load.MessageRate = first
	}
	if first := g.Calls[0].MaxUnanswered; !slices.ContainsFunc(g.Calls, func(c Call) bool { return c.MaxUnanswered != first }) {
		load.MaxUnanswered = first
	}
	for _, call := range g.Calls {
		load.CancelAfterS = max(load.CancelAfterS, call.CancelAfter.Seconds())
	}
	return load
}

// CallsPerArrival is above 1 where calls follow others. A rate counts arrivals, and throughput all calls.
func (g *Group) CallsPerArrival() float64 {
	if g.Flow != nil && g.Flow.Steps != nil {
		return g.callsPerPass()
	}
	var arrivals, calls float64
	for _, c := range g.Calls {
		arrivals += c.Weight
		calls += c.Weight * c.callsPerTurn()
	}
	return calls / arrivals
}

// Decodes reports whether rpclab shows a call's responses as JSON of its own, and not as the bytes that came.
func (g *Group) Decodes() bool {
	decodes := g.Protocol.Decodes
	return decodes != nil && decodes(&g.Calls[0])
}

// Load says when calls fall due.
type Load struct {
	// Shape is in calls a second if Open is set, and else in calls in flight.
	Shape      pace.Shape
	StageNames []string // nil unless stages were given
	Open       bool
	// Relative is true if the rates are multiples of a capacity that is yet to be measured.
	Relative bool
	Requests int64
	// Speed, unless 0, has a log's requests fall due at their own times, that many times as fast. Shape is then their mean rate.
	Speed float64 `json:",omitempty"`

	Arrival     string
	MaxInFlight int
	// Pause, if set, takes the place of every call's Think, as in a search.
	Pause *time.Duration
	// Turnover has a new user take the place of each who ends a pass in a closed loop, so that it does an open loop's work.
	Turnover bool `json:",omitempty"`
	// ConnectRate is how many connections to open in a second, if they are to be held.
	ConnectRate float64
}

// Holds reports whether the connections are opened at a set pace before the load, and never replaced.
func (l *Load) Holds() bool { return l.ConnectRate > 0 }

// Idle reports whether they are held without any call.
func (l *Load) Idle() bool { return l.Holds() && l.Shape.Peak() == 0 }

// Length returns how long the load will take, or false if that depends on the server.
func (l *Load) Length() (time.Duration, bool) {
	length := l.Shape.Length()
	if l.Requests > 0 && l.Open && !l.Relative && len(l.Shape) == 1 && l.Shape[0].From == l.Shape[0].To {
		if seconds := float64(l.Requests) / l.Shape[0].From; seconds < length.Seconds() {
			return time.Duration(seconds * float64(time.Second)), true
		}
	}
	return length, length != pace.Forever
}

// Error is a fault in the user's flags or files.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }
