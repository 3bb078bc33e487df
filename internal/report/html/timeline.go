package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// timelines draws each trial as finely as its share of trialBytes allows. Those with a flame graph are served first, and get more.
func timelines(r *result.Result) section {
	s := section{Title: "Timeline"}
	order, shares := make([]int, len(r.Trials)), 0
	claim := func(i int) int {
		if flameOf(&r.Trials[i]) != nil {
			return 8
		}
		return 1
	}
	for i := range order {
		order[i], shares = i, shares+claim(i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return claim(b) - claim(a) })
	views := make([]packed, len(order))
	left := trialBytes
	leftOut := 0
	start := maxSteps
	for _, i := range order {
		t, allowed := &r.Trials[i], left*claim(i)/shares
		shares -= claim(i)
		// Trials are much alike, so each begins near where the last one ended.
		for maximum := start; maximum >= fewestSteps; maximum /= 2 {
			v := timeline(t, maximum)
			if v.empty() {
				break
			}
			v.label = trialName(r, t)
			views[i], start = v.pack(), min(2*maximum, maxSteps)
			if len(views[i].JSON) <= allowed {
				break
			}
		}
		if cost := len(views[i].JSON) + len(views[i].Label); cost <= left {
			left -= cost
		} else {
			views[i] = packed{}
			leftOut++
		}
	}
	d, first := &deck{Picker: "Trial"}, opening(r, order)
	for i, v := range views {
		if v.JSON != "" {
			if i == first {
				d.Chosen = len(d.Views)
			}
			d.Views = append(d.Views, v)
		}
	}
	if leftOut > 0 {
		d.Note = "To keep the page small, the picker leaves out " + units.Counted(leftOut, "trial") + "."
	}
	if d.Views != nil {
		s.Deck = d
	}
	return s
}

// opening is the trial to show first: one with a flame graph, or else the first that is no step of a search, or else a search's last.
func opening(r *result.Result, order []int) int {
	for _, i := range order {
		if r.Trials[i].Role != result.RoleSearch {
			return i
		}
	}
	return len(order) - 1
}

func trialName(r *result.Result, t *result.Trial) string {
	name := r.VariantOf(t).String()
	switch {
	case t.Role == result.RoleProfile:
		name += ", profiled"
	case t.Role == result.RoleSearch && t.Load.Model == result.OpenLoop:
		name += fmt.Sprintf(", search trial %d at %s/s", t.Round, units.Number(t.Load.Rate))
	case t.Role == result.RoleSearch:
		name += fmt.Sprintf(", search trial %d with %d in flight", t.Round, t.Load.Concurrency)
	default:
		name = sentences(fmt.Sprintf("%s, round %d", name, t.Round), under(t.Role))
	}
	if t.Shard > 0 {
		name += fmt.Sprintf(", shard %d", t.Shard)
	}
	if t.Interrupted {
		name += ", interrupted"
	} else if !t.Whole() {
		name += ", incomplete"
	}
	return name
}

// timeline has at most that many steps in a line, and bounds all else in proportion.
func timeline(t *result.Trial, maximum int) view {
	s := stepsOf(t, maximum)
	v := view{End: s.endS, Step: s.widthS, Flame: prune(flameOf(t), 4*maximum)}
	of := func(title string, y axis, lines ...line) chart {
		for i := range lines {
			lines[i].Pen = i
		}
		return chart{Title: label(title), Y: y, Lines: lines}
	}
	var notes []string
	throughput, latency := "Throughput", "Latency"
	if t.Stream != nil {
		throughput, latency = "Calls and streams that ended", "Their length"
	}
	charts := []chart{
		of(throughput, axis{Unit: perSecond}, line{Name: "successes", Y: s.rate(successes)}),
		of(latency, latencyAxis, line{Name: "p50", Y: s.quantile(0.5)}, line{Name: "p99", Y: s.quantile(0.99)}, line{Name: "slowest", Y: s.quantile(1)}),
		{Title: "Heat map", Y: latencyAxis, Heat: s.heat(min(max(maximum/2, 16), 40))},
	}
	if t.Requests.Loss() > 0 {
		// Over the whole width, so that the failures at a trial's very end still show.
		whole := steps{s.intervals, s.widthS, float64(len(s.intervals)) * s.widthS}
		charts = append(charts, of("Errors", axis{Unit: perSecond},
			line{Name: "failed", Y: whole.rate(func(v *result.Interval) int64 { return v.Failed })},
			line{Name: "unsent", Y: whole.rate(func(v *result.Interval) int64 { return v.Unsent })}))
	} else if s.intervals != nil {
		notes = append(notes, "No call failed.")
	}
	cpu, memory, gc, pauses, series := probed(t, maximum)
	series, more := firstOf(series, max(maximum/8, 4), "series")
	v.Linked = drawn(append(charts, append([]chart{
		of("CPU", axis{Unit: cores}, cpu...), of("Memory", axis{Unit: size}, memory...),
		of("Garbage collections", axis{Unit: perSecond}, gc...), of("Share of time in GC pauses", axis{Unit: share}, pauses...),
	}, series...)...)...)
	if s.intervals != nil {
		notes = append(notes, "Calls count in the step of "+units.Setting(s.widthS)+" in which they ended, and its p99 needs 100 of them.")
	}
	marks, fewer := firstOf(slices.Concat(eventMarks(t), spikeMarks(t), stageMarks(t)), maximum/4, "marks")
	v.Marks = marks
	v.Note = label(sentences(append([]string{more, fewer}, notes...)...))
	slices.SortStableFunc(v.Marks, func(a, b mark) int { return cmp.Compare(a.From, b.From) })
	return v
}

