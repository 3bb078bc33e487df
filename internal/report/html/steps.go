package html

import (
	"cmp"
	"math"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/metric"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

const (
	maxSteps = 256
	minSteps = 16
)

// steps is a trial's series, with neighbours joined until it has few enough.
type steps struct {
	intervals    []result.Interval
	widthS, endS float64
}

func stepsOf(t *result.Trial, limit int) steps {
	all := t.Series.Intervals
	s := steps{endS: max(t.ElapsedS, t.DurationS)}
	if len(all) == 0 || t.Series.IntervalMS <= 0 {
		return s
	}
	joined := (len(all) + limit - 1) / limit
	s.widthS = float64(joined) * float64(t.Series.IntervalMS) / 1000
	s.intervals = make([]result.Interval, (len(all)+joined-1)/joined)
	for i := range all {
		into := &s.intervals[i/joined]
		into.OK += all[i].OK
		into.Failed += all[i].Failed
		into.Unsent += all[i].Unsent
		into.Latency.Add(&all[i].Latency)
	}
	if s.endS == 0 {
		s.endS = float64(len(all)) * float64(t.Series.IntervalMS) / 1000
	}
	return s
}

func (s steps) middles() (at places) {
	for i := range s.intervals {
		at = append(at, (float64(i)+0.5)*s.widthS)
	}
	return at
}

func successes(v *result.Interval) int64 { return v.OK }

// rate gives none for a last interval of which the trial took up too little to tell.
func (s steps) rate(count func(*result.Interval) int64) (rates values) {
	for i := range s.intervals {
		if width := min(s.widthS, s.endS-float64(i)*s.widthS); width >= s.widthS/2 || i == 0 && width > 0 {
			rates = append(rates, float64(count(&s.intervals[i]))/width)
		} else {
			rates = append(rates, absent)
		}
	}
	return rates
}

// quantile gives a tail percentile only where it differs from the slowest call.
func (s steps) quantile(q float64) (all values) {
	for i := range s.intervals {
		h := &s.intervals[i].Latency
		if h.IsZero() || q > 0.5 && q < 1 && result.Rank(q, h.Count()) == h.Count() {
			all = append(all, absent)
		} else {
			all = append(all, result.InMilliseconds(h.Quantile(q)))
		}
	}
	return all
}

// heat counts calls by interval, and by latency on a log scale from Low to High, which are in ms.
type heat struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Rows int     `json:"rows"`
	Max  int64   `json:"most"`
	// Columns has a letter for each cell, from the lowest up to the highest that has a call. A dot
	// is none, and "a" to "z" run from one call to Max on a log scale.
	Columns []string `json:"columns"`
}

func (s steps) heat(rows int) *heat {
	h := &heat{Low: math.Inf(1), Rows: rows}
	for i := range s.intervals {
		if l := &s.intervals[i].Latency; !l.IsZero() {
			h.Low = min(h.Low, result.InMilliseconds(max(l.Min(), 1)))
			h.High = max(h.High, result.InMilliseconds(l.Max()))
		}
	}
	if h.High == 0 {
		return nil
	}
	h.High = max(h.High, 2*h.Low) // so that a row is no thinner than the histogram's buckets
	counts := make([][]int64, len(s.intervals))
	for i := range s.intervals {
		for d, n := range s.intervals[i].Latency.Buckets() {
			row := min(int(float64(rows)*math.Log(result.InMilliseconds(max(d, 1))/h.Low)/math.Log(h.High/h.Low)), rows-1)
			counts[i] = append(counts[i], make([]int64, max(row+1-len(counts[i]), 0))...)
			counts[i][row] += n
			h.Max = max(h.Max, counts[i][row])
		}
	}
	for _, column := range counts {
		h.Columns = append(h.Columns, string(list.Map(column, func(n int64) byte {
			if n <= 0 {
				return '.'
			}
			return 'a' + byte(math.Round(25*math.Log(float64(n))/math.Log(float64(max(h.Max, 2)))))
		})))
	}
	return h
}

