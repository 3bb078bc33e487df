// Package terminal draws a digest as plain text, to read in a terminal or paste into a pull request.
//
// It uses no colour and ignores the terminal's size, so what is pasted is what was seen.
package terminal

import (
	"io"
	"slices"
	"strings"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// Report writes a whole result.
func Report(w io.Writer, r *result.Result) error { return Write(w, digest.Of(r).Sections...) }

// Write writes sections without their titles.
func Write(w io.Writer, sections ...digest.Section) error {
	return write(w, slices.Concat(digest.Map(sections, paragraphs)...))
}

// write puts an empty line between the paragraphs that have lines.
func write(w io.Writer, paragraphs [][]string) error {
	var page strings.Builder
	for _, lines := range paragraphs {
		if len(lines) > 0 && page.Len() > 0 {
			page.WriteByte('\n')
		}
		for _, line := range lines {
			page.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// Rows writes rows of cells as columns, aligned to the left.
func Rows(w io.Writer, rows [][]string) error {
	t := digest.CodeTable(rows)
	return write(w, [][]string{newGrid(t).lines(t.Rows, unbounded)})
}

func paragraphs(s digest.Section) [][]string {
	all := [][]string{slices.Concat(wrap(s.Lead, pageWidth), slices.Concat(digest.Map(s.Facts, fact)...))}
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
	lines = slices.Concat(lines, newGrid(f.Table).lines(f.Table.Rows, bodyWidth), wrapAll(f.Table.Notes, bodyWidth))
	label := digest.Clean(f.Label)
	if f.Nested {
		label = gap + label
	}
	return beside(label+" ", labelWidth, lines)
}
