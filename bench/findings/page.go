package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/internal/report/markdown"
	"rpclab/result"
)

const introduction = "# Findings\n\n" +
	"What rpclab's studies measured on [one machine](#the-machine) with %s, half of them the server's. Brackets hold 95%% intervals. " +
	"Ratios carry to another machine better than rates do: [copy a study](tuning.md) for your own server. " +
	"`go run ./bench/findings` writes this page."

const provenance = "The claims come mostly from larger machines, where they may have been true."

//go:embed legend.md
var legend string

// page returns the whole text, or every reason why it cannot be written.
func page(all []finding) (string, error) {
	var sections []string
	var rulings []ruling
	var failures []error
	for _, f := range all {
		body, errBody := f.body()
		own, errClaims := f.rulings()
		if err := errors.Join(errBody, errClaims); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", f.name, err))
		}
		sections = append(sections, "## "+f.name, body, strings.Join(list.Map(own, ruling.item), "\n"))
		rulings = append(rulings, own...)
	}
	if failures != nil {
		return "", errors.Join(failures...)
	}
	answers, err := opening(all)
	if err != nil {
		return "", err
	}
	links := list.Map(all, func(f finding) string { return fmt.Sprintf("[%s](#%[1]s)", f.name) })
	return paragraphs(slices.Concat(
		[]string{fmt.Sprintf(introduction, units.Counted(all[0].Host.Cores, "core"))},
		answers,
		[]string{"## The studies", strings.Join(links, ", ") + ".", tally(rulings), strings.TrimSpace(legend)},
		sections,
		[]string{
			"## Unjudged claims", unjudgedList(rulings),
			"## Judging a claim", provenance + " " + rule,
			"## The machine", markdown.Body(digest.Section{Facts: conditions(all)}),
		},
	)...) + "\n", nil
}

func paragraphs(blocks ...string) string {
	return strings.Join(list.Without(blocks, func(b string) bool { return b == "" }), "\n\n")
}

func conditions(all []finding) []digest.Fact {
	var trials []*result.Trial
	var versions, days []string
	var took time.Duration
	for _, f := range all {
		trials = append(trials, list.Pointers(f.Trials)...)
		versions = append(versions, f.Tool.Go)
		days = append(days, f.Trials[0].StartedAt.UTC().Format(time.DateOnly))
		took += f.took()
	}
	var steal float64
	for _, t := range trials {
		versions = append(versions, t.StackRuntime)
		steal = max(steal, maybe.OrZero(t.Steal))
	}
	slices.Sort(days)
	measured := units.List(distinct(days)) + ", in " + roughly(took) + " without builds"
	if steal > 0 {
		measured += "; the hypervisor took up to " + units.Percent(steal) + " of a trial"
	}
	h := all[0].Host
	machine := distinct([]string{
		h.CPU, units.Counted(h.Cores, "core"), units.Counted(h.NUMANodes, "NUMA node"), units.Size(float64(h.MemoryBytes)),
		h.Machine, h.OS + " " + h.Kernel,
	})
	facts := []digest.Fact{
		digest.Line("Machine", strings.Join(machine, ", ")+"; the generator and the servers share it, over loopback"),
		digest.Line("Runtimes", strings.Join(distinct(versions), "; ")),
		digest.Line("Measured", measured),
	}
	if caveats := digest.StackCaveats(trials); caveats != nil {
		facts = append(facts, digest.Line("Stacks", caveats...))
	}
	return facts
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
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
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

// command gives the one that the result records, and not the topic's, since a result may be made by hand.
func (f finding) command() string {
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

// body is the topic's question and answer, its command, its table and what qualifies that.
func (f finding) body() (string, error) {
	drawn, err := f.table.draw(f.Result)
	if err != nil {
		return "", err
	}
	answer := "**" + markdown.Escape(f.asks()) + "**"
	for _, s := range f.answer {
		text, err := s.say(f.Result)
		if err != nil {
			return "", err
		}
		answer += " " + markdown.Escape(text)
	}
	notes := slices.Concat(drawn.notes, []string{f.caveat}, leftOut(f.Result))
	if !slices.Contains(f.table.plain, failures) {
		notes = append(notes, failedCalls(f.Result))
	}
	notes = append(notes, warnings(f.Result)...)
	values := digest.Section{Tables: []digest.Table{drawn.Table}, Notes: []string{strings.Join(distinct(notes), " ")}}
	return paragraphs(answer, f.command(), markdown.Body(values)), nil
}
