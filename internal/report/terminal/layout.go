// Package terminal draws results as plain text, to read in a terminal or paste into a pull request.
//
// Reports are pure functions of the stored result. They use no colour and ignore the terminal's
// size, so what is pasted is what was seen. A figure has three significant digits, a count is
// exact, and what was not measured is left out or shown as "-", never as 0.
package terminal

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
)

const (
	pageWidth  = 96
	labelWidth = 16
	bodyWidth  = pageWidth - labelWidth
	gap        = "  " // between columns
	absent     = units.Absent
)

// Rows writes rows of cells as columns, aligned to the left. It cleans every cell.
func Rows(w io.Writer, rows [][]string) error {
	return write(w, columns("", rows))
}

// write prints the paragraphs that have lines, with an empty line between them.
func write(w io.Writer, paragraphs ...[]string) error {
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

// labelled puts a label in the margin beside lines. With no lines there is no label either.
func labelled(label string, lines ...string) []string {
	beside := make([]string, len(lines))
	for i, line := range lines {
		beside[i] = fmt.Sprintf("%-*s%s", labelWidth, label, line)
		label = ""
	}
	return beside
}

// sentence is labelled for running text, which it cleans and wraps.
func sentence(label, text string) []string { return labelled(label, wrap(text, bodyWidth)...) }

// passage is sentence for text whose line breaks matter, such as the end of a log.
func passage(label, text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		wrapped := wrap(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", gap), bodyWidth)
		if len(wrapped) == 0 {
			wrapped = []string{""}
		}
		lines = append(lines, wrapped...)
	}
	return labelled(label, lines...)
}

// columns cleans and aligns cells. Column i keeps to the right if align[i] is 'r', and there
// a closing digest.FewMark hangs in the gap, so that the figures stay in line.
func columns(align string, rows [][]string) []string {
	right := func(column int) bool { return column < len(align) && align[column] == 'r' }
	measure := func(column int, cell string) int {
		if right(column) {
			cell = strings.TrimSuffix(cell, digest.FewMark)
		}
		return uniseg.StringWidth(digest.Clean(cell))
	}
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], measure(i, cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		edge := 0
		for i, cell := range row {
			start := edge
			if right(i) {
				start += widths[i] - measure(i, cell)
			}
			lines[n] = pad(lines[n], start) + digest.Clean(cell)
			edge += widths[i] + len(gap)
		}
	}
	return lines
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-uniseg.StringWidth(text), 0))
}

// cut parts text after as much as fits in width.
func cut(text string, width int) (head, rest string) {
	for rest = text; rest != ""; {
		_, after, cells, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		width -= cells
		if width < 0 {
			break
		}
		rest = after
	}
	return text[:len(text)-len(rest)], rest
}

// wrap cleans text and breaks it into lines, inside a word only if that is wider than a line.
func wrap(text string, width int) []string {
	var lines []string
	for text = digest.Clean(text); text != ""; {
		line, rest := cut(text, width)
		if space := strings.LastIndexByte(line, ' '); space > 0 && rest != "" && rest[0] != ' ' {
			line, rest = text[:space], text[space:]
		} else if line == "" {
			line, rest = text, "" // it begins with one character that is wider than a line
		}
		lines, text = append(lines, line), strings.TrimLeft(rest, " ")
	}
	return lines
}
