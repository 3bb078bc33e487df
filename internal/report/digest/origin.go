package digest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// Hosts describes the result's machine, and that of each source that has its own.
func Hosts(r *result.Result) []Fact {
	facts := hostFacts(r.Host, "")
	elsewhere := Filter(Trials(r), func(t *result.Trial) bool { return result.OrZero(t.Source).Host != nil })
	for _, trials := range GroupBy(elsewhere, func(t *result.Trial) string { return t.Source.File }) {
		from := trials[0].Source
		facts = append(facts, hostFacts(*from.Host, from.File+": ")...)
	}
	return facts
}

// hostFacts leaves out what was not read.
func hostFacts(h result.Host, whose string) []Fact {
	system := clauses(nonEmpty([]string{Sentences(h.OS, h.Kernel), h.Arch}))
	system.value("a %s machine", Text(h.Machine))
	system.value("%s of memory", Bytes.positive(float64(h.MemoryBytes)))
	system.add(h.FileLimit > 0, "at most %d open files", h.FileLimit)
	var cpu clauses
	cpu.value("%s", Text(h.CPU))
	cpu.add(h.Cores > 0, "%s", units.Counted(h.Cores, "core"))
	cpu.add(h.PhysicalCores > 0 && h.PhysicalCores != h.Cores, "on %s", units.Counted(h.PhysicalCores, "physical core"))
	cpu.add(h.NUMANodes > 1, "%s", units.Counted(h.NUMANodes, "NUMA node"))
	cpu.value("governor %s", Text(h.Governor))
	cpu.add(h.CPULimit > 0 && h.CPULimit < float64(h.Cores), "a quota of %s cores", Number.of(h.CPULimit))
	return nonEmptyFacts(fact("Host", system.after(whose)), fact("Host's CPU", cpu.after(whose)))
}

// Commands are the lines that repeat the result in a POSIX shell.
func Commands(r *result.Result) string {
	later := Map(r.LaterCommands[max(len(r.LaterCommands)-maxLaterCommands, 0):], shellLine)
	return strings.TrimSpace(command(r) + "\n" + strings.Join(later, "\n"))
}

const (
	maxLaterCommands = 10
	maxCommandLength = 40_000 // characters
)

// command is the line that measured, with the seed if that was drawn.
func command(r *result.Result) string {
	words := slices.Clone(r.Command)
	flags := words
	if end := slices.Index(words, "--"); end >= 0 {
		flags = words[:end]
	}
	seeded := slices.ContainsFunc(flags, func(word string) bool { return word == "--seed" || strings.HasPrefix(word, "--seed=") })
	measures := slices.ContainsFunc(flags[:min(len(flags), 2)], func(word string) bool {
		return slices.Contains([]string{"run", "compare", "capacity", "advise"}, word)
	})
	if seed := r.Seed(); seed != 0 && measures && !seeded {
		words = slices.Insert(words, len(flags), "--seed", strconv.FormatUint(seed, 10))
	}
	return shellLine(words)
}

func shellLine(words []string) string {
	return Clip(strings.Join(Map(words, quote), " "), maxCommandLength)
}

// quote writes a word that would not show as itself with escapes that bash and zsh read.
func quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case Clean(word) != word:
		return "$'" + Clean(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word)) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

var plainWord = regexp.MustCompile(`^[\w./:,+@%-][\w./:,+@%=-]*$`)
