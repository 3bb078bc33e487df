package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/internal/report/markdown"
	"rpclab/result"
)

const introduction = "# Findings\n\n" +
	"What each of rpclab's studies measured on one machine, and how the values that circulate in articles fared against it. " +
	"`go run ./bench/findings` runs them all and writes this page from their results. " +
	"Ratios carry to another machine better than rates and times do, and neither says much of a server that does other work: " +
	"[copy a study](tuning.md) for yours."

//go:embed legend.md
var legend string

// page returns the whole text, or every reason why it cannot be written.
func page(all []finding) (string, error) {
	var sections []string
	var failures []error
	contents := []string{"| Topic | Question | Claims that held | Did not | Cannot be judged |", "|---|---|--:|--:|--:|"}
	total := map[string]int{}
	var took time.Duration
	for _, f := range all {
		answer, errAnswer := f.answer()
		judged, outcomes, errClaims := f.judgeClaims()
		if err := errors.Join(errAnswer, errClaims); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", f.name, err))
		}
		sections = append(sections, "## "+f.name, "**"+markdown.Escape(f.asks())+"**", f.commands(), answer, judged)
		line := fmt.Sprintf("| [%s](#%[1]s) | %s |", f.name, markdown.Escape(f.asks()))
		for _, outcome := range []string{held, didNotHold, unjudged} {
			total[outcome] += outcomes[outcome]
			line += " " + strings.TrimPrefix(units.Count(int64(outcomes[outcome])), "0") + " |"
		}
		total[larger] += outcomes[larger]
		contents = append(contents, line)
		took += f.took()
	}
	blocks := slices.Concat([]string{
		introduction,
		fmt.Sprintf("Of %s, **%d %s, %d %s and %d %s** here, by [one rule](#judging-a-claim). "+
			"Of those that did not hold, %d had the right direction and understated the difference.",
			units.Counted(total[held]+total[didNotHold]+total[unjudged], "claim"),
			total[held], held, total[didNotHold], didNotHold, total[unjudged], unjudged, total[larger]),
		markdown.Body(digest.Section{Facts: conditions(all, took)}),
		strings.Join(contents, "\n"),
		fmt.Sprintf(strings.TrimSpace(legend), 100*verdict.DefaultMargin),
		"## Judging a claim",
		"The claims come mostly from larger machines, with no code to repeat them. " +
			"One that did not hold here may have been true where it was made.",
		rule,
	}, sections)
	return strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n\n") + "\n", errors.Join(failures...)
}

func prose(text string) string { return markdown.Body(digest.Section{Notes: []string{text}}) }

func conditions(all []finding, took time.Duration) []digest.Fact {
	h := all[0].Host
	var versions, days []string
	for _, f := range all {
		versions = append(versions, f.Tool.Go)
		days = append(days, f.Trials[0].StartedAt.UTC().Format(time.DateOnly))
		for i := range f.Trials {
			versions = append(versions, f.Trials[i].StackRuntime)
		}
	}
	slices.Sort(days)
	machine := distinct([]string{
		h.CPU, units.Counted(h.Cores, "core"), units.Counted(h.NUMANodes, "NUMA node"), units.Size(float64(h.MemoryBytes)),
		h.Machine, h.OS + " " + h.Kernel,
	})
	return []digest.Fact{
		{Label: "Machine", Lines: []string{strings.Join(machine, ", ") + "; the generator and the servers share it, over loopback"}},
		{Label: "Runtimes", Lines: []string{strings.Join(distinct(versions), "; ")}},
		{Label: "Measured", Lines: []string{units.List(distinct(days)) + ", in " + roughly(took)}},
	}
}

// distinct keeps the first of each text that is not empty.
func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

func roughly(d time.Duration) string {
	if d >= 5*time.Minute {
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("about %.0f s", 5*math.Ceil(d.Seconds()/5))
}

func (f finding) asks() string {
	question, _ := f.Scenario["question"].(string)
	return cmp.Or(question, f.question)
}

// took runs from the first trial to the end of the last, and so leaves out building.
func (f finding) took() time.Duration {
	first, last := &f.Trials[0], &f.Trials[len(f.Trials)-1]
	return last.StartedAt.Sub(first.StartedAt) + time.Duration(last.ElapsedS*float64(time.Second))
}

// commands gives the one that the result records, and not the topic's, since a result may be made by hand.
func (f finding) commands() string {
	words := []string{"go", "run", "./bench/findings", "-only", f.name}
	if f.suites == nil {
		words = slices.DeleteFunc(slices.Clone(f.Command), func(word string) bool { return strings.HasPrefix(word, "--seed=") })
	}
	rounds := 0
	for i := range f.Trials {
		if t := &f.Trials[i]; slices.Contains(result.Compared, t.Role) {
			rounds = max(rounds, t.Round)
		}
	}
	command := digest.Clean(shellquote.Join(words...))
	return fmt.Sprintf("```sh\n%s   # %s, %s\n```", command, units.Counted(rounds, "round"), roughly(f.took()))
}

// answer has the topic's tables, the parts of the result's own report that it names, and what qualifies them.
func (f finding) answer() (string, error) {
	var blocks, notes []string
	if f.section == "" { // or else that is the answer, and the conclusion is of something else
		blocks = append(blocks, prose(f.Conclusion))
	}
	for _, t := range f.tables {
		drawn, qualifiers, err := t.draw(f.Result)
		if err != nil {
			return "", err
		}
		blocks = append(blocks, prose(t.lead), markdown.Body(digest.Section{Tables: []digest.Table{drawn}}))
		notes = append(notes, qualifiers...)
	}
	report := digest.Of(f.Result)
	if sections := report.Sections; f.section != "" {
		i := slices.IndexFunc(sections, func(s digest.Section) bool { return s.Title == f.section })
		if i < 0 {
			return "", fmt.Errorf("the report has no section %q", f.section)
		}
		blocks = append(blocks, markdown.Body(sections[i]))
	}
	var facts []digest.Fact
	for _, s := range report.About(digest.Conditions) {
		facts = list.Filter(s.Facts, func(fact digest.Fact) bool { return fact.Caveat || fact.Label == "Load" && len(fact.Lines) == 1 })
	}
	facts = append(facts, warnings(f.Result)...)
	blocks = append(blocks, prose(strings.Join(distinct(append(notes, f.caveat)), " ")), markdown.Body(digest.Section{Facts: facts}))
	return strings.Join(slices.DeleteFunc(blocks, func(b string) bool { return b == "" }), "\n\n"), nil
}

// judgeClaims returns their table, and how many had each outcome, and each reason for it.
func (f finding) judgeClaims() (text string, outcomes map[string]int, err error) {
	if len(claims[f.name]) == 0 {
		return "", nil, nil
	}
	lines := []string{"| The claim | Claimed | Measured | Outcome |", "|---|--:|---|---|"}
	outcomes = map[string]int{}
	var failures []error
	for _, c := range claims[f.name] {
		e, err := c.about.in(f.Result)
		if err != nil {
			failures = append(failures, fmt.Errorf("claim %q: %w", c.says, err))
			continue
		}
		outcome, why := c.judge(e, f.Host)
		outcomes[outcome]++
		if why != "" {
			outcomes[why]++
			why = ": " + markdown.Escape(why)
		}
		lines = append(lines, fmt.Sprintf("| %s | %s | %s | **%s**%s |",
			markdown.Escape(c.says), c.claimed.text(c.about.unit), markdown.Escape(e.text), outcome, why))
	}
	return strings.Join(lines, "\n"), outcomes, errors.Join(failures...)
}
