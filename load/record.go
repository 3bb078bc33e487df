package load

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine"
	"rpclab/internal/generate"
	"rpclab/internal/generate/self"
	"rpclab/internal/protocol"
	"rpclab/result"
)

func (g *generator) Record(ctx context.Context) (*generate.Measurement, error) {
	w := g.measured
	g.measured = nil
	if w == nil {
		return nil, g.failure()
	}
	ctx, release := g.within(ctx)
	defer release()
	for i, grp := range g.groups {
		g.condemn(grp.verify(ctx, w.tallies[i]))
	}
	g.awaitDiagnoses(ctx)
	if err := g.failure(); err != nil {
		return nil, err
	}
	m := g.record(w)
	g.unmeasured = engine.Tally{}
	return m, nil
}

// record changes nothing in the generator, so it also serves a window that is under way.
func (g *generator) record(w *window) *generate.Measurement {
	total := w.total()
	total.Links.Merge(&g.unmeasured.Links)
	t := &result.Trial{
		URL:            g.url(),
		Settings:       map[string]string{},
		Shard:          g.plan.Share.Index,
		StartedAt:      w.timeline.StartedAt,
		DurationS:      total.Window.Seconds(),
		ElapsedS:       total.Elapsed.Seconds(),
		Interrupted:    total.Interrupted,
		WarmupRequests: g.unmeasured.Total().Requests.Sent,
		Metrics:        total.Total().Figures(total.Window),
		Series:         w.timeline.Series(),
		Errors:         total.Errors,
		Bytes:          total.Bytes,
		Details:        total.Details,
		Held:           g.holding.record(total.Holding),
		Network:        network(total, w.timeline),
		Timing:         timing(&total.Timing, g.Secrets()),
		Generator:      selfAudit(total, w),
		Steal:          w.steal,
	}
	slices.SortFunc(t.Details, func(a, b result.Detail) int { return cmp.Compare(a.End, b.End) })
	t.Generator.CPUs = g.plan.Cores.CPUs
	g.recordGroups(t, w.tallies)
	g.recordCalls(t, total, w.tallies)
	recordConnections(t, total)
	generate.Derive(t)
	auditor := audit{trial: t, total: total, cores: g.plan.Cores, holdingBusy: g.holding.busy}
	auditor.warn(g.groups, w.tallies)
	g.scrubber().Trial(t)
	return &generate.Measurement{Trial: t, Shard: g.shard(t, w.tallies), Replicas: total.Replicas}
}

// url is the one call's, or where there are several, the server's.
func (g *generator) url() string {
	first := g.groups[0]
	if len(g.groups) == 1 && len(first.Calls) == 1 {
		return first.Calls[0].URL
	}
	return g.plan.Secrets.Hide(first.Scheme + "://" + first.Authority)
}

func (g *generator) recordGroups(t *result.Trial, tallies []*engine.Tally) {
	for i, grp := range g.groups {
		described := g.plan.Describe(grp.Group, grp.pool.Connections)
		described.Protocol = grp.client.Traits().Name
		if security := grp.Endpoint.Security(); security != "" {
			described.Protocol += " over " + security
		}
		t.Groups = append(t.Groups, described)
		t.Stages = append(t.Stages, stages(grp, tallies[i])...)
		t.Generator.Workers += grp.pool.Workers
	}
	t.Load = t.Groups[0].Load
	t.Protocol = t.Groups[0].Protocol
	if len(t.Groups) == 1 {
		t.Groups = nil
	}
}

// recordCalls adds each call's own metrics, over its group's window, which may end before the trial.
func (g *generator) recordCalls(t *result.Trial, total *engine.Tally, tallies []*engine.Tally) {
	var names []string
	var windows []time.Duration
	for i, grp := range g.groups {
		for _, call := range grp.Calls {
			names = append(names, call.Name)
			windows = append(windows, tallies[i].Window)
		}
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		t.Calls = map[string]result.Metrics{}
		for i, name := range names {
			t.Calls[name] = total.Kinds[i].Figures(windows[i])
		}
	}
	for _, s := range total.Samples {
		t.Samples = append(t.Samples, result.Sample{Call: names[s.Kind], Status: s.Status, Error: s.Error, Response: s.Response})
	}
}

