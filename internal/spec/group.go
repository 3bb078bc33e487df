// Package spec is what a protocol and a generator need to know: a call, a connection and a load.
package spec

import (
	"slices"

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
	Calls   []Call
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
	load := result.Load{Model: result.ClosedLoop, Stages: len(g.StageNames), ThinkS: g.Think.Seconds()}
	if g.Open {
		load.Model = result.OpenLoop
		load.Rate = g.Shape.Peak()
		load.Arrival = g.Arrival
		load.MaxInFlight = g.MaxInFlight
	} else {
		load.Concurrency = int(g.Shape.Peak())
	}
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
	var arrivals, calls float64
	for _, c := range g.Calls {
		arrivals = arrivals + c.Weight
		calls = calls + c.Weight*float64(1+len(c.Then))
	}
	return calls / arrivals
}

// Decodes reports whether rpclab shows a call's responses as JSON of its own, and not as the bytes that came.
func (g *Group) Decodes() bool {
	decodes := g.Protocol.Decodes
	return decodes != nil && decodes(&g.Calls[0])
}
