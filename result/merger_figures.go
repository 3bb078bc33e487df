package result

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

// figuresSum adds up the figures of calls that ran side by side.
type figuresSum struct {
	sum Metrics
	// notAnEcho is true once a shard's messages did not each have one response. Then the whole has no round trip either.
	notAnEcho bool
}

// add takes the window that the rates are of.
func (s *figuresSum) add(f *Metrics, windowS float64) {
	s.sum.add(f, windowS)
	s.notAnEcho = s.notAnEcho || f.Stream != nil && f.Stream.Received > 0 && f.Histograms.RoundTrip.IsZero()
}

func (s *figuresSum) total(windowS float64) Metrics {
	if s.notAnEcho {
		s.sum.Histograms.RoundTrip = Histogram{}
	}
	s.sum.finish(windowS)
	return s.sum
}

// callSum adds up one named call. Its window is that of its group, which may end before the trial's.
type callSum struct {
	figures figuresSum
	windowS float64
}

// addCalls takes the window of each of the trial's groups.
func (s *trialSum) addCalls(t *Trial, windowsS []float64, startS float64) {
	byCall := map[string]float64{}
	for i := range min(len(t.Groups), len(windowsS)) {
		for _, name := range t.Groups[i].Calls {
			byCall[name] = min(max(windowsS[i], 0), t.DurationS)
		}
	}
	for name, figures := range t.Calls {
		windowS, grouped := byCall[name]
		if !grouped {
			windowS = t.DurationS
		}
		call := cmp.Or(s.calls[name], &callSum{})
		call.figures.add(&figures, windowS)
		call.windowS = max(call.windowS, startS+windowS)
		s.calls[name] = call
	}
}

// stageSum adds up one stage, which each shard times from its own start.
type stageSum struct {
	stage   Stage
	figures figuresSum
	slope   float64 // of the level, in a second
}

func (s *trialSum) addStages(stages []Stage) {
	for i := range stages {
		more := &stages[i]
		place := slices.IndexFunc(s.stages, func(known *stageSum) bool {
			return known.stage.Group == more.Group && known.stage.StartS == more.StartS
		})
		if place < 0 { // those before were cut short, so it follows the last of its group
			place = len(s.stages)
			for n, known := range s.stages {
				if known.stage.Group == more.Group {
					place = n + 1
				}
			}
			s.stages = slices.Insert(s.stages, place, &stageSum{stage: Stage{Group: more.Group, Name: more.Name, StartS: more.StartS, Model: more.Model}})
		}
		sum := s.stages[place]
		sum.stage.DurationS = max(sum.stage.DurationS, more.DurationS)
		sum.stage.From += more.From
		if more.DurationS > 0 {
			sum.slope += (more.To - more.From) / more.DurationS
		}
		sum.figures.add(&more.Metrics, more.DurationS)
	}
}

func (s *stageSum) total() Stage {
	stage := s.stage
	stage.From, stage.To = level(stage.From), level(stage.From+s.slope*stage.DurationS)
	stage.Metrics = s.figures.total(stage.DurationS)
	return stage
}

// level rounds off what dividing a rate and adding it up again has left, so that three thirds of 1000 are 1000.
func level(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(max(x, 0), 'f', 6, 64), 64)
	return rounded
}

// regular reports whether Add could have made the series.
func (s *Series) regular() bool {
	if len(s.Intervals) == 0 {
		return true
	}
	times := s.IntervalMS / FirstInterval.Milliseconds()
	return len(s.Intervals) <= maxIntervals && s.IntervalMS%FirstInterval.Milliseconds() == 0 && times > 0 && times&(times-1) == 0 && times <= 1<<20
}

