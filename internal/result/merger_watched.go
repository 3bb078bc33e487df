package result

import "slices"

// watcher is the shard that watched the server for longest. What it saw is the work of every shard's calls.
type watcher struct {
	trial  *Trial // nil if none watched; it holds only what was seen of the server
	host   Host
	index  int
	startS float64
}

// consider takes the shard in place of one that watched for less long.
func (w *watcher) consider(r *Result, startS float64, seen Trial) {
	seen.DurationS = r.Trials[0].DurationS
	if w.trial == nil || seen.DurationS > w.trial.DurationS || seen.DurationS == w.trial.DurationS && r.Shard.Index < w.index {
		*w = watcher{&seen, r.Host, r.Shard.Index, startS}
	}
}

// addWatched takes what a shard saw of the server and did to it.
func (s *trialSum) addWatched(r *Result, startS float64) {
	all, t := &s.all, &r.Trials[0]
	if t.Server != nil || len(t.Services) > 0 {
		s.processes.consider(r, startS, Trial{Server: t.Server, Services: t.Services})
	}
	if len(t.Insights) > 0 {
		s.insights.consider(r, startS, Trial{Insights: t.Insights})
	}
	for _, kind := range t.Profiled {
		if !slices.Contains(all.Profiled, kind) {
			all.Profiled = append(all.Profiled, kind)
		}
	}
	if all.Events == nil {
		all.Events = t.Events
		for i := range all.Events {
			all.Events[i].AtS += startS
		}
	}
	if t.Proxy == nil {
		return
	} else if all.Proxy == nil {
		all.Proxy = &Proxy{Name: t.Proxy.Name, Balance: t.Proxy.Balance}
	}
	for _, more := range t.Proxy.Copies {
		i := slices.IndexFunc(all.Proxy.Copies, func(known Copy) bool { return known.Name == more.Name })
		if i < 0 {
			i, all.Proxy.Copies = len(all.Proxy.Copies), append(all.Proxy.Copies, Copy{Name: more.Name, Weight: more.Weight, Backup: more.Backup, Process: more.Process})
		}
		c := &all.Proxy.Copies[i]
		c.OK, c.Failed, c.Killed = c.OK+more.OK, c.Failed+more.Failed, c.Killed || more.Killed
	}
}

func (s *trialSum) finishWatched() {
	all := &s.all
	if w := &s.processes; s.sawAll(w, "CPU and memory") {
		if all.Server, all.Services = w.trial.Server, w.trial.Services; all.Server != nil {
			all.Server.Tracks.Shift(w.startS)
		}
		for _, service := range all.Services {
			service.Tracks.Shift(w.startS)
		}
	}
	if w := &s.insights; s.sawAll(w, "own figures") {
		all.Insights = w.trial.Insights
		for _, in := range all.Insights {
			in.shift(w.startS)
		}
	}
}

// sawAll reports whether what a shard saw can be divided by the calls of the whole, and warns if not.
func (s *trialSum) sawAll(w *watcher, what string) bool {
	switch merged := s.all.Merged; {
	case w.trial == nil:
	case len(merged.Shards) < merged.Count:
		s.warn(ProbeUnavailable, "The server's %s are left out, as they may hold the work of calls that no shard here counted. The result of shard %d has them.", what, w.index)
	case w.trial.DurationS < leastShared*s.all.DurationS:
		s.warn(ProbeUnavailable, "The server's %s are left out, as no shard watched it for the whole window. The result of shard %d has a part.", what, w.index)
	default:
		return true
	}
	return false
}

// shift moves everything in it that has a time later.
func (in *Insight) shift(byS float64) {
	in.Series.Shift(byS)
	if in.Runtime != nil {
		in.Runtime.Tracks.Shift(byS)
		shiftSpans(in.Runtime.GCPauses, byS)
	}
	if in.Profiles != nil && in.Profiles.Trace != nil {
		trace := in.Profiles.Trace
		trace.AtS += byS
		shiftSpans(trace.Pauses, byS)
		for i := range trace.Locks {
			trace.Locks[i].AtS += byS
		}
	}
}

func shiftSpans(spans []Span, byS float64) {
	for i := range spans {
		spans[i].AtS += byS
	}
}
