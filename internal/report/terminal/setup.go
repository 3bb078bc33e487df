package terminal

import (
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

func setup(t *result.Trial) []string {
	lines := sentence("Target", t.Target)
	if t.URL != t.Target {
		lines = append(lines, sentence("URL", t.URL)...)
	}
	for _, f := range digest.Stacks(t) {
		lines = append(lines, sentence(f.Label, f.Lines[0])...)
	}
	return slices.Concat(lines,
		sentence("Settings", digest.Settings(t, nil)),
		sentence("Protocol", t.Protocol),
		sentence("Proxy", digest.Proxy(t)),
		labelled("Address", addresses(t)...),
		loads(digest.Groups(t)),
		sentence("Warm-up", digest.Warmups([]*result.Trial{t})),
	)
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

func loads(groups []result.Group) []string {
	if len(groups) == 1 {
		return slices.Concat(sentence("Load", digest.LoadModel(groups[0].Load)), sentence("Connections", digest.Pool(groups[0].Load)))
	}
	var lines []string
	for _, g := range groups {
		about := digest.GroupName(g.Name) + ": " + strings.Join(g.Calls, ", ")
		if g.Protocol != "" {
			about += " (" + g.Protocol + ")"
		}
		lines = slices.Concat(lines, sentence("Group", about), sentence("", digest.LoadModel(g.Load)), sentence("", "connections: "+digest.Pool(g.Load)))
	}
	return lines
}
