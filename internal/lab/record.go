package lab

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// record fills in a trial from the tallies of its groups. cause is what ended it early, if anything did.
func (t *trial) record(out *result.Trial, timeline *engine.Timeline, tallies []*engine.Tally, cause error) {
	total := &engine.Tally{}
	var windows []time.Duration // by call: that of its group, which may end before the trial
	for i, g := range t.groups {
		total.Append(tallies[i])
		g.window = tallies[i].Window
		windows = append(windows, slices.Repeat([]time.Duration{g.window}, len(g.Calls))...)
		out.Groups = append(out.Groups, g.describe(t.target))
		out.Stages = append(out.Stages, stages(g, tallies[i])...)
		out.Generator.Workers += g.pool.Workers
	}
	total.Links.Merge(&t.unmeasured.Links)

	out.Target = t.target.Name
	out.URL = t.url()
	out.Stack = t.target.Stack
	out.Settings = map[string]string{}
	t.recordStack(out)
	maps.Copy(out.Settings, t.target.Settings)
	if t.target.Relay != nil {
		maps.Copy(out.Settings, t.target.Relay.Given)
	}
	maps.Copy(out.Settings, t.variant().Point)
	out.Load, out.Protocol = out.Groups[0].Load, out.Groups[0].Protocol
	if len(out.Groups) == 1 {
		out.Groups = nil
	}
	out.Role = t.role
	if t.capacity > 0 {
		out.Load.CapacityRPS = t.capacity
		out.Load.Multiple = t.Scenario.Targets[t.Target].Groups[0].Shape.Peak()
	}
	t.recordWarmup(out)
	t.replicas = total.Replicas
	t.recordProxy(out)
	out.Round = t.Round
	out.StartedAt = timeline.StartedAt
	out.Interrupted = total.Interrupted || errors.As(cause, new(serverExit))
	out.DurationS = total.Window.Seconds()
	out.ElapsedS = total.Elapsed.Seconds()
	out.Metrics = total.Total().Figures(total.Window)
	out.Series = timeline.Series()
	out.WarmupRequests = t.unmeasured.Total().Requests.Sent
	out.Errors = total.Errors
	out.Bytes = total.Bytes
	derive(out)

	names := t.target.CallNames()
	if slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		out.Calls = map[string]result.Metrics{}
		for i, name := range names {
			out.Calls[name] = total.Kinds[i].Figures(windows[i])
		}
	}
	for _, s := range total.Samples {
		out.Samples = append(out.Samples, result.Sample{Call: names[s.Kind], Status: s.Status, Error: s.Error, Response: s.Response})
	}
	out.Details = total.Details
	slices.SortFunc(out.Details, func(a, b result.Detail) int { return cmp.Compare(a.End, b.End) })
	recordConnections(out, total)
	t.recordHeld(out, total.Holding)
	out.Network = network(total, timeline)
	out.Timing = timing(&total.Timing, t.secrets())
	out.Generator.Stalls = stalls(total.Stalls)
	g := &out.Generator
	g.CPUs = t.cores.generator
	g.Busy = total.Busy
	g.Lateness = total.Lateness.Summary()
	g.Waited = total.Waited
	g.WaitS = total.Wait
	g.LatenessTimes = total.Lateness

	if errors.As(cause, new(serverExit)) {
		warn(out, result.ServerExited, "The load was stopped, because %v", t.scrubbed(cause))
	}
	t.audit(out, tallies, total)
	t.scrub(out)
}

// derive adds the figures that follow from a trial's others.
func derive(out *result.Trial) {
	if !slices.ContainsFunc(out.Loads(), func(l result.Load) bool { return l.Stages > 0 }) && !out.OnlyStreams() {
		out.RPSVariation = out.Series.Variation(out.DurationS)
	}
	// Until it was cancelled, a call on one thread can have used no more CPU than the time that had passed.
	if each, ok := out.ServerCPUPerRequest(); ok && out.Load.CancelAfterS > 0 && out.Statuses[protocol.StatusCancelled] == out.Requests.Sent {
		out.OverrunMS = new(1000 * max(each-out.Load.CancelAfterS, 0))
	}
}

// url is the one call's, or where there are several, the server's.
func (t *trial) url() string {
	first := t.groups[0]
	if len(t.groups) == 1 && len(first.Calls) == 1 {
		return first.Calls[0].URL
	}
	return t.target.Secrets.Hide(first.Scheme + "://" + first.Authority)
}

func stages(g *group, tally *engine.Tally) (all []result.Stage) {
	model := result.ClosedLoop
	if g.Open {
		model = result.OpenLoop
	}
	var start time.Duration
	for i, name := range g.StageNames {
		counts, planned := tally.Total(), g.Shape[i]
		if len(tally.Stages) > 0 {
			counts = &tally.Stages[i]
		}
		length := min(planned.Length, tally.Window-start)
		if length <= 0 {
			break
		}
		all = append(all, result.Stage{
			Group: g.Name, Name: name, StartS: start.Seconds(), DurationS: length.Seconds(), Model: model, From: planned.From,
			To: planned.From + (planned.To-planned.From)*(float64(length)/float64(planned.Length)), Metrics: counts.Figures(length),
		})
		start += planned.Length
	}
	return all
}

func recordConnections(out *result.Trial, total *engine.Tally) {
	c := result.Connections{Failed: total.Links.Failed, Resumed: total.Links.Resumed, StreamLimit: total.StreamLimit, BlockedS: total.Blocked.Seconds()}
	var carried int64
	out.Addresses = map[string]result.Address{}
	for address, opened := range total.Links.Opened {
		out.Addresses[address] = result.Address{Connections: opened, Requests: total.Carried[address]}
		c.Opened += opened
		carried += total.Carried[address]
	}
	if carried > 0 {
		c.Reuse = new(float64(total.Reused) / float64(carried))
	}
	out.Connections = c
}
