package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// What it takes to accuse a server.
const (
	hotShare   = 0.25
	minSamples = 50

	longHoldS  = 0.025 // more than once; shorter ones happen whenever a holder loses its core
	grossHoldS = 0.25  // even once

	heavyBytes     = 256e3 // for each request, and
	heavyTimesWire = 50    // that many times its bytes on the wire, and
	heavyBytesPerS = 20e6  // so fast that a server's housekeeping cannot be the cause
	heavyGCShare   = 0.4   // or else this share of the CPU in the collector

	throttledShare = 0.05 // of a quota's periods
)

// standard are the first elements of the paths of Go's own packages that a handler spends time in.
var standard = strings.Fields(`archive bufio bytes cmp compress container context crypto database encoding errors fmt go hash html image
	index internal io iter log maps math mime net os path reflect regexp runtime slices sort strconv strings sync syscall text time unicode unique vendor`)

func isStandard(function string) bool {
	root, _, _ := strings.Cut(function, "/")
	if path, _, nested := strings.Cut(root, "."); nested && root == function {
		root = path
	}
	return slices.Contains(standard, root) || !strings.Contains(function, ".") // the runtime's assembly has no package
}

// ownTime adds the handler's time in each frame to the nearest function that the user can change.
func ownTime(f *result.Frame, owner string, sums map[string]float64) {
	if !isStandard(f.Name) {
		owner = f.Name
	}
	self := f.Value
	for i := range f.Children {
		self -= f.Children[i].Value
		ownTime(&f.Children[i], owner, sums)
	}
	if f.Kind == "handler" && owner != "" {
		sums[owner] += self
	}
}

func largest(sums map[string]float64) string {
	return slices.MaxFunc(append(slices.Sorted(maps.Keys(sums)), ""), func(a, b string) int { return cmp.Compare(sums[a], sums[b]) })
}

func (p *process) hotFunction() *result.Finding {
	cpu := p.profiles.CPU
	if cpu == nil || cpu.Flame == nil || cpu.Samples < minSamples {
		return nil
	}
	sums := map[string]float64{}
	ownTime(cpu.Flame, "", sums)
	name := largest(sums)
	if share := min(sums[name], cpu.Kinds["handler"]) / cpu.Total; share >= hotShare {
		return &result.Finding{Kind: result.HotFunction, Subject: name, Evidence: fmt.Sprintf(
			"%s takes %s of the CPU of %s, with what it calls in Go's own library, by %s.", name, units.Percent(share), p, units.Counted(cpu.Samples, "sample"))}
	}
	return nil
}

func (p *process) lock() *result.Finding {
	trace := result.OrZero(p.profiles.Trace)
	sums, holds := map[string]float64{}, map[string][]result.Lock{}
	for _, lock := range trace.Locks {
		held := lock.DurationS
		for _, pause := range trace.Pauses { // which stops the holder too
			held -= pause.Overlap(lock.Span)
		}
		if held >= longHoldS {
			holds[lock.Holder] = append(holds[lock.Holder], lock)
			if len(holds[lock.Holder]) > 1 || held >= grossHoldS {
				sums[lock.Holder] += lock.DurationS
			}
		}
	}
	holder := largest(sums)
	if sums[holder] == 0 {
		return nil
	}
	worst := slices.MaxFunc(holds[holder], func(a, b result.Lock) int { return cmp.Compare(a.DurationS, b.DurationS) })
	return &result.Finding{Kind: result.LockContention, Subject: holder, Evidence: fmt.Sprintf(
		"%s kept others waiting for a lock in %s %s in %s, at worst %s in %s for %s.", placed(holder, worst.Place), p,
		units.Counted(len(holds[holder]), "time"), units.Seconds(trace.DurationS), units.Counted(worst.Waiters, "goroutine"), worst.Waiter, units.Seconds(worst.DurationS))}
}

func (p *process) allocation(t *result.Trial) *result.Finding {
	bytes := cmp.Or(float64(result.OrZero(p.runtime.AllocatedBytes)), result.OrZero(p.profiles.Allocs).Total)
	each, served := t.PerSuccess(bytes)
	if !served || bytes < heavyBytesPerS*t.ElapsedS {
		return nil
	}
	inGC := 0.0
	if cpu := p.profiles.CPU; cpu != nil && cpu.Samples >= minSamples {
		inGC = cpu.Kinds["GC"] / cpu.Total
	}
	wire, _ := t.PerSuccess(float64(t.Bytes.Sent + t.Bytes.Received))
	if inGC < heavyGCShare && (each < heavyBytes || each < heavyTimesWire*wire) {
		return nil
	}
	f := &result.Finding{Kind: result.HeavyAllocation, Evidence: fmt.Sprintf("For each request of %s on the wire, %s allocates %s", units.Size(wire), p, units.Size(each))}
	if inGC > 0 {
		f.Evidence += ", and the collector takes " + units.Percent(inGC) + " of its CPU"
	}
	f.Subject, f.Evidence = topSite(p.profiles.Allocs, f.Evidence, "allocs")
	return f
}

// topSite ends a sentence with the largest site, or with how to find it.
func topSite(sites *result.Ranking, sentence, profile string) (function, text string) {
	if sites == nil {
		return "", sentence + "; for a Go server, --profile " + profile + " shows where."
	}
	if len(sites.Top) == 0 || sites.Top[0].Value < minSite {
		return "", sentence + "; no place in Go's heap accounts for it."
	}
	top := sites.Top[0]
	return top.Function, sentence + "; " + placed(top.Function, top.Place) + " accounts for " + units.Percent(min(top.Value/sites.Total, 1)) + "."
}

func (p *process) throttling() *result.Finding {
	q := p.used.Throttling
	if q == nil || q.Throttled == 0 || float64(q.Throttled) < throttledShare*float64(q.Periods) {
		return nil
	}
	return &result.Finding{Kind: result.Throttled, Evidence: fmt.Sprintf("A CPU quota of %.3g cores held %s back in %s of %s, for %s in all.",
		q.QuotaCores, p, units.Count(q.Throttled), units.Counted(q.Periods, "period"), units.Seconds(q.ThrottledS))}
}
