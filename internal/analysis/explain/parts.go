package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"rpclab/internal/base/maybe"
	"rpclab/result"
)

// Unexplained names the last part of the latency.
const Unexplained = "unexplained"

// knownParts are the names that stacks send, in the order of a call.
var knownParts = [][2]string{{"decode", "decoding"}, {"handler", "handler"}, {"encode", "encoding"}}

// parts divides the mean, as only means add up. A stream's length is no latency.
func parts(t *result.Trial) (all []result.LatencyPart) {
	h := &t.Unary().Histograms
	calls := float64(h.Latency.Count())
	if calls == 0 || t.Load.CancelAfterS > 0 {
		return nil
	}
	// Each is in ms for each call.
	left := 1000 * h.Latency.Mean().Seconds()
	service := 1000 * h.Service.Mean().Seconds() * float64(h.Service.Count()) / calls
	take := func(name string, ms float64, source string) {
		ms = math.Round(1e6*max(min(ms, left), 0)) / 1e6 // to the nanosecond
		all = append(all, result.LatencyPart{Name: name, MS: ms, Source: source})
		left -= ms
	}
	network, before := maybe.OrZero(t.Network), max(left-service, 0)
	connecting := min(1000*network.ConnectWaitS/float64(t.Requests.Due()), before)
	take("waiting in the generator", before-connecting, "from the due time to the send")
	if connecting > 0 {
		take("connecting", connecting, "waits for a new connection")
	}
	served := serverParts(t.Timing, calls, service)
	if network.MinRTTMS != nil {
		take("network", min(*network.MinRTTMS, service-sum(served)), "the least round trip that TCP saw")
	}
	for _, part := range served {
		take(part.Name, part.MS, part.Source)
	}
	if in := t.Insights[result.TheServer]; in != nil && in.Runtime != nil && in.Runtime.GCPauseS != nil && t.ElapsedS > 0 {
		// A pause inside one of the parts above is already in it.
		take("GC pause", left**in.Runtime.GCPauseS/t.ElapsedS, "estimated from the share of time that the server was paused")
	}
	take(Unexplained, left, "")
	return all
}

func sum(parts []result.LatencyPart) (ms float64) {
	for _, part := range parts {
		ms += part.MS
	}
	return ms
}

// serverParts returns parts that fit in the service time. Server-Timing does not say which of its names hold others.
func serverParts(timing *result.Timing, calls, service float64) (all []result.LatencyPart) {
	if timing == nil {
		return nil
	}
	const source = "Server-Timing"
	sums := maps.Clone(timing.PartsS)
	add := func(key, name string) {
		if seconds, sent := sums[key]; sent {
			all = append(all, result.LatencyPart{Name: name, MS: 1000 * seconds / calls, Source: source})
			delete(sums, key)
		}
	}
	total, hasTotal := 1000*sums["total"]/calls, sums["total"] > 0
	delete(sums, "total")
	for _, known := range knownParts {
		add(known[0], known[1])
	}
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		add(key, "server: "+key)
	}
	room := service
	if hasTotal {
		room = min(total, service)
	}
	if len(all) > 1 && sum(all) > 1.01*room {
		largest := slices.MaxFunc(all, func(a, b result.LatencyPart) int { return cmp.Compare(a.MS, b.MS) })
		largest.Source += "; its other parts overlap this one, and are left out"
		all = []result.LatencyPart{largest}
	}
	if rest := room - sum(all); hasTotal && rest > 0 {
		all = append(all, result.LatencyPart{Name: "server: the rest of its total", MS: rest, Source: source})
	}
	return all
}
