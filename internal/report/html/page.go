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
	digest.Overview
	Intervals *bars // of the comparisons that the answer rests on
	Sections  []section
	Command   string
	Tool      string
	Assets    assets
}

// section is some of: bars, charts, a note on those, and the digest's sections, in that order.
type section struct {
	Title digest.Topic
	Bars  []bars
	Deck  *deck
	Note  string
	// More is the parts past maxOpenParts, which are folded so that a browser need not lay them out.
	Parts, More []part
}

func (s section) empty() bool { return len(s.Bars)+len(s.Parts) == 0 && s.Deck == nil }

// Anchor names the section in a link.
func (s section) Anchor() string {
	return strings.ReplaceAll(strings.ToLower(string(s.Title)), " ", "-")
}

// Bounds on the data of a page's charts.
const (
	deckBytes  = 100_000   // of any deck but the trials'
	trialBytes = 3_000_000 // of theirs
)

func compose(r *result.Result) *page {
	d := digest.Of(r)
	p := &page{
		Overview:  d.Overview(),
		Intervals: deciding(r),
		Command:   digest.Commands(r),
		Tool:      digest.Sentences(r.Tool.Name, r.Tool.Version),
	}
	p.Sections = []section{
		{Title: digest.Advice},
		curves(r),
		sweeps(r, d.Rounds),
		overloads(r, d.Rounds),
		capacities(r),
		ranking(r),
		{Title: digest.Run},
		{Title: digest.Results},
		{Title: digest.Checks},
		costs(r),
		percentiles(r, d.Rounds),
		latencyParts(r, d.Rounds),
		timelines(r),
		collection(r),
		{Title: digest.Findings},
		{Title: digest.Caveats},
		{Title: digest.Conditions},
	}
	p.fill(d, digest.Hosts(r))
	p.Sections = slices.DeleteFunc(p.Sections, section.empty)
	return p
}

// section adds one at the end for a topic that has no place of its own.
func (p *page) section(topic digest.Topic) *section {
	i := slices.IndexFunc(p.Sections, func(s section) bool { return s.Title == topic })
	if i < 0 {
		i = len(p.Sections)
		p.Sections = append(p.Sections, section{Title: topic})
	}
	return &p.Sections[i]
}

// fill puts the digest's sections beneath the charts on their topics. What goes in first is the last to be left out.
func (p *page) fill(d *digest.Digest, hosts []digest.Fact) {
	room := &budget{bytes: textBytes}
	vital := []digest.Topic{digest.Results, digest.Checks, digest.Run, digest.Conditions}
	for _, s := range d.About(vital...) {
		p.section(s.Topic).add(room.fit(s))
	}
	p.section(digest.Conditions).add(room.fit(digest.Section{Facts: hosts}))
	p.section(digest.Caveats).add(room.fit(digest.Section{Facts: p.Caveats}))
	// The overview has all that these say.
	for _, s := range d.Except(append(vital, digest.Headline, digest.Caveats, digest.Trouble)...) {
		p.section(s.Topic).add(room.fit(s))
	}
	if room.leftOut > 0 {
		cut := digest.Line("Shortened", "To stay small, this page leaves out "+units.Counted(room.leftOut, "line")+
			" of its text and tables. The Markdown report has them all.")
		p.Caveats = append(p.Caveats, cut)
		p.section(digest.Caveats).add(part{Facts: []fact{{Label: cut.Label, Lines: cut.Lines}}})
	}
}

func (s *section) add(p part) {
	switch {
	case p.empty():
	case len(s.Parts) < maxOpenParts || s.Title == digest.Run:
		s.Parts = append(s.Parts, p)
	default:
		s.More = append(s.More, p)
	}
}
