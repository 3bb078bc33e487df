package main

import (
	"errors"
	"fmt"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/report/markdown"
)

// ruling is how a claim fared.
type ruling struct {
	claim
	topic        string
	measured     estimate
	outcome, why string
}

func (f finding) rulings() (all []ruling, err error) {
	var failures []error
	for _, c := range claims[f.name] {
		e, err := c.about.in(f.Result)
		if err != nil {
			failures = append(failures, fmt.Errorf("claim %q: %w", c.says, err))
			continue
		}
		outcome, why := c.judge(e, f.Host)
		all = append(all, ruling{c, f.name, e, outcome, why})
	}
	return all, errors.Join(failures...)
}

// onlySizeMissed reports whether a ratio that did not hold is at least on the claimed side of 1.
func (r ruling) onlySizeMissed() bool {
	b := r.band()
	return r.outcome == didNotHold && r.about.unit == times && (b.low > 1 && r.measured.minimum > 1 || b.high < 1 && r.measured.maximum < 1)
}

// item leaves the reason for an unjudged claim to their list.
func (r ruling) item() string {
	outcome := strings.ToUpper(r.outcome[:1]) + r.outcome[1:]
	if r.outcome == unjudged {
		outcome = "[" + outcome + "](#unjudged-claims)"
	} else if r.onlySizeMissed() {
		outcome += " (right direction)"
	}
	measured := markdown.Escape(r.measured.text)
	if r.measured.text != unmeasured("").text {
		measured = "measured " + measured
	}
	return fmt.Sprintf("- **%s:** %s. Claimed %s, %s.", outcome, markdown.Escape(r.says), r.claimed.text(r.about.unit), measured)
}

func tally(all []ruling) string {
	count := func(such func(ruling) bool) int { return len(list.Filter(all, such)) }
	outcome := func(word string) int { return count(func(r ruling) bool { return r.outcome == word }) }
	return fmt.Sprintf("Of %s from articles, **%d %s, %d %s and %d [%s](#unjudged-claims)** here, by [one rule](#judging-a-claim). "+
		"Of those that did not hold, %d had the right direction, and %d of these understated the difference.",
		units.Counted(len(all), "claim"), outcome(held), held, outcome(didNotHold), didNotHold, outcome(unjudged), unjudged,
		count(ruling.onlySizeMissed), count(func(r ruling) bool { return r.why == larger }))
}

// unjudgedList has an item for each reason within a topic.
func unjudgedList(all []ruling) string {
	open := list.Filter(all, func(r ruling) bool { return r.outcome == unjudged })
	if open == nil {
		return "There are none."
	}
	var items []string
	for _, alike := range list.GroupBy(open, func(r ruling) [2]string { return [2]string{r.topic, r.why} }) {
		says := list.Map(alike, func(r ruling) string { return r.says })
		items = append(items, fmt.Sprintf("- [%s](#%[1]s): %s. **Why:** %s.",
			alike[0].topic, markdown.Escape(strings.Join(says, ". ")), markdown.Escape(alike[0].why)))
	}
	return strings.Join(items, "\n")
}