func (g *generator) shard(t *result.Trial, tallies []*engine.Tally) result.Shard {
	share := g.plan.Share
	shard := result.Shard{Index: share.Index, Count: max(share.Count, 1), Whole: t.Loads(), RSSPeakBytes: self.PeakRSS()}
	for i, grp := range g.groups {
		if share.Count > 1 {
			shard.Whole[i] = g.plan.Describe(&grp.whole.Group, grp.allConnections).Load
		}
		if len(g.groups) > 1 {
			shard.WindowsS = append(shard.WindowsS, tallies[i].Window.Seconds())
		}
	}
	return shard
}

func selfAudit(total *engine.Tally, w *window) result.Generator {
	g := result.Generator{
		CPUS: w.cpu.Seconds(), PausedS: w.paused.Seconds(), Busy: total.Busy,
		Lateness: total.Lateness.Summary(), LatenessTimes: total.Lateness, Waited: total.Waited, WaitS: total.Wait,
	}
	for _, s := range total.Stalls {
		g.Stalls = append(g.Stalls, result.Span{AtS: s.From.Seconds(), DurationS: (s.To - s.From).Seconds()})
	}
	return g
}

func stages(g *group, tally *engine.Tally) (all []result.Stage) {
	model := result.ClosedLoop
	if g.Open {
		model = result.OpenLoop
	}
	var start time.Duration
	for i, name := range g.StageNames {
		planned := g.Shape[i]
		length := min(planned.Length, tally.Window-start)
		if length <= 0 {
			break
		}
		counts := tally.Total()
		if len(tally.Stages) > 0 {
			counts = &tally.Stages[i]
		}
		reached := planned.From + (planned.To-planned.From)*(float64(length)/float64(planned.Length))
		all = append(all, result.Stage{
			Group: g.Name, Name: name, StartS: start.Seconds(), DurationS: length.Seconds(),
			Model: model, From: planned.From, To: reached, Metrics: counts.Figures(length),
		})
		start += planned.Length
	}
	return all
}

func recordConnections(t *result.Trial, total *engine.Tally) {
	links := &total.Links
	c := result.Connections{Failed: links.Failed, Resumed: links.Resumed, StreamLimit: total.StreamLimit, BlockedS: total.Blocked.Seconds()}
	var carried int64
	t.Addresses = map[string]result.Address{}
	for address, opened := range links.Opened {
		t.Addresses[address] = result.Address{Connections: opened, Requests: total.Carried[address]}
		c.Opened += opened
		carried += total.Carried[address]
	}
	if carried > 0 {
		c.Reuse = new(float64(total.Reused) / float64(carried))
	}
	t.Connections = c
}

func network(total *engine.Tally, timeline *engine.Timeline) *result.Network {
	links, tcp := &total.Links, &total.TCP
	n := &result.Network{
		Connects: links.Connect, Handshakes: links.TLS, FirstBytes: links.FirstByte, ConnectTimes: links.ConnectTime,
		Negotiated: links.Negotiated, ConnectWaitS: total.ConnectWait, TimeSeries: timeline.TimeSeries(),
	}
	n.Summarize()
	if links.HTTP2 {
		n.Frames = map[string]int64{
			"SETTINGS": links.Frames[protocol.Settings], "GOAWAY": links.Frames[protocol.GoAway], "RST_STREAM": links.Frames[protocol.StreamReset],
		}
	}
	if tcp.Known {
		n.Retransmits = new(tcp.Retransmits)
	}
	if tcp.Readings > 0 {
		meanMS := func(sum time.Duration, n int64) *float64 { return new(result.InMilliseconds(sum / time.Duration(n))) }
		n.RTTMS = meanMS(tcp.RTT, tcp.Readings)
		n.JitterMS = meanMS(tcp.Jitter, tcp.Readings)
		n.MinRTTMS = meanMS(tcp.MinRTT, 1)
	}
	return n
}

// timing is nil unless the server gave some name a duration.
func timing(t *engine.Timing, secrets secret.Set) *result.Timing {
	if len(t.Parts) == 0 {
		return nil
	}
	out := &result.Timing{Calls: t.Calls, LatencyS: t.Latency, ServiceS: t.Service, PartsS: map[string]float64{}}
	for _, part := range t.Parts {
		out.PartsS[secrets.Scrub(part.Name)] += part.Seconds
	}
	return out
}
