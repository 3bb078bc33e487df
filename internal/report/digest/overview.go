package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// firstScreen is how many of a kind an overview lists.
const firstScreen = 3

// Overview is a first screen, for a format that has room for one before the sections.
type Overview struct {
	About, Question, Answer string
	Tiles                   []Tile
	Sure                    []string // how far to trust the answer
	Checks                  []Check  // the failures first
	AllChecks               string   // a count, where not all are listed
	Cost                    *CostCard
	// Caveats are what a reader must know before trusting the answer, the gravest first.
	Caveats []Fact
}

// Tile is a value of a result that has only one row of them.
type Tile struct {
	Name  string
	Value Cell
}

// Overview sums up the digest.
func (d *Digest) Overview() Overview {
	r := d.result
	o := Overview{
		About:    about(r),
		Question: cmp.Or(d.Question, question(r)),
		Answer:   d.Conclusion,
		Tiles:    tiles(d.own),
		Sure:     sureness(d.Rounds, r.Capacity),
		Cost:     costCard(r),
		Caveats:  d.allCaveats(r),
	}
	if o.Answer == "" && o.Tiles == nil {
		o.Answer = "This result has no verdict. What was measured is below."
	}
	if slices.ContainsFunc(o.Tiles, func(t Tile) bool { return t.Value.Few }) {
		o.Sure = append(o.Sure, fewNote)
	}
	toned := func(tone Tone) []Check {
		return Filter(d.Checks, func(c Check) bool { return c.Status().Tone == tone })
	}
	o.Checks = first(slices.Concat(toned(Bad), toned(Unsure), toned(Good)), firstScreen)
	if len(d.Checks) > firstScreen {
		o.AllChecks = fmt.Sprintf("All %d checks, of which %d failed", len(d.Checks), len(toned(Bad)))
	}
	return o
}

// Gravest returns the caveats that the first screen has room for.
func (o Overview) Gravest() []Fact { return first(o.Caveats, firstScreen) }

// Gist is a fact's first line or row, cut short after a word.
func (f Fact) Gist() string {
	if len(f.Lines) > 0 {
		return gist(f.Lines[0])
	}
	var texts []string
	for i, cell := range f.Table.Rows[0] {
		texts = append(texts, f.Table.Headings[i].Joint, cell.String())
	}
	return gist(Sentences(texts...))
}

func gist(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	short := Clip(text, 170)
	if space := strings.LastIndexByte(short, ' '); short != text && space > len(short)/2 {
		return short[:space] + " …"
	}
	return short
}

func about(r *result.Result) string {
	text := units.Counted(len(r.Trials), "trial")
	if len(r.Trials) > 0 && !r.Trials[0].StartedAt.IsZero() {
		text += " · " + r.Trials[0].StartedAt.UTC().Format("2 January 2006, 15:04 UTC")
	}
	return text
}

// question stands in for one that the scenario did not ask.
func question(r *result.Result) string {
	targets := distinct(Map(r.Variants(), func(v result.Variant) string { return v.Target }))
	who := units.List(targets)
	if len(targets) > 4 {
		who = units.Counted(len(targets), "target")
	}
	keys := units.List(Map(r.Sweep, func(a result.Axis) string { return a.Key }))
	switch {
	case len(targets) == 0:
		return "What was measured?"
	case len(r.Capacity) > 0 && onlySearched(r):
		return "How much load can " + who + " take?"
	case len(r.Sweep) > 0 && len(targets) > 1:
		return "How do " + who + " change with " + keys + "?"
	case len(r.Sweep) > 0:
		return "How does " + who + " change with " + keys + "?"
	case len(targets) > 1:
		return "How do " + who + " compare?"
	}
	return "How does " + who + " perform?"
}

func tiles(own []Rounds) (all []Tile) {
	for _, t := range first(resultTables(own), 1) {
		for i, h := range t.Headings {
			if len(t.Rows) == 1 && !h.Words && !h.minor {
				all = append(all, Tile{h.Text, t.Rows[0][i]})
			}
		}
	}
	return all
}

func sureness(all []Rounds, searches []result.Capacity) []string {
	if all == nil {
		return searchSureness(searches)
	}
	counts := Map(all, func(r Rounds) int { return len(r.Trials) })
	fewest := slices.Min(counts)
	switch most := slices.Max(counts); {
	case most == 1 && len(all) == 1:
		t := all[0].Trials[0]
		extent := clauses{"One trial"}
		extent.add(t.Requests.Due() > 0, "of %s", units.Counted(t.Requests.Due(), "call"))
		extent.value("in %s", Seconds.positive(t.DurationS))
		return []string{Sentences(extent...) + ". It has no interval: only more rounds show how far another would differ."}
	case most == 1:
		return []string{"One round of each, which gives no interval."}
	case fewest == most:
		return []string{units.Counted(most, "round") + " of each."}
	default:
		return []string{fmt.Sprintf("From %d to %d rounds of each.", fewest, most)}
	}
}

func searchSureness(all []result.Capacity) (lines clauses) {
	for _, c := range first(all, firstScreen) {
		var bounds clauses
		bounds.value("met the thresholds at %s", RPS.optional(c.RPSLow))
		bounds.value("missed them at %s", RPS.optional(c.RPSHigh))
		longer := "No"
		if c.Confirmed {
			longer = "A"
		}
		lines.add(bounds != nil, "%s %s. %s longer trial confirmed it.", VariantName(c.Target, c.Settings), units.List(bounds), longer)
	}
	lines.add(lines == nil, "No trial gave a value to judge.")
	return lines
}

func (d *Digest) allCaveats(r *result.Result) []Fact {
	var incomplete, limited, extrapolated clauses
	incomplete.add(!r.Complete, "Not every planned trial ran to its end.")
	names := generatorLimited(r)
	limited.add(names != nil, "The generator was the limit, so the server may do better than shown, for %s.", Few(names))
	guessed := Filter(r.Costs, func(c result.Cost) bool { return c.Extrapolated })
	extrapolated.add(guessed != nil, "No trial ran near the load that is priced, for %s.", Few(Map(guessed, costName)))
	for _, c := range guessed {
		extrapolated = append(extrapolated, Map(c.Notes, func(note string) string { return costName(c) + ": " + note })...)
	}
	all := nonEmptyFacts(fact("Incomplete", incomplete...), fact("Generator-limited", limited...), fact("Extrapolated", extrapolated...))
	for _, s := range d.About(Caveats, Run, Trouble, Findings, Conditions) {
		all = append(all, Filter(s.Facts, func(f Fact) bool { return f.Caveat || s.Topic == Caveats || s.Topic == Trouble })...)
	}
	return all
}

func generatorLimited(r *result.Result) (names []string) {
	for _, t := range Filter(Trials(r), isCompared) {
		if t.GeneratorBusy() || t.GeneratorLate() {
			names = append(names, r.VariantOf(t).String())
		}
	}
	for _, c := range r.Capacity {
		if c.Bottleneck == result.LimitGenerator {
			names = append(names, VariantName(c.Target, c.Settings))
		}
	}
	for _, o := range r.Overloads {
		if o.GeneratorLimited {
			names = append(names, VariantName(o.Target, o.Settings))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