// minStepS keeps two readings that all but coincide from making a rate out of noise.
const minStepS = 0.05

// seriesLine draws a counter as a rate, and a gauge as its highest, in at most that many steps.
func seriesLine(name string, t *result.TimeSeries, limit int) line {
	l := line{Name: label(name)}
	if t == nil {
		return l
	}
	n := min(len(t.AtS), len(t.Values))
	if n > 0 && !t.Counter {
		l.add(max(t.AtS[0], 0), t.Values[0])
	}
	joined := max((n-2+limit)/limit, 1)
	highest := math.Inf(-1)
	from := 0
	for i := 1; i < n; i++ {
		highest = max(highest, t.Values[i])
		over := t.AtS[i] - t.AtS[from]
		if i-from < joined && i < n-1 || t.Counter && over < minStepS {
			continue
		}
		x := t.AtS[i]
		y := highest
		if t.Counter {
			x -= over / 2
			y = (t.Values[i] - t.Values[from]) / over
			if y < 0 {
				y = absent // the server restarted
			}
		}
		l.add(math.Round(1000*max(x, 0))/1000, y)
		from = i
		highest = math.Inf(-1)
	}
	return l
}

// collection has a dot for each trial, or for each stretch of a single one.
func collection(r *result.Result) section {
	trials := list.Filter(list.Pointers(r.Trials), func(t *result.Trial) bool {
		return t.Role != result.RoleProfile && t.Server != nil && t.ElapsedS > 0 && runtimeOf(t, result.TheServer).GCCycles != nil
	})
	sets, more := firstOf(list.GroupBy(trials, func(t *result.Trial) string { return t.Target }), maxLines, "targets")
	c := chart{
		Title: "Server CPU by the rate of garbage collections",
		X:     axis{Label: "collections", Unit: perSecond},
		Y:     axis{Unit: cores},
		Wide:  true,
	}
	for i, pen := range pens(r, list.Map(sets, func(same []*result.Trial) string { return same[0].Target })) {
		l := line{Name: label(sets[i][0].Target), Pen: pen, Shape: "dots"}
		for _, t := range sets[i] {
			cycles := float64(*runtimeOf(t, result.TheServer).GCCycles)
			l.add(cycles/cmp.Or(t.DurationS, t.ElapsedS), plotted(metric.CPU.Metric, metric.CPU.Observe(t)))
		}
		c.Lines = append(c.Lines, l)
	}
	note := "Each dot is a trial."
	if len(trials) == 1 {
		note = "Each dot is the stretch between two readings of the server's runtime."
		c.Lines[0].X, c.Lines[0].Y = collectionWithin(trials[0])
	}
	return section{Title: "GC against CPU", Deck: deckOf("", []view{{Charts: drawn(c)}}), Note: digest.Sentences(note, more)}
}

func collectionWithin(t *result.Trial) (rates places, cpu values) {
	cycles := maybe.OrZero(runtimeOf(t, result.TheServer).TimeSeries[result.SeriesGCCycles])
	if busy := maybe.OrZero(t.Server.TimeSeries[result.SeriesCPU]); len(busy.AtS) != len(busy.Values) {
		return nil, nil
	}
	for i := 1; i < min(len(cycles.AtS), len(cycles.Values)); i++ {
		from := cycles.AtS[i-1]
		to := cycles.AtS[i]
		if used, over := t.Server.TimeSeries[result.SeriesCPU].Rise(from, to); over > 0 && to-from >= minStepS {
			rates = append(rates, (cycles.Values[i]-cycles.Values[i-1])/(to-from))
			cpu = append(cpu, used/over)
		}
	}
	return rates, cpu
}

func runtimeOf(t *result.Trial, process string) result.Runtime {
	return maybe.OrZero(digest.Insight(t, process).Runtime)
}
