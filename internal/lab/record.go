package lab

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"rpclab/internal/analysis/explain"
	"rpclab/internal/catalog"
	"rpclab/internal/deploy"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/generate"
	"rpclab/internal/observe"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// record completes the generator's half of a trial. cause is what ended it early, if anything did.
func (s *session) record(m *generate.Measurement, seen *observe.Observation, cause error) {
	t := m.Trial
	t.Role = s.label.Role
	t.Round = s.round
	recordTarget(t, s.deployment, s.label.Variant.Point)
	if s.capacity > 0 {
		t.Load.CapacityRPS = s.capacity
		t.Load.Multiple = s.lab.Scenario.Targets[s.target].Groups[0].Shape.Peak()
	}
	if s.measured { // the warm-up belongs to the first trial alone
		t.Load.WarmupS = 0
		t.Load.UntilSteady = false
	} else {
		generate.RecordWarmup(t, s.warmup)
	}
	recordServers(m, s.deployment, seen)
	if t.Server != nil && t.Server.Source != result.FromMetrics {
		t.ServerFound = s.plan.Secrets.Scrub(s.foundAs)
	}
	if s.turns != nil {
		s.turns.record(t)
	}
	if t.Held != nil && !seen.Bypassed {
		s.held.record(t)
	}
	if errors.As(cause, new(deploy.ExitError)) {
		t.Interrupted = true
		t.Warn(result.ServerExited, "The load was stopped, because %v", cause)
	}
	if why, ok := errors.AsType[aborted](cause); ok {
		t.Interrupted = true
		t.Aborted = string(why)
	}
	auditDeployment(t, s.deployment)
	t.Summarize()
	s.scrubber().Trial(t)
}

// recordSoFar is record for a trial that is under way.
func (s *session) recordSoFar(m *generate.Measurement) {
	s.record(m, s.watch.SoFar(m.Trial.StartedAt), nil)
}

// explain follows the record. A search's trials are overloaded on purpose, so nothing in them is a fault.
func (s *session) explain(t *result.Trial) {
	if t.Role == result.RoleSearch {
		return
	}
	if slices.Contains(s.profiles, scenario.ProfileTiming) && t.Timing == nil && t.Requests.OK > 0 {
		remedy := "Have it send one, such as: Server-Timing: handler;dur=1.2"
		if s.deployment.Target.IsStack {
			remedy = "Of the stacks, those of HTTP and gRPC in Go send one, for unary calls."
		}
		t.Warn(result.ProbeUnavailable,
			"No response had a Server-Timing header or trailer, so the server's parts of the latency are not known. %s", remedy)
	}
	t.Explanation = explain.Trial(t)
	if t.Explanation == nil {
		return
	}
	for _, f := range t.Explanation.Findings {
		if f.Kind == result.Leak {
			t.Warn(result.MemoryGrows,
				"%s That is a leak, or else a cache, a queue or a heap that has yet to fill: run for longer to tell.", f.Evidence)
		}
	}
}

func recordTarget(t *result.Trial, d *deploy.Deployment, point result.Point) {
	target := d.Target
	stack, _ := catalog.Find(target.Stack)
	t.Target = target.Name
	t.Stack = target.Stack
	t.StackCaveat = stack.Caveat
	for _, server := range d.Servers {
		if server.IsMain() {
			t.StackRuntime = server.Runtime
		}
	}
	t.Settings = map[string]string{}
	maps.Copy(t.Settings, target.Settings)
	maps.Copy(t.Settings, target.ProxySettings())
	maps.Copy(t.Settings, point)
}

// recordServers adds what was seen of the servers, unless they did work that the measurement does not count.
func recordServers(m *generate.Measurement, d *deploy.Deployment, seen *observe.Observation) {
	t := m.Trial
	t.Unwatched = seen.Unwatched
	if m.LostShards > 0 {
		t.Proxy = nil
		if seen.Server != nil || seen.Services != nil || seen.Insights != nil {
			t.Warn(result.ProbeUnavailable,
				"The server's metrics are left out, as they hold the work of calls that only a lost shard counted.")
		}
		return
	}
	t.Server = seen.Server
	t.Services = seen.Services
	t.Insights = seen.Insights
	t.Warnings = slices.Concat(seen.Warnings, t.Warnings)
	if d.Target.Via != "" {
		recordProxy(t, d, seen)
	}
}

// recordProxy keeps the generator's counts of each replica's calls.
func recordProxy(t *result.Trial, d *deploy.Deployment, seen *observe.Observation) {
	counted := cmp.Or(t.Proxy, &result.Proxy{}).Replicas
	t.Proxy = &result.Proxy{Name: d.Target.Via, Balance: d.Target.Balance}
	for _, server := range d.Servers {
		if server.Replica == nil {
			continue
		}
		i := len(t.Proxy.Replicas)
		replica := result.Replica{Name: server.Name, Backup: server.Replica.Backup}
		replica.Killed = server.Killed() && slices.Contains(seen.Ended, server.Name)
		if i < len(seen.Replicas) {
			replica.Process = seen.Replicas[i]
		}
		if i < len(counted) {
			replica.OK, replica.Failed = counted[i].OK, counted[i].Failed
		}
		if d.Target.Balance == proxy.Weighted && !replica.Backup {
			replica.Weight = server.Replica.Weight
		}
		t.Proxy.Replicas = append(t.Proxy.Replicas, replica)
	}
}

// auditDeployment warns of what was done to the servers, and of where they ran.
func auditDeployment(t *result.Trial, d *deploy.Deployment) {
	for _, event := range t.Events {
		if event.Error != "" {
			t.Warn(result.EventFailed,
				"The trial did not go as planned, because the event %q failed: %s", event.Action, event.Error)
		}
	}
	if missed := len(d.Target.Events) - len(t.Events); missed > 0 && !t.Interrupted {
		t.Warn(result.EventFailed,
			"The trial did not go as planned, because it ended before %d of its events. Make it longer, or bring them forward.", missed)
	}
	if d.Target.Pin == scenario.PinFree && d.Target.Start.Args != nil {
		t.Warn(result.SharedCores, "The server was left free to use every core, the generator's too, "+
			"so each may have slowed the other. Go by its CPU per request as well as its throughput.")
	} else if d.SharesCores() {
		t.Warn(result.SharedCores, "The server and the generator could not be given cores of their own, "+
			"so each slowed the other. Use a Linux machine with two cores or more, leave one out of --cpus, "+
			"or go by the server's CPU per request.")
	}
}
