package engine

import (
	"cmp"
	"slices"
	"time"

	"rpclab/internal/protocol"
	"rpclab/result"
)

const (
	// maxErrors bounds the distinct texts of a tally. The rest are counted under result.OtherErrors.
	maxErrors = 32
	// maxSamples bounds the failing responses that a tally keeps.
	maxSamples = 5
)

// Tally is what one worker counted, or the sum of several.
type Tally struct {
	// Window is the time in which calls fell due, and Elapsed runs on until the last one ended.
	Window, Elapsed time.Duration
	Interrupted     bool
	// OutOfData says which feed ran out and ended the load, if one did.
	OutOfData string

	Kinds   []Counts
	Stages  []Counts // for a shape of several
	Errors  map[string]int64
	Samples []Sample
	Details []result.Detail // in order for each worker

	Links       Links
	Holding     *Holding         // since Pool.Hold; nil without it
	Carried     map[string]int64 // calls by address
	Reused      int64
	StreamLimit int
	Bytes       result.Bytes
	Blocked     time.Duration // by flow control, summed over the calls
	// ConnectWait sums, in seconds, how long calls that were due waited while the connection that
	// carried them was being opened. Wait holds it only for a call that also waited for another to end.
	ConnectWait float64
	TCP         TCP
	Timing      Timing
	Replicas    Replicas

	// The generator's audit.
	Busy     float64 // in the window; the highest of any worker
	Lateness result.Histogram
	Waited   int64
	Wait     float64 // seconds
	Stalls   Stalls

	// overhang sums, in seconds, how far users' pauses reach past the window, less the delays with which they began.
	overhang float64
}

// Sample is a failing response.
type Sample struct {
	Kind                    int
	Status, Error, Response string
}

func newTally(load *Load, flows []protocol.Flow) *Tally {
	t := &Tally{Kinds: make([]Counts, len(load.Kinds)), Errors: map[string]int64{}, Carried: map[string]int64{}}
	for i, flow := range flows {
		if flow.ClientStreams || flow.ServerStreams {
			t.Kinds[i].Stream = &StreamCounts{}
		}
	}
	if len(load.Shape) > 1 {
		t.Stages = make([]Counts, len(load.Shape))
	}
	return t
}

func (t *Tally) addError(text string, n int64) {
	if _, known := t.Errors[text]; !known && len(t.Errors) >= maxErrors {
		text = result.OtherErrors
	}
	add(&t.Errors, text, n)
}

func (t *Tally) addFailure(kind int, outcome *protocol.Outcome) {
	if len(outcome.Response) > 0 && t.Errors[outcome.Error] == 0 && len(t.Samples) < maxSamples {
		t.Samples = append(t.Samples, Sample{kind, outcome.Status, outcome.Error, string(outcome.Response)})
	}
	t.addError(outcome.Error, 1)
}

// Merge adds the tally of another worker under the same load.
func (t *Tally) Merge(other *Tally) {
	t.Kinds, t.Stages = mergeAll(t.Kinds, other.Kinds), mergeAll(t.Stages, other.Stages)
	t.mergeTotals(other, 0)
}

// Append adds the tally of another load that ran at the same time. Its kinds follow t's own.
// Its stages are left out.
func (t *Tally) Append(other *Tally) {
	t.mergeTotals(other, len(t.Kinds))
	t.Kinds = append(t.Kinds, other.Kinds...)
}

func (t *Tally) mergeTotals(other *Tally, firstKind int) {
	t.Window = max(t.Window, other.Window)
	t.Elapsed = max(t.Elapsed, other.Elapsed)
	t.Interrupted, t.OutOfData = t.Interrupted || other.Interrupted, cmp.Or(t.OutOfData, other.OutOfData)
	for text, n := range other.Errors {
		t.addError(text, n)
	}
	for _, sample := range other.Samples {
		sample.Kind += firstKind
		if len(t.Samples) < maxSamples && !slices.ContainsFunc(t.Samples, func(s Sample) bool { return s.Error == sample.Error }) {
			t.Samples = append(t.Samples, sample)
		}
	}
	t.Details = append(t.Details, other.Details...)
	t.Links.Merge(&other.Links)
	if other.Holding != nil {
		t.Holding = cmp.Or(t.Holding, &Holding{})
		t.Holding.merge(other.Holding)
	}
	addAll(&t.Carried, other.Carried)
	t.Reused += other.Reused
	t.StreamLimit = lowest(t.StreamLimit, other.StreamLimit)
	t.Bytes.Sent += other.Bytes.Sent
	t.Bytes.Received += other.Bytes.Received
	t.Blocked += other.Blocked
	t.Busy = max(t.Busy, other.Busy)
	t.Lateness.Merge(&other.Lateness)
	t.Waited += other.Waited
	t.Wait += other.Wait
	t.overhang += other.overhang
	t.ConnectWait += other.ConnectWait
	t.TCP.merge(&other.TCP)
	t.Timing.merge(&other.Timing)
	t.Replicas.Add(other.Replicas)
	for _, stall := range other.Stalls {
		t.Stalls.add(stall)
	}
}

// Total returns the sum of all kinds.
func (t *Tally) Total() *Counts {
	total := &Counts{}
	for i := range t.Kinds {
		total.merge(&t.Kinds[i])
	}
	return total
}

func add(counts *map[string]int64, key string, n int64) {
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[key] += n
}

func addAll(counts *map[string]int64, more map[string]int64) {
	for key, n := range more {
		add(counts, key, n)
	}
}

// lowest returns the lower of two limits, where 0 is none.
func lowest(a, b int) int {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
