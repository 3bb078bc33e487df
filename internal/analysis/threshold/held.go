package threshold

import (
	"errors"

	"rpclab/result"
)

const aSize = "a size with its unit, such as 20KB"

var heldMetrics = map[string]metric{
	"held": {
		unit: percent, wants: "a share of the connections, such as 99.9%", traits: higherIsBetter | countsFailedSetups | countsDrops,
		measure: shareOfAsked(func(h *result.Held) int64 { return h.AtEnd }),
	},
	"dropped":      lostConnections(countsDrops, drops),
	"setup_errors": lostConnections(countsFailedSetups|ofSetup, failedSetups),
	"setup_rate":   {unit: perSecond, wants: aRate, traits: higherIsBetter | ofSetup, measure: whenHeld(func(h *result.Held) reading { return measured(h.SetupRate) })},

	"rss_per_connection":           {unit: bytes, wants: aSize, traits: needsServer, measure: whenHeld(func(h *result.Held) reading { return perConnection(h, h.Server) })},
	"generator_rss_per_connection": {unit: bytes, wants: aSize, measure: whenHeld(func(h *result.Held) reading { return perConnection(h, h.Generator) })},
}

func drops(h *result.Held) int64        { return h.Dropped }
func failedSetups(h *result.Held) int64 { return h.Failed + h.Untried }

func shareOfAsked(of func(*result.Held) int64) func(*result.Trial) reading {
	return whenHeld(func(h *result.Held) reading { return measured(100 * float64(of(h)) / float64(h.Asked)) })
}

func lostConnections(counts traits, of func(*result.Held) int64) metric {
	return metric{
		unit: percent, wants: "a share of the connections, such as 0.1%, or a number of them", traits: counts,
		measure: shareOfAsked(of), asCount: whenHeld(func(h *result.Held) reading { return measured(float64(of(h))) }),
	}
}

func whenHeld(measure func(*result.Held) reading) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		if t.Held == nil {
			return missing("no connection was to be held")
		}
		return measure(t.Held)
	}
}

func perConnection(h *result.Held, m *result.HeldMemory) reading {
	if m != nil && m.PerConnectionBytes != nil {
		return measured(*m.PerConnectionBytes)
	}
	if why := h.WhyUndivided(m); why != "" {
		return missing("%s", why)
	}
	return missing("not every trial has it")
}

// setups ranks the connections that opened among all that were due, with every other after them.
func setups(q float64) func(*result.Trial) reading {
	return whenHeld(func(h *result.Held) reading {
		rank := result.Rank(q, h.Asked)
		if rank > h.SetupTimes.Count() {
			return missing("falls among the connections that did not open: %d of %d", h.Asked-h.Opened, h.Asked)
		}
		return timed(h.SetupTimes.AtRank(rank), &h.SetupTimes, q)
	})
}

// IsOfHeld reports whether it is a figure of held connections.
func (f Figure) IsOfHeld() bool { return f.metric.has(ofHeld) }

// IsOfSetup reports whether it is one of setting those up.
func (f Figure) IsOfSetup() bool { return f.metric.has(ofSetup) }

// needsCalls is false of a figure that idle connections have too.
func (f Figure) needsCalls() bool { return !f.metric.has(withoutCalls) }

func (f Figure) checkHeld(s Subject) error {
	switch {
	case f.IsOfHeld() && !s.Holds:
		return errors.New("this figure is of held connections; give --hold-connections")
	case s.Idle && f.needsCalls():
		return errors.New("held connections are idle without a rate, so there is no call; limit held, dropped, setup_p99 or rss_per_connection")
	}
	return nil
}
