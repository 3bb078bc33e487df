package result

import "slices"

// Proxy is what stood between the generator and the server. What it used is under its name among the services.
type Proxy struct {
	Name     string    `json:"name"`
	Balance  string    `json:"balance,omitempty"`
	Replicas []Replica `json:"copies,omitempty"`
}

// Replica is one of several processes of a server, and the calls that the proxy's responses gave to it.
type Replica struct {
	Name   string `json:"name"`
	Weight int    `json:"weight,omitempty"` // in a weighted balance
	Backup bool   `json:"backup,omitempty"`
	OK     int64  `json:"ok"`
	// Failed includes the proxy's own errors, for calls that it had last sent to this copy.
	Failed int64 `json:"failed"`
	// Killed is true if an event ended it. Process then covers the time until the signal.
	Killed  bool     `json:"killed,omitempty"`
	Process *Process `json:"process,omitempty"`
}

// Together returns what processes that ran side by side used. A peak is the sum of their own peaks.
// It is nil if any is.
func Together(all []*Process) *Process {
	if len(all) == 0 || slices.Contains(all, nil) {
		return nil
	}
	sum := &Process{Switches: &Switches{}, RunQueueWaitS: new(0.0), Throttling: all[0].Throttling} // they are in one cgroup
	for _, p := range all {
		sum.CPUUserS += p.CPUUserS
		sum.CPUSystemS += p.CPUSystemS
		sum.RSSIdleBytes += p.RSSIdleBytes
		sum.RSSPeakBytes += p.RSSPeakBytes
		sum.RSSFileBytes += p.RSSFileBytes
		sum.Threads += p.Threads
		sum.OpenFiles += p.OpenFiles
		sum.CPUs = append(sum.CPUs, p.CPUs...)
		if p.Switches == nil || sum.Switches == nil {
			sum.Switches = nil
		} else {
			sum.Switches.Voluntary += p.Switches.Voluntary
			sum.Switches.Involuntary += p.Switches.Involuntary
		}
		if p.RunQueueWaitS == nil || sum.RunQueueWaitS == nil {
			sum.RunQueueWaitS = nil
		} else {
			*sum.RunQueueWaitS += *p.RunQueueWaitS
		}
	}
	slices.Sort(sum.CPUs)
	sum.CPUs = slices.Compact(sum.CPUs)
	for name := range all[0].TimeSeries {
		if name != SeriesThrottled {
			sum.TimeSeries.addSum(name, all)
		}
	}
	return sum
}

// addSum adds up the processes' tracks of that name, at the times of the longest, if all have one.
func (all *TimeSeriesSet) addSum(name string, processes []*Process) {
	var longest *TimeSeries
	for _, p := range processes {
		t := p.TimeSeries[name]
		if t == nil || len(t.AtS) == 0 {
			return
		}
		if longest == nil || t.AtS[len(t.AtS)-1] > longest.AtS[len(longest.AtS)-1] {
			longest = t
		}
	}
	for _, atS := range longest.AtS {
		value := 0.0
		for _, p := range processes {
			value += p.TimeSeries[name].at(atS)
		}
		all.add(name, longest.Counter, atS, value)
	}
}

// at reads between the track's readings. Past its end a counter stays, and a gauge is soon 0.
func (t *TimeSeries) at(atS float64) float64 {
	const apartS = 0.1 // the most by which windows that close together differ
	switch i, _ := slices.BinarySearch(t.AtS, atS); {
	case i == 0:
		return t.Values[0]
	case i < len(t.AtS):
		return t.Values[i-1] + (t.Values[i]-t.Values[i-1])*(atS-t.AtS[i-1])/(t.AtS[i]-t.AtS[i-1])
	case t.Counter || atS < t.AtS[i-1]+apartS:
		return t.Values[i-1]
	}
	return 0
}

// HasReplica reports whether the name is that of a copy of the trial's server.
func (t *Trial) HasReplica(name string) bool {
	return t.Proxy != nil && slices.ContainsFunc(t.Proxy.Replicas, func(c Replica) bool { return c.Name == name })
}
