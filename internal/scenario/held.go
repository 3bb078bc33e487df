package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/internal/engine/pace"
	"rpclab/internal/observe/host"
	"rpclab/internal/spec"
)

const (
	maxHeld            = 100_000_000
	defaultConnectRate = 1000
	// serverSpareFiles is what a stack needs beside its connections, with room for a JVM's own.
	serverSpareFiles = 128
)

var heldKeys = topic(TopicLoad, GroupScope, []Key{
	{Name: "hold-connections", Arg: "N", defines: true,
		Help: "open this many connections first, and keep them for the duration: idle, or with the rate spread over all",
		set:  to(integer(1, maxHeld), func(o *options) *int { return &o.held })},
	{Name: "connect-rate", Arg: "N", needs: needs(heldConnections), Help: "how many of those to open in a second (1000)",
		set: to(rate, func(o *options) *float64 { return &o.ConnectRate })},
})

var sourceKeys = topic(TopicConnection, GroupScope, []Key{
	{Name: "source-address", Arg: "IP", Repeats: true, needs: needs(overTCP),
		Help: "connect from these addresses in turn, each with ports of its own (the system's choice; for loopback on Linux, as many as it takes)",
		set:  to(commaList(sourceAddress), func(o *options) *[]netip.Addr { return &o.Sources })},
})

var sourceAddress = scalar(func(text string) (netip.Addr, error) {
	ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	ip = ip.Unmap()
	if err != nil || ip.IsUnspecified() || ip.IsMulticast() {
		return ip, fmt.Errorf("%q is not one IP address without a port, such as 10.0.0.5", text)
	}
	return ip, nil
})

// finishHold makes the load of held connections an open loop, which has a rate of 0 if they are idle.
// It follows finishConnection, and comes before finishLoad.
func (o *options) finishHold() error {
	if o.held == 0 {
		o.ConnectRate = 0
		return nil
	}
	given, name := o.given["hold-connections"], o.Scheme+"://"
	if o.HTTP != "" {
		name += " on HTTP/" + o.HTTP
	}
	switch plain := o.Scheme == "http" || o.Scheme == "https"; {
	case plain && cmp.Or(o.HTTP, "1.1") != "1.1", !plain && !slices.Contains([]string{"grpc", "grpcs", "ws", "wss"}, o.Scheme):
		return given.faultf("it is for gRPC, HTTP/1.1 and WebSocket, with or without TLS, and not for %s", name)
	case o.mode == Capacity || o.Relative:
		return given.faultf("a search for a capacity has its own connections; use rpclab run or compare, with the rate as a number")
	case o.StageNames != nil && !o.Open:
		return given.faultf("calls on held connections come at a rate, and these stages set a concurrency")
	}
	o.Connections, o.ConnectRate = o.held, cmp.Or(o.ConnectRate, defaultConnectRate)
	if float64(o.held)/o.ConnectRate > longest.Seconds() {
		return given.faultf("at that connect-rate, opening them would take more than the limit of a year")
	}
	o.MaxAge = 0
	o.MaxCalls = 0
	o.ResolveEvery = 0
	if !o.Open {
		o.Open = true
		o.Shape = pace.Steady(0, 0)
		o.Requests = 0
		o.CancelAfter = 0
	}
	return nil
}

// settleHold follows the target's groups.
func (t *Target) settleHold() error {
	if len(t.Groups) > 1 && slices.ContainsFunc(t.Groups, func(g spec.Group) bool { return g.Holds() }) {
		return errors.New("it holds connections and has several loads, whose memory could not be told apart; give its calls weights in one group")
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