// addShifted adds a regular series that began so much later. Each of its intervals goes whole into
// the one that holds its middle, so no call is lost, and none moves by more than half an interval.
func (s *Series) addShifted(other *Series, by time.Duration) {
	if len(other.Intervals) == 0 {
		return
	}
	s.IntervalMS = cmp.Or(s.IntervalMS, other.IntervalMS)
	for s.IntervalMS < other.IntervalMS {
		s.halve()
	}
	width := time.Duration(other.IntervalMS) * time.Millisecond
	for i := range other.Intervals {
		v := &other.Intervals[i]
		s.addToInterval(by+time.Duration(i)*width+width/2, Requests{OK: v.OK, Failed: v.Failed, Unsent: v.Unsent}, &v.Latency)
	}
	s.addPeaks(other, by)
}

// networkSum adds up what the shards saw of their connections.
type networkSum struct {
	sum         *Network
	rtt, jitter weighted
	// rises holds, as successes, how far each counter rose in each interval.
	rises map[string]*Series
}

func (s *networkSum) add(t *Trial, start time.Duration) {
	more := t.Network
	if more == nil {
		return
	}
	if s.sum == nil {
		s.sum, s.rises = &Network{}, map[string]*Series{}
	}
	n := s.sum
	n.Connects.Merge(&more.Connects)
	n.Handshakes.Merge(&more.Handshakes)
	n.FirstBytes.Merge(&more.FirstBytes)
	n.ConnectTimes.Merge(&more.ConnectTimes)
	n.Negotiated = cmp.Or(n.Negotiated, more.Negotiated)
	n.ConnectWaitS += more.ConnectWaitS
	s.rtt.add(more.RTTMS, t.Connections.Opened)
	s.jitter.add(more.JitterMS, t.Connections.Opened)
	if more.MinRTTMS != nil && (n.MinRTTMS == nil || *more.MinRTTMS < *n.MinRTTMS) {
		n.MinRTTMS = more.MinRTTMS
	}
	if more.Retransmits != nil {
		n.Retransmits = new(*cmp.Or(n.Retransmits, new(int64)) + *more.Retransmits)
	}
	if more.Frames != nil {
		n.Frames = orEmpty(n.Frames)
		addCounts(n.Frames, more.Frames)
	}
	for name, series := range more.TimeSeries {
		rises := cmp.Or(s.rises[name], &Series{})
		s.rises[name] = rises
		for i := 1; i < len(series.AtS); i++ {
			rises.Add(start+OfSeconds(series.AtS[i]), Requests{OK: int64(series.Values[i] - series.Values[i-1])}, &Histogram{})
		}
	}
}

func (s *networkSum) total() *Network {
	n := s.sum
	if n == nil {
		return nil
	}
	n.Summarize()
	n.RTTMS, n.JitterMS = s.rtt.mean(), s.jitter.mean()
	for name, rises := range s.rises {
		var count int64
		n.TimeSeries.Count(name, 0, 0)
		for i := range rises.Intervals {
			count += rises.Intervals[i].OK
			n.TimeSeries.Count(name, float64(int64(i+1)*rises.IntervalMS)/1000, float64(count))
		}
	}
	return n
}

// weighted is the mean of a figure that not every shard has.
type weighted struct{ sum, weight float64 }

func (w *weighted) add(value *float64, weight int64) {
	if value != nil {
		w.sum += *value * float64(weight)
		w.weight += float64(weight)
	}
}

func (w weighted) mean() *float64 {
	if w.weight <= 0 {
		return nil
	}
	return new(w.sum / w.weight)
}

// addBounded adds amounts by text. Past maxMergedTexts, new texts count under rest, the smallest amounts first.
func addBounded[N int64 | float64](into, more map[string]N, rest string) {
	for _, text := range slices.SortedFunc(maps.Keys(more), func(a, b string) int { return cmp.Or(cmp.Compare(more[b], more[a]), cmp.Compare(a, b)) }) {
		if _, known := into[text]; known || len(into) < maxMergedTexts {
			into[text] += more[text]
		} else {
			into[rest] += more[text]
		}
	}
}
