package result

import "slices"

// Stage is a stretch of a load. It holds the calls that fell due in it, and its RPS counts the
// successes that came in it.
type Stage struct {
	Group     string  `json:"group,omitempty"`
	Name      string  `json:"name,omitempty"`
	StartS    float64 `json:"start_s"`
	DurationS float64 `json:"duration_s"`
	Model     string  `json:"model"`
	// From and To are the rate or the concurrency at its two ends.
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Metrics
}

// addStage adds a stage of a concurrent trial, which times it from its own start.
func (t *Trial) addStage(other *Stage) {
	place := len(t.Stages)
	for i := range t.Stages {
		known := &t.Stages[i]
		if known.Group != other.Group {
			continue
		}
		if known.StartS == other.StartS {
			known.add(other)
			return
		}
		place = i + 1 // the trials before were cut short, so it follows the last of its group
	}
	stage := Stage{Group: other.Group, Name: other.Name, StartS: other.StartS, Model: other.Model}
	stage.add(other)
	t.Stages = slices.Insert(t.Stages, place, stage)
}

// add leaves the rates as counts, until finish.
func (s *Stage) add(other *Stage) {
	durationS := max(s.DurationS, other.DurationS)
	s.To = s.levelAt(durationS) + other.levelAt(durationS)
	s.From += other.From
	s.DurationS = durationS
	s.Metrics.Add(other.scaled(other.DurationS))
}

// levelAt follows the stage's slope, also past the point at which it was cut short.
func (s *Stage) levelAt(atS float64) float64 {
	if s.DurationS <= 0 {
		return s.From
	}
	return max(s.From+(s.To-s.From)*(atS/s.DurationS), 0)
}

func (s *Stage) finish() {
	s.From = denoised(s.From)
	s.To = denoised(s.To)
	s.spreadOver(s.DurationS)
}
