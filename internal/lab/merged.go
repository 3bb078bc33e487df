package lab

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/explain"
	"rpclab/internal/analysis/overload"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// merge adds up the shards' trials, on this machine's clock. It returns nil if there are none.
func (t *trial) merge(answers []*answer, offsets []time.Duration) (*result.Trial, error) {
	if len(answers) == 0 {
		return nil, nil
	}
	m := result.Merger{Driven: true}
	for _, a := range answers {
		if h := a.Trial.Held; h != nil {
			h.BeganAt = h.BeganAt.Add(-offsets[a.Shard.Index]).Local()
		}
		a.Trial.StartedAt = a.Trial.StartedAt.Add(-offsets[a.Shard.Index]).Local()
		if m.Origin.IsZero() || a.Trial.StartedAt.Before(m.Origin) {
			m.Origin = a.Trial.StartedAt
		}
	}
	for _, a := range answers {
		own := &result.Result{Complete: true, Shard: a.Shard, Trials: []result.Trial{*a.Trial}}
		if err := m.Add(fmt.Sprint("the result of shard ", a.Shard.Index), own); err != nil {
			return nil, err
		}
	}
	merged := &m.Result().Trials[0]
	for i := range merged.Merged.Shards {
		audit := &merged.Merged.Shards[i]
		audit.ClockOffsetMS = new(result.InMilliseconds(offsets[audit.Index]))
	}
	return merged, nil
}

// recordMerged is record, for what no shard knows. watched has what this process saw of the servers, and did to them.
func (t *trial) recordMerged(out, watched *result.Trial, answers []*answer, cause error) {
	t.recordStack(out)
	t.recordWarmup(out)
	if t.capacity > 0 {
		out.Load.CapacityRPS = t.capacity
		out.Load.Multiple = t.Scenario.Targets[t.Target].Groups[0].Shape.Peak()
	}
	if len(answers) < t.Shards { // they are about figures that are left out
		watched.Warnings = slices.DeleteFunc(watched.Warnings, func(w result.Warning) bool { return w.Code == result.ProbeUnavailable })
	}
	out.Unwatched = watched.Unwatched
	out.Events = watched.Events
	out.Profiled = watched.Profiled
	out.Warnings = append(out.Warnings, watched.Warnings...)
	t.replicas = nil
	for _, a := range answers {
		t.replicas.Add(a.Replicas)
	}
	if len(answers) == t.Shards {
		out.Server = watched.Server
		out.Services = watched.Services
		out.Insights = watched.Insights
		t.recordProxy(out)
	} else if watched.Server != nil || watched.Services != nil || watched.Insights != nil {
		warn(out, result.ProbeUnavailable, "The server's figures are left out, as they hold the work of calls that only a lost shard counted.")
	}
	t.recordHolder(out)
	if errors.As(cause, new(serverExit)) {
		out.Interrupted = true
		warn(out, result.ServerExited, "The load was stopped, because %v", t.scrubbed(cause))
	}
	derive(out)
	t.auditMerged(out)
	t.scrub(out)
}

// auditMerged adds to the shards' own audits what shows only in all together.
func (t *trial) auditMerged(out *result.Trial) {
	latest := slices.MaxFunc(out.Merged.Shards, func(a, b result.ShardAudit) int { return cmp.Compare(*a.StartSkewMS, *b.StartSkewMS) })
	if skew := time.Duration(*latest.StartSkewMS * float64(time.Millisecond)); skew > notableSkew {
		warn(out, result.LateStart, "Shard %d began %v late, and so out of step with the others. Its machine, or the way to it, was busy.", latest.Index, skew.Round(time.Millisecond))
	}
	// Shards on this machine may fill the cores that they share while none seems busy.
	if g := &out.Generator; !t.Remote && out.ElapsedS > 0 {
		busy := min(g.CPUS/out.ElapsedS/float64(t.cores.workers), 1)
		g.CPUs = t.cores.generator
		if busy > maxBusy && g.Busy <= maxBusy {
			g.Busy = busy
			if min(out.DurationS, out.ElapsedS) >= minJudged.Seconds() {
				warn(out, result.GeneratorSaturated, "%s", tooBusy(busy))
			}
		}
	}
	t.auditServers(out)
}

// JudgeMerged adds all that follows from the trial that a result.Merger added up, as if one process had measured it.
func JudgeMerged(r *result.Result) error {
	if len(r.Trials) == 0 {
		r.Thresholds = nil
		return nil
	}
	t := &r.Trials[0]
	derive(t)
	t.Explanation = explain.Trial(t)
	if r.Pricing != nil {
		cost.Apply(r, *r.Pricing)
	}
	asked := r.Thresholds
	r.Thresholds = nil
	for _, limit := range asked {
		threshold.Ask(r, r.VariantOf(t), []string{limit.Threshold})
	}
	if err := threshold.JudgeAll(r); err != nil {
		return fmt.Errorf("the shards have a threshold that this rpclab cannot judge: %w", err)
	}
	r.Conclusion = verdict.Trouble(r)
	r.Overloads = overload.Of(r)
	return nil
}
