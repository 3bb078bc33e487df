package html

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// hosts describes the result's machine, and that of each source that has its own.
func hosts(r *result.Result) []digest.Fact {
	facts, seen := hostFacts(r.Host, ""), map[string]bool{}
	for i := range r.Trials {
		if from := r.Trials[i].Source; from != nil && from.Host != nil && !seen[from.File] {
			facts = append(facts, hostFacts(*from.Host, from.File+":")...)
			seen[from.File] = true
		}
	}
	return facts
}

// hostFacts leaves out what was not read.
func hostFacts(h result.Host, whose string) (facts []digest.Fact) {
	type clause struct {
		known bool
		text  string
	}
	word := func(text string) clause { return clause{text != "", text} }
	add := func(label string, clauses ...clause) {
		clauses = slices.DeleteFunc(clauses, func(c clause) bool { return !c.known })
		if len(clauses) > 0 {
			text := strings.Join(each(clauses, func(c clause) string { return c.text }), ", ")
			facts = append(facts, digest.Fact{Label: label, Lines: []string{sentences(whose, text)}})
		}
	}
	add("Host", word(sentences(h.OS, h.Kernel)), word(h.Arch), clause{h.Machine != "", "a " + h.Machine + " machine"},
		clause{h.MemoryBytes > 0, units.Size(float64(h.MemoryBytes)) + " of memory"},
		clause{h.FileLimit > 0, "at most " + strconv.FormatUint(h.FileLimit, 10) + " open files"})
	add("Host's CPU", word(h.CPU), clause{h.Cores > 0, units.Counted(h.Cores, "core")},
		clause{h.PhysicalCores > 0 && h.PhysicalCores != h.Cores, "on " + units.Counted(h.PhysicalCores, "physical core")},
		clause{h.NUMANodes > 1, units.Counted(h.NUMANodes, "NUMA node")}, clause{h.Governor != "", "governor " + h.Governor},
		clause{h.CPULimit > 0 && h.CPULimit < float64(h.Cores), "a quota of " + units.Number(h.CPULimit) + " cores"})
	return facts
}

// commands are the lines that repeat the result in a POSIX shell.
func commands(r *result.Result) string {
	later := each(r.LaterCommands[max(len(r.LaterCommands)-maxLaterCommands, 0):], shellLine)
	return strings.TrimSpace(command(r) + "\n" + strings.Join(later, "\n"))
}

const maxLaterCommands = 10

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
	return clip(strings.Join(each(words, quote), " "), 10*longestText)
}

// quote writes a word that would not show as itself with escapes that bash and zsh read.
func quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case digest.Clean(word) != word:
		return "$'" + digest.Clean(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word)) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

var plainWord = regexp.MustCompile(`^[\w./:,+@%-][\w./:,+@%=-]*$`)
