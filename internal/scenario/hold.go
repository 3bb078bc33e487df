package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/observe/host"
	"rpclab/internal/spec"
)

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
		Type: in(ofGroup, rate, func(g *spec.Group) *float64 { return &g.ConnectRate })},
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

// Available adds to the server's own needs that a stack can have a file for each connection that is to be held.
func (t *Target) Available() error {
	if err := t.Server.Available(); err != nil || t.Stack == "" || t.Via != "" || !t.Groups[0].Holds() {
		return err
	}
	held, limit := t.Groups[0].Connections, host.MaxFiles()
	if limit == 0 || filesOfEach(held, catalog.Processes(t.Settings)) <= limit {
		return nil
	}
	remedy := "raise it (see rpclab doctor), or hold fewer"
	if chosen, _ := catalog.Find(t.Stack); !chosen.OtherRuntime() {
		remedy = "raise it (see rpclab doctor), or give the stack more with --set processes=N"
	}
	return fmt.Errorf("%s would take a process of %s past the kernel's limit of %s files; %s",
		units.Counted(held, "connection"), t.Stack, units.Count(int64(limit)), remedy)
}

// filesOfEach allows for four standard deviations, as the kernel deals connections out among processes by a hash.
func filesOfEach(connections, processes int) int {
	mean := float64(connections) / float64(processes)
	return int(mean+4*math.Sqrt(mean*(1-1/float64(processes)))) + serverSpareFiles
}
