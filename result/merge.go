package result

import (
	"maps"
	"slices"
)

// Merge returns one trial that stands for several run one after another. Counts, times and
// histograms add up, rates are weighted by window, and peaks are the highest. It holds the figures
// of the whole and of each call, errors, connections, warnings, cost, and the CPU and peak memory of
// each process that was watched in every trial. It shares no memory with the trials.
func Merge(trials []*Trial) *Trial {
	all := &Trial{Calls: map[string]Metrics{}, Errors: map[string]int64{}}
	var reused, sent float64
	for _, t := range trials {
		all.DurationS += t.DurationS
		all.ElapsedS += t.ElapsedS
		all.Interrupted = all.Interrupted || t.Interrupted
		all.Warnings = append(all.Warnings, t.Warnings...)
		addCounts(all.Errors, t.Errors)
		for name, why := range t.Unwatched {
			all.NoteUnwatched(name, why)
		}
		all.add(&t.Metrics, t.DurationS)
		for name, figures := range t.Calls {
			call := all.Calls[name]
			call.add(&figures, t.DurationS)
			all.Calls[name] = call
		}
		all.addConnections(t)
		if t.Connections.Reuse != nil {
			reused += *t.Connections.Reuse * float64(t.Requests.Sent)
			sent += float64(t.Requests.Sent)
		}
	}
	all.finish(all.DurationS)
	for name, call := range all.Calls {
		call.finish(all.DurationS)
		all.Calls[name] = call
	}
	if sent > 0 {
		all.Connections.Reuse = new(reused / sent)
	}
	if len(trials) > 0 {
		all.Cost = mergeCost(trials)
		all.Insights = mergePauses(trials)
		all.Held = mergeHeld(trials)
		all.Server = mergeProcess(trials, "")
		all.Services = map[string]Process{}
		for name := range trials[0].Services {
			if service := mergeProcess(trials, name); service != nil {
				all.Services[name] = *service
			}
		}
	}
	return all
}

// mergePauses returns insights that hold only the server's GC pauses, or nil if no trial has any.
func mergePauses(trials []*Trial) map[string]*Insight {
	var all Runtime
	for _, t := range trials {
		if h := t.GCPauseTimes(); h != nil {
			all.GCPauseTimes.Merge(h)
		}
	}
	if all.GCPauseTimes.IsZero() {
		return nil
	}
	return map[string]*Insight{TheServer: {Runtime: &all}}
}

// mergeCost is the mean over the trials that a cost comes from or, if none is among them, over all.
func mergeCost(trials []*Trial) *TrialCost {
	if basis := slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.Cost == nil || !t.Cost.Basis }); len(basis) > 0 {
		trials = basis
	}
	var all TrialCost
	for _, t := range trials {
		if t.Cost == nil {
			return nil
		}
		all.PerMillion += t.Cost.PerMillion / float64(len(trials))
		all.PerMonth += t.Cost.PerMonth / float64(len(trials))
	}
	return &all
}

func mergeProcess(trials []*Trial, service string) *Process {
	var all Process
	for _, t := range trials {
		p := t.Process(service)
		if p == nil {
			return nil
		}
		all.CPUUserS += p.CPUUserS
		all.CPUSystemS += p.CPUSystemS
		all.RSSPeakBytes = max(all.RSSPeakBytes, p.RSSPeakBytes)
	}
	// The trial whose memory is not known may have had the highest peak.
	if slices.ContainsFunc(trials, func(t *Trial) bool { return t.Process(service).RSSPeakBytes == 0 }) {
		all.RSSPeakBytes = 0
	}
	return &all
}

// add adds other to f, with its rates multiplied by weight. finish must follow.
func (f *Metrics) add(other *Metrics, weight float64) {
	if f.Statuses == nil {
		f.Statuses = map[string]int64{}
	}
	f.RPS += other.RPS * weight
	f.Requests.Add(other.Requests)
	addCounts(f.Statuses, other.Statuses)
	f.Histograms.Merge(&other.Histograms)
	if more := other.Stream; more != nil {
		if f.Stream == nil {
			f.Stream = &Stream{}
		}
		s := f.Stream
		s.Sent += more.Sent
		s.Received += more.Received
		s.SentPerS += more.SentPerS * weight
		s.ReceivedPerS += more.ReceivedPerS * weight
		s.BlockedS += more.BlockedS
	}
}

// finish divides the rates by the sum of their weights, and derives the percentiles.
func (f *Metrics) finish(weights float64) {
	if weights > 0 {
		f.RPS /= weights
		if s := f.Stream; s != nil {
			s.SentPerS /= weights
			s.ReceivedPerS /= weights
		}
	}
	f.Summarize()
}

func addCounts(into, more map[string]int64) {
	for key, n := range more {
		into[key] += n
	}
}

// Process returns a service, or the server for "". It is nil if that was not watched.
func (t *Trial) Process(service string) *Process {
	if service == "" {
		return t.Server
	}
	if p, ok := t.Services[service]; ok {
		return &p
	}
	return nil
}

// CPUS returns the seconds of CPU, user and system together.
func (p *Process) CPUS() float64 { return p.CPUUserS + p.CPUSystemS }

// Part is the figures of one named call or, with no name, of a whole trial.
type Part struct {
	Name string
	Metrics
}

// Parts divides the trial as finely as its figures allow, so that every call is in just one part.
// The parts are in order of name, and share the trial's memory.
func (t *Trial) Parts() []Part {
	var parts []Part
	var due int64
	for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
		parts = append(parts, Part{name, t.Calls[name]})
		due += t.Calls[name].Requests.Due()
	}
	if len(parts) == 0 || due != t.Requests.Due() {
		return []Part{{Metrics: t.Metrics}}
	}
	return parts
}

// Unary returns the figures of the calls that are not streams, whose lengths are not latencies.
func (t *Trial) Unary() *Metrics {
	var unary Metrics
	for _, part := range t.Parts() {
		if part.Stream == nil {
			unary.add(&part.Metrics, 1)
		}
	}
	unary.finish(1)
	return &unary
}

// MessagesPerS returns the one rate that stands for a call's streams: that of the messages
// received or, where only the client streamed, of those sent. f.Stream must not be nil.
func (f *Metrics) MessagesPerS() (rate float64, sent bool) {
	if f.Stream.Sent > f.Requests.Sent && f.Histograms.Gap.IsZero() && f.Histograms.RoundTrip.IsZero() {
		return f.Stream.SentPerS, true
	}
	return f.Stream.ReceivedPerS, false
}

// OnlyStreams reports whether every call of the trial is a stream.
func (t *Trial) OnlyStreams() bool {
	return !slices.ContainsFunc(t.Parts(), func(p Part) bool { return p.Stream == nil })
}

// OneBriefCall reports whether the trial was of a single call that took its server next to no CPU. Such
// a trial has no rate, and being watched is much of what its server used.
func (t *Trial) OneBriefCall() bool {
	const briefS = 0.01
	return t.Requests.Due() == 1 && t.Stream == nil && t.Server != nil && t.Server.CPUS() < briefS
}
