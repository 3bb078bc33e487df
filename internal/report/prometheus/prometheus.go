// Package prometheus writes a result in Prometheus's text format, and serves the same names while
// it is being measured.
//
// Units are seconds, bytes and ratios. A value that was not measured has no series. No sample has a
// timestamp, which node_exporter's textfile collector would refuse.
package prometheus

import (
	"io"
	"slices"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

const onlyFinal = " Absent while rpclab runs."

var (
	info      = family{"info", "The build of rpclab that measured."}
	complete  = family{"result_complete", "1 if every planned trial ran to its end, else 0." + onlyFinal}
	passed    = family{"result_passed", "1 if the result is complete, every check passed and most calls succeeded, else 0." + onlyFinal}
	ended     = family{"result_timestamp_seconds", "When the latest trial ended, in Unix time."}
	omitted   = family{"omitted_series", "Series, and whole targets, left out to keep this page within its bounds."}
	stackInfo = family{"stack_info", "The runtime of a stack that is not written in Go, and what a reader of its metrics must know."}
)

// Write writes a finished result.
func Write(w io.Writer, r *result.Result) error {
	var counted, rest page
	all, left := subjects(r, nil)
	for _, s := range all {
		c := countsOf(s.trials)
		if c.requests.Due() > 0 { // an imported benchmark has no calls
			counted.outcomes(requests, s.labels(), c.requests)
		}
		if !c.latency.IsZero() {
			counted.histogram(s.labels(), &c.latency)
		}
	}
	rest.settled(r, all, left, true)
	if err := counted.write(w); err != nil {
		return err
	}
	return rest.write(w)
}

type subjectTrials struct {
	Subject
	trials []*result.Trial
}

// subjects groups the trials, after the subjects that are planned, and counts the subjects that are past the bound.
func subjects(r *result.Result, planned []Subject) (all []subjectTrials, left int) {
	places := map[Subject]int{}
	place := func(s Subject) int {
		if _, known := places[s]; !known {
			places[s] = len(all)
			all = append(all, subjectTrials{Subject: s})
		}
		return places[s]
	}
	for _, s := range planned {
		place(s)
	}
	for _, t := range digest.Trials(r) {
		n := place(SubjectOf(r.VariantOf(t), t.Role))
		all[n].trials = append(all[n].trials, t)
	}
	return all[:min(len(all), maxSubjects)], max(len(all)-maxSubjects, 0)
}

// settled adds all that changes only when a trial ends.
func (p *page) settled(r *result.Result, all []subjectTrials, left int, final bool) {
	p.add(info, labels{"version", r.Tool.Version}, 1)
	if final {
		p.flag(complete, nil, r.Complete)
		p.flag(passed, nil, r.Complete && verdict.Shortfall(r) == nil)
	}
	var end float64
	for _, t := range digest.Trials(r) {
		if !t.StartedAt.IsZero() {
			end = max(end, float64(t.StartedAt.UnixMilli())/1000+t.ElapsedS)
		}
	}
	p.positive(ended, nil, end)
	for _, s := range all {
		p.totals(s.labels(), s.trials)
		if s.trials != nil && s.trials[0].StackRuntime != "" {
			t := s.trials[0]
			p.add(stackInfo, s.labels().with("stack", t.Stack, "runtime", t.StackRuntime, "caveat", t.StackCaveat), 1)
		}
		// A search's trials each have another load, and a profile slows its server.
		if s.trials != nil && slices.Contains(result.Compared, s.Role) {
			p.gauges(s.labels(), s.trials)
		}
	}
	p.verdicts(r)
	p.capacities(r)
	p.costs(r)
	p.advice(r.Advice)
	p.add(omitted, nil, float64(p.omitted+left))
}
