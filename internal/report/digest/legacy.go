package digest

import "slices"

// Column is a column of texts.
type Column[T any] struct {
	Lower string
	Words bool
	Cell  func(T) string
}

// Tabulate makes a row of each item. The first columns name it.
func Tabulate[T any](items []T, names []Column[T], values ...Column[T]) (t Table) {
	for n, c := range slices.Concat(names, values) {
		t.Add(c.Lower, Map(items, func(item T) Cell {
			switch text := c.Cell(item); {
			case text == "-":
				return Cell{}
			case c.Words || n < len(names):
				return Text(text)
			default:
				return Written(text)
			}
		}))
	}
	return t
}
