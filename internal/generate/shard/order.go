// Package shard divides a generator's load among processes. Each shard is a local generator behind a pipe.
//
// The coordinator's side is a generate.Generator that passes each call on to every shard, and adds up their answers.
package shard

import (
	"time"

	"rpclab/internal/generate"
	"rpclab/internal/spec"
	"rpclab/result"
)

// method names one of generate.Generator's.
type method string

const (
	connect  method = "connect"
	hold     method = "hold"
	standing method = "standing"
	offer    method = "offer"
	record   method = "record"
	closeUp  method = "close"
)

// order is a call of a method, on one of the generators that a shard has open. Its times are by the shard's clock.
type order struct {
	Generator int
	Method    method
	Plan      *plan            `json:",omitempty"` // to connect
	From      time.Time        `json:",omitzero"`  // to hold
	Window    *generate.Window `json:",omitempty"` // to offer
	// Watched asks for updates while it is carried out.
	Watched bool
}

// plan is what a shard cannot read from its own scenario.
type plan struct {
	generate.Plan
	// Loads are by group. A search or a comparison picks them as it goes.
	Loads []spec.Load
	// Routes are by group too, where the load goes to a proxy.
	Routes []route
	// Remote is true on another machine than the coordinator's.
	Remote bool
}

// route is a group's way to a proxy, and its way past that.
type route struct {
	Connection spec.Connection
	Direct     *spec.Connection
}

// answer is what came of an order, even of one that failed.
type answer struct {
	Standing    int64
	Summary     *generate.Summary     `json:",omitempty"`
	Measurement *generate.Measurement `json:",omitempty"`
	// Misconfigured marks a failure of that kind.
	Misconfigured bool
	// Tokens are those that it has read from files, which a server's log may repeat. A remote shard
	// leaves them out, as its output may be logged.
	Tokens []string `json:",omitempty"`
}

// update is a shard's progress, with its latencies so far, as percentiles do not add up.
type update struct {
	generate.Progress
	Latency *result.Histogram `json:",omitempty"`
	// Partial, if set, stands in place of the rest.
	Partial *generate.Measurement `json:",omitempty"`
}
