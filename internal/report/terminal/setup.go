package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

func setup(t *result.Trial) []string {
	lines := sentence("Target", t.Target)
	if t.URL != t.Target {
		lines = append(lines, sentence("URL", t.URL)...)
	}
	return slices.Concat(lines,
		sentence("Settings", settings(t)),
		sentence("Protocol", t.Protocol),
		labelled("Address", addresses(t)...),
		loads(groupsOf(t)),
	)
}

func settings(t *result.Trial) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(t.Settings)) {
		pairs = append(pairs, key+"="+t.Settings[key])
	}
	return strings.Join(pairs, ", ")
}

func addresses(t *result.Trial) []string {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(t.Addresses)) {
		row := []string{name}
		if a := t.Addresses[name]; len(t.Addresses) > 1 {
			row = append(row, units.Counted(a.Connections, "connection"), units.Counted(a.Requests, "request"))
		}
		rows = append(rows, row)
	}
	return columns("lrr", rows)
}

// groupsOf returns at least one group.
func groupsOf(t *result.Trial) []result.Group {
	if len(t.Groups) == 0 {
		return []result.Group{{Load: t.Load}}
	}
	return t.Groups
}

func usesModel(t *result.Trial, model string) bool {
	return slices.ContainsFunc(groupsOf(t), func(g result.Group) bool { return g.Load.Model == model })
}

func groupName(name string) string { return cmp.Or(name, "(no group)") }

func loads(groups []result.Group) []string {
	if len(groups) == 1 {
		return slices.Concat(sentence("Load", loadModel(groups[0].Load)), sentence("Connections", pool(groups[0].Load)))
	}
	var lines []string
	for _, g := range groups {
		about := groupName(g.Name) + ": " + strings.Join(g.Calls, ", ")
		if g.Protocol != "" {
			about += " (" + g.Protocol + ")"
		}
		lines = slices.Concat(lines, sentence("Group", about), sentence("", loadModel(g.Load)), sentence("", "connections: "+pool(g.Load)))
	}
	return lines
}

func loadModel(load result.Load) string {
	upTo := ""
	if load.Stages > 1 {
		upTo = units.Counted(load.Stages, "stage") + " of up to "
	}
	text := "closed loop, " + upTo + units.Counted(load.Concurrency, "call") + " in flight"
	if load.Model == result.OpenLoop {
		text = fmt.Sprintf("open loop, %s%s a second, %s arrivals", upTo, humanize.Commaf(load.Rate), load.Arrival)
	}
	if load.ThinkS > 0 {
		text += ", " + units.Setting(load.ThinkS) + " of think time"
	}
	var limits []string
	if load.DurationS > 0 {
		limits = append(limits, units.Setting(load.DurationS))
	}
	if load.Requests > 0 {
		limits = append(limits, units.Counted(load.Requests, "request"))
	}
	if len(limits) > 0 {
		text += ", for " + strings.Join(limits, " or ")
	}
	if load.WarmupS > 0 {
		text += " after " + units.Setting(load.WarmupS) + " of warm-up"
	}
	return text
}

func pool(load result.Load) string {
	if load.Connections == 0 {
		return "one per call in flight"
	}
	return units.Count(int64(load.Connections))
}
