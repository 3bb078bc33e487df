package terminal

import (
	"fmt"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

func heldCounts(t *result.Trial) []string {
	h := t.Held
	if h == nil {
		return nil
	}
	rows := [][]string{{"asked for", units.Count(h.Asked)}}
	add := func(shown bool, name string, n int64) {
		if shown {
			rows = append(rows, []string{name, units.Count(n), units.Share(n, h.Asked)})
		}
	}
	add(true, "opened", h.Opened)
	add(true, "failed", h.Failed)
	add(h.Untried > 0, "untried, for a limit of the generator", h.Untried)
	add(true, "dropped by the server", h.Dropped)
	add(h.Abandoned > 0, "abandoned with a call", h.Abandoned)
	add(true, "held at the end", h.AtEnd)
	return slices.Concat(labelled("Held", columns("lrr", rows)...), labelled("Not opened", errorTexts(h.Failures)...), labelled("Dropped", errorTexts(h.Drops)...))
}

func heldSetup(t *result.Trial) []string {
	h := t.Held
	if h == nil || h.Opened == 0 {
		return nil
	}
	text := units.Number(h.SetupRate) + " connections a second, over " + units.Seconds(h.SetupS)
	if h.Requests > 0 {
		text += ", with " + units.Counted(h.Requests, "request") + " to show that the server had accepted them"
	}
	var rows times
	rows.add("Set-up time", &h.SetupTimes)
	return append(sentence("Set-up rate", text), rows.lines("It runs from a connection's due time until the server has answered on it.")...)
}

func heldMemory(t *result.Trial) []string {
	h := t.Held
	if h == nil {
		return nil
	}
	each := func(m *result.HeldMemory) string {
		if m == nil || m.PerConnectionBytes == nil {
			return "not known: " + h.WhyUndivided(m)
		}
		return fmt.Sprintf("%s per connection, from %s to %s", units.Size(*m.PerConnectionBytes), units.Size(float64(m.BeforeBytes)), units.Size(float64(m.HeldBytes)))
	}
	server := each(h.Server)
	if h.Server == nil && t.Server == nil {
		server = "not watched; give its process id with --pid"
	}
	return slices.Concat(sentence("Memory", "server: "+server), sentence("", "generator: "+each(h.Generator)), sentence("", digest.HeldNote))
}
