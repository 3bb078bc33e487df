package digest

import (
	"cmp"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Cell is one entry of a table. The zero Cell is a value that was not measured.
type Cell struct {
	Kind  Kind
	Value float64
	Unit  Unit
	// Text is the words or, of a quantity that is no single number, the way to write it.
	Text  string
	Bound Bound
	Few   bool // it is a percentile with too few samples beyond it
	Tone  Tone // of a verdict
}

// Kind says how to draw a cell.
type Kind int

// The kinds.
const (
	Absent   Kind = iota
	Quantity      // Value in Unit
	Words
	Code    // text to copy, which must not be wrapped
	Verdict // a word with a Tone
	Remark  // a sentence about its row, or none
	Bar     // Value is its length, from 0 to 1
)

// Bound says that the true value may lie beyond a cell's.
type Bound string

// The bounds.
const (
	AtLeast Bound = "≥"
	AtMost  Bound = "≤"
)

// Tone says whether a verdict is good news. One that is neither has none.
type Tone string

// The tones.
const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Unsure Tone = "unsure"
)

const (
	// FewMark follows a cell that is Few, and fewNote explains it.
	FewMark = "*"
	fewNote = FewMark + " Too few samples lie beyond this percentile to trust it."

	barWidth = 36 // characters, of a bar of length 1
)

func (c Cell) String() string {
	switch {
	case c.Kind == Absent:
		return units.Absent
	case c.Kind == Bar && c.Value > 0:
		return cmp.Or(strings.Repeat("█", int(math.Round(barWidth*c.Value))), "▏")
	case c.Kind != Quantity || c.Text != "":
		return string(c.Bound) + c.Text
	case c.Few:
		return c.Unit.write(c.Value) + FewMark
	}
	return string(c.Bound) + c.Unit.write(c.Value)
}

// bounded marks a cell that has a value, if the bound applies.
func (c Cell) bounded(bound Bound, applies bool) Cell {
	if applies && c.Kind != Absent {
		c.Bound = bound
	}
	return c
}

// Unit is that of a metric, or one of those below.
type Unit string

// The units.
const (
	Count        = Unit(metric.Count)
	Milliseconds = Unit(metric.Milliseconds)
	Bytes        = Unit(metric.Bytes)

	Number  Unit = "number"
	Seconds Unit = "s"
	Share   Unit = "share" // from 0 to 1
	Ratio   Unit = "ratio"
	RPS     Unit = "req/s"
	// These were chosen and not measured, so they are written in full.
	ChosenNumber  Unit = "chosen number"
	ChosenSeconds Unit = "chosen s"
)

var writers = map[Unit]func(float64) string{
	Number:        units.Number,
	Seconds:       units.Seconds,
	Share:         units.Percent,
	Ratio:         units.Ratio,
	RPS:           units.Rate,
	ChosenNumber:  Level,
	ChosenSeconds: units.Setting,
}

func (u Unit) write(value float64) string {
	if write := writers[u]; write != nil {
		return write(value)
	}
	return metric.Unit(u).Format(value)
}

func (u Unit) of(value float64) Cell { return Cell{Kind: Quantity, Value: value, Unit: u} }

// when is for a value that may not have been measured.
func (u Unit) when(value float64, measured bool) Cell {
	if !measured {
		return Cell{}
	}
	return u.of(value)
}

func (u Unit) optional(value *float64) Cell { return u.when(result.OrZero(value), value != nil) }

// positive is for a value that is 0 where it was not measured.
func (u Unit) positive(value float64) Cell { return u.when(value, value != 0) }

func (u Unit) span(low, high float64) Cell { return Written(u.write(low) + "–" + u.write(high)) }

func count[N int | int64](n N) Cell { return Count.of(float64(n)) }

func share(part, whole int64) Cell { return Share.when(float64(part)/float64(whole), whole != 0) }

func percentile(h *result.Histogram, q float64) Cell {
	c := Seconds.when(h.Quantile(q).Seconds(), !h.IsZero())
	c.Few = !h.IsZero() && !h.Supports(q)
	return c
}

// Text returns a cell of words, which is absent if there are none.
func Text(text string) Cell { return textCell(Words, text) }

// Verbatim returns a cell of Code.
func Verbatim(text string) Cell { return Cell{Kind: Code, Text: text} }

// Written returns a quantity that is no single number, such as a range. It is absent if the text is empty.
func Written(text string) Cell { return textCell(Quantity, text) }

func textCell(kind Kind, text string) Cell {
	if text == "" {
		return Cell{}
	}
	return Cell{Kind: kind, Text: text}
}

// Level writes a rate or a concurrency: in full if a person may have typed it, else to three digits.
func Level(level float64) string {
	if text := humanize.Commaf(level); len(text) < 12 {
		return text
	}
	return units.Number(level)
}
