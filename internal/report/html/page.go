package html

import (
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// page is all that the template draws.
type page struct {
	Summary  summary
	Sections []section
	Command  string
	Tool     string
}

// section is some of: bars, charts, a note on those, and the digest's words, in that order.
type section struct {
	Title string
	Bars  []bars
	Deck  *deck
	// More is the words past shownProse parts, which are folded so that a browser need not lay them out.
	Prose, More []prose
	Note        string
}

func (s section) empty() bool { return len(s.Bars)+len(s.Prose) == 0 && s.Deck == nil }

// Bounds on the data of a page's charts.
const (
	deckBytes  = 100_000   // of any deck but the trials'
	trialBytes = 3_000_000 // of theirs
)

func compose(r *result.Result) *page {
	d, all := digest.Of(r), groupsOf(r, result.Compared...)
	caveats := caveatsOf(r, d)
	words := &room{bytes: textBytes}
	// with adds the digest's words to a section. What is asked for first is the last to be left out.
	with := func(s section, parts ...digest.Section) section {
		for _, part := range parts {
			switch p := words.prose(part); {
			case p.empty():
			case len(s.Prose) < shownProse:
				s.Prose = append(s.Prose, p)
			default:
				s.More = append(s.More, p)
			}
		}
		return s
	}
	// about takes the findings that belong beside a chart. The others get sections of their own.
	findings := slices.Clone(d.Findings)
	about := func(titles ...string) (taken []digest.Section) {
		for _, title := range titles {
			findings = slices.DeleteFunc(findings, func(s digest.Section) bool {
				if !strings.HasPrefix(s.Title, title) {
					return false
				}
				taken = append(taken, s)
				return true
			})
		}
		return taken
	}
	figures := with(section{Title: "Figures"}, d.Figures...)
	checked := with(section{Title: "Checks"}, digest.Section{Tables: []digest.Table{digest.CheckTable(d.Checks)}})
	end := []section{
		with(section{Title: "Caveats"}, digest.Section{Facts: caveats}),
		with(section{Title: "Conditions"}, digest.Section{Facts: slices.Concat(d.Conditions, hosts(r))}),
	}
	sections := []section{
		with(section{Title: "Advice"}, about("The path through", "The evidence", "Apart or together")...),
		with(curves(r), about("Load curves")...),
		with(sweeps(r, all), about("A million connections")...),
		with(overloads(r, all), about("Overload")...),
		with(capacities(r), about("Capacity", "The search for")...),
		with(ranking(r), about("Verdicts")...),
		figures, checked,
		with(costs(r), about("Cost", "The parts of the cost")...),
		percentiles(r, all), latencyParts(r, all), timelines(r), collection(r),
		with(section{Title: "Findings"}, findings...),
	}
	if words.leftOut > 0 {
		cut := digest.Fact{Label: "Shortened", Lines: []string{
			"To stay small, this page leaves out " + units.Counted(words.leftOut, "line") + " of its text and tables. The Markdown report has them all.",
		}}
		caveats = append(caveats, cut)
		end[0].Prose = append(end[0].Prose, prose{Facts: []fact{{Label: cut.Label, Lines: cut.Lines}}})
	}
	return &page{
		Summary: summarize(r, d, all, caveats), Sections: slices.DeleteFunc(append(sections, end...), section.empty),
		Command: commands(r), Tool: sentences(r.Tool.Name, r.Tool.Version),
	}
}

// Anchor names the section in a link.
func (s section) Anchor() string { return strings.ReplaceAll(strings.ToLower(s.Title), " ", "-") }