// probed returns the lines of the server and its services, and a chart for each series that the user named.
func probed(t *result.Trial, maximum int) (cpu, memory, gc, pauses []line, series []chart) {
	add := func(to *[]line, name string, track *result.TimeSeries) {
		if track != nil && len(*to) < maxLines {
			*to = append(*to, seriesLine(name, track, maximum))
		}
	}
	for _, service := range append([]string{""}, slices.Sorted(maps.Keys(t.Services))...) {
		name := cmp.Or(service, result.TheServer)
		process := result.OrZero(t.Process(service)).TimeSeries
		runtime := runtimeOf(t, name).TimeSeries
		add(&cpu, name, process[result.SeriesCPU])
		add(&cpu, sentences(service, "throttled"), process[result.SeriesThrottled])
		add(&memory, sentences(service, "resident"), process[result.SeriesRSS])
		add(&memory, sentences(service, "heap"), runtime[result.SeriesHeap])
		add(&memory, sentences(service, "live heap"), runtime[result.SeriesHeapLive])
		add(&gc, name, runtime[result.SeriesGCCycles])
		add(&pauses, name, runtime[result.SeriesGCPause])
		timeSeries := result.OrZero(t.Insights[name]).Series
		for _, key := range slices.Sorted(maps.Keys(timeSeries)) {
			c := chart{Title: label(key), Lines: []line{seriesLine(name, timeSeries[key], maximum)}}
			if metric, _, _ := strings.Cut(key, "{"); result.OrZero(timeSeries[key]).Counter {
				c.Y.Unit = perSecond
			} else if strings.HasSuffix(metric, "_bytes") {
				c.Y.Unit = size
			} else if strings.HasSuffix(metric, "_seconds") {
				c.Y.Unit = seconds
			}
			series = append(series, c)
		}
	}
	return cpu, memory, gc, pauses, series
}

func eventMarks(t *result.Trial) []mark {
	return each(t.Events, func(e result.Event) mark {
		if e.Error != "" {
			e.Action += " (failed: " + e.Error + ")"
		}
		return mark{Kind: "event", From: e.AtS, Label: label(e.Action)}
	})
}

// spikeMarks puts the highest first.
func spikeMarks(t *result.Trial) []mark {
	spikes := slices.SortedStableFunc(slices.Values(result.OrZero(t.Explanation).Spikes), func(a, b result.Spike) int { return cmp.Compare(b.PeakMS, a.PeakMS) })
	return each(spikes, func(s result.Spike) mark {
		causes := strings.Join(each(s.Causes, func(c result.Cause) string { return c.Evidence }), "; ")
		return mark{"spike", s.AtS, s.AtS + s.DurationS, label(units.Milliseconds(s.PeakMS) + ": " + cmp.Or(causes, "nothing that was watched coincided"))}
	})
}

func stageMarks(t *result.Trial) []mark {
	if len(t.Stages) < 2 {
		return nil
	}
	return each(t.Stages, func(s result.Stage) mark {
		level := digest.Level(s.From)
		if s.To != s.From {
			level += " to " + digest.Level(s.To)
		}
		level += map[bool]string{true: "/s", false: " in flight"}[s.Model == result.OpenLoop]
		return mark{Kind: "stage", From: s.StartS, Label: label(sentences(s.Group, cmp.Or(s.Name, level)))}
	})
}
