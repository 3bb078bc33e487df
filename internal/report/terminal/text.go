package terminal

import (
	"strings"

	"github.com/rivo/uniseg"

	"rpclab/internal/report/digest"
)

const (
	pageWidth  = 96
	labelWidth = 16
	bodyWidth  = pageWidth - labelWidth
	gap        = "  " // between columns
)

// width is in a terminal's cells.
func width(text string) int { return uniseg.StringWidth(text) }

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
		_, after, cells, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		limit -= cells
		if limit < 0 {
			break
		}
		rest = after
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
