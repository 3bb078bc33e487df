// Package terminal draws a digest as plain text, to read in a terminal or paste into a pull request.
//
// It uses no colour and ignores the terminal's size, so what is pasted is what was seen.
package terminal

import (
	"io"
	"slices"
	"strings"

	"rpclab/internal/base/list"

	"github.com/charmbracelet/x/ansi"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

func Report(w io.Writer, r *result.Result) error { return Write(w, digest.Of(r).Sections...) }

// Write writes sections without their titles.
func Write(w io.Writer, sections ...digest.Section) error {
	return write(w, slices.Concat(list.Map(sections, paragraphs)...))
}

// write puts an empty line between the paragraphs that have lines.
func write(w io.Writer, paragraphs [][]string) error {
	var page strings.Builder
	for _, lines := range paragraphs {
		if len(lines) > 0 && page.Len() > 0 {
			page.WriteByte('\n')
		}
		for _, line := range lines {
			page.WriteString(defused(strings.TrimRight(line, " ")) + "\n")
		}
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// defused escapes the start of a line that GitHub Actions would run as a command, as it would a server's "::stop-commands::x".
func defused(line string) string {
	if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "::"); ok && strings.Contains(rest, "::") {
		return strings.Replace(line, ":", `\x3a`, 1)
	}
	return line
}

// Rows writes rows of cells as columns, aligned to the left.
func Rows(w io.Writer, rows [][]string) error {
	t := digest.CodeTable(rows)
	return write(w, [][]string{newGrid(t).lines(t.Rows, unbounded)})
}

func paragraphs(s digest.Section) [][]string {
	all := [][]string{slices.Concat(wrap(s.Lead, pageWidth), slices.Concat(list.Map(s.Facts, fact)...))}
	for i, t := range s.Tables {
		if i == 0 && (len(s.Facts) == 0 || labelsRows(t)) {
			all[0] = append(all[0], table(t)...)
		} else {
			all = append(all, table(t))
		}
	}
	return append(all, wrapAll(s.Notes, pageWidth))
}

func fact(f digest.Fact) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(strings.Join(f.Lines, "\n"))) {
		wrapped := wrap(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", gap), bodyWidth)
		if wrapped == nil {
			wrapped = []string{""}
		}
		lines = append(lines, wrapped...)
	}
	if f.Quoted && len(lines) > maxQuoted {
		lines = append(lines[:maxQuoted], "… The page and the result file have the rest.")
	}
	f.Table = brief(f.Table)
	lines = slices.Concat(lines, newGrid(f.Table).lines(f.Table.Rows, bodyWidth), wrapAll(f.Table.Notes, bodyWidth))
	label := digest.Clean(f.Label)
	if f.Nested {
		label = gap + label
	}
	return beside(label+" ", labelWidth, lines)
}

const (
	pageWidth  = 96
	labelWidth = 16
	bodyWidth  = pageWidth - labelWidth
	gap        = "  " // between columns
	maxQuoted  = 60   // lines of a server's own
)

// width is in a terminal's cells.
func width(text string) int { return ansi.StringWidth(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(to-width(text), 0)) }

// beside indents lines, and puts a label in the margin of the first. With no lines there is no label either.
func beside(label string, indent int, lines []string) (indented []string) {
	for _, line := range lines {
		indented = append(indented, pad(label, indent)+line)
		label = ""
	}
	return indented
}

// cut parts text after as much as fits in the limit.
func cut(text string, limit int) (head, rest string) {
	for rest = text; rest != ""; {
		first, cells := ansi.FirstGraphemeCluster(rest, ansi.GraphemeWidth)
		limit -= cells
		if limit < 0 {
			break
		}
		rest = rest[len(first):]
	}
	return text[:len(text)-len(rest)], rest
}

// wrap cleans text and breaks it into lines, inside a word only if that is wider than a line.
func wrap(text string, limit int) (lines []string) {
	for text = digest.Clean(text); text != ""; {
		line, rest := cut(text, limit)
		if space := strings.LastIndexByte(line, ' '); space > 0 && rest != "" && rest[0] != ' ' {
			line = text[:space]
		} else if line == "" {
			line = text // it begins with one character that is wider than a line
		}
		lines = append(lines, line)
		text = strings.TrimLeft(text[len(line):], " ")
	}
	return lines
}

func wrapAll(texts []string, limit int) (lines []string) {
	for _, text := range texts {
		lines = append(lines, wrap(text, limit)...)
	}
	return lines
}
