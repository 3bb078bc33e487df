package html

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/maybe"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// These types are the scripts' input, and web/types.d.ts repeats them.

// view is charts that are shown together.
type view struct {
	label string
	// Linked charts share their x axis, its cursor and the marks.
	Linked []chart `json:"linked,omitempty"`
	Marks  []mark  `json:"marks,omitempty"`
	Charts []chart `json:"charts,omitempty"`
	Flame  *frame  `json:"flame,omitempty"`
	Note   label   `json:"note,omitempty"`
	// End is where the linked charts' axis ends, and Step the width of an interval. Both are in seconds.
	End  float64 `json:"end,omitempty"`
	Step float64 `json:"step,omitempty"`
}

type chart struct {
	Title label  `json:"title"`
	X     axis   `json:"x,omitzero"`
	Y     axis   `json:"y"`
	Lines []line `json:"lines,omitempty"`
	Heat  *heat  `json:"heat,omitempty"`
	Marks []mark `json:"marks,omitempty"`
	Wide  bool   `json:"wide,omitempty"`
}

type axis struct {
	Label label `json:"label,omitempty"`
	Unit  unit  `json:"unit,omitempty"`
	Log   bool  `json:"log,omitempty"`
	// Tight lets a linear axis leave out 0.
	Tight bool `json:"tight,omitempty"`
	// Names stand for the values 0, 1, 2 and so on.
	Names []label `json:"names,omitempty"`
}

type unit string

const (
	milliseconds unit = "ms"
	seconds      unit = "s"
	size         unit = "B"
	perSecond    unit = "/s"
	share        unit = "%" // from 0 to 1
	cores        unit = "cores"
	nines        unit = "nines" // 2 is p99
)

var latencyAxis = axis{Unit: milliseconds, Log: true}

type line struct {
	Name label `json:"name"`
	Pen  int   `json:"pen,omitempty"`
	// Without X, each value is that of one of the view's intervals.
	X places `json:"x,omitempty"`
	Y values `json:"y"`
	// Shape is "dots", "both" or, for a bare line, nothing.
	Shape string `json:"shape,omitempty"`
	// Knee is the index of a point to ring.
	Knee *int `json:"knee,omitempty"`
}

func (l *line) add(x, y float64) {
	l.X = append(l.X, x)
	l.Y = append(l.Y, y)
}

func withOwnPens(lines []line) []line {
	for i := range lines {
		lines[i].Pen = i
	}
	return lines
}

// pens keeps a target's colour and dashes the same in every chart, where the lines are targets.
func pens(r *result.Result, targets []string) []int {
	all := make([]int, len(targets))
	for i, target := range targets {
		all[i] = slices.Index(r.Targets, target)
		if all[i] < 0 || slices.Contains(all[:i], all[i]) {
			for i := range all {
				all[i] = i
			}
			break
		}
	}
	return all
}

// mark is a place or a stretch on the x axis.
type mark struct {
	Kind  string  `json:"kind"` // "spike", "event", "stage" or "band"
	From  float64 `json:"from"`
	To    float64 `json:"to,omitempty"`
	Label label   `json:"label"`
}

// label is text from anywhere.
type label string

func (l label) MarshalText() ([]byte, error) {
	return []byte(digest.Clean(digest.Clip(string(l), maxLabel))), nil
}

// absent stands in values for a value that was not measured, and is drawn as a gap.
var absent = math.NaN()

// positive is for a value that is 0 where it was not measured.
func positive(x float64) float64 {
	if x > 0 {
		return x
	}
	return absent
}

func optional(x *float64) float64 {
	if x == nil {
		return absent
	}
	return *x
}

// finite is false too of a value from a damaged file that no axis could hold.
func finite(x float64) bool { return x == 0 || math.Abs(x) > 1e-30 && math.Abs(x) < 1e30 }

// values keep four digits, and places, which must stay apart, keep six.
type (
	values []float64
	places []float64
)

func (v values) MarshalJSON() ([]byte, error) { return numbers(v, 4), nil }
func (p places) MarshalJSON() ([]byte, error) { return numbers(p, 6), nil }

func numbers(all []float64, digits int) []byte {
	text := []byte{'['}
	for i, x := range all {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case !finite(x):
			text = append(text, "null"...)
		case math.Abs(x) >= 1000 && math.Abs(x) < 1e9 && digits == 4: // shorter than an exponent
			text = strconv.AppendFloat(text, x, 'f', 0, 64)
		default:
			text = strconv.AppendFloat(text, x, 'g', digits, 64)
		}
	}
	return append(text, ']')
}

// drawn leaves out the lines that have no value that their axis can show, and the charts that then have none.
func drawn(charts ...chart) (kept []chart) {
	for _, c := range charts {
		c.Lines = slices.DeleteFunc(c.Lines, func(l line) bool {
			return !slices.ContainsFunc(l.Y, func(y float64) bool { return finite(y) && (y > 0 || !c.Y.Log) })
		})
		if len(c.Lines) > 0 || c.Heat != nil {
			kept = append(kept, c)
		}
	}
	return kept
}

func (v view) empty() bool { return len(v.Linked)+len(v.Charts) == 0 && v.Flame == nil }

// maxLines is as many as one chart can keep apart.
const maxLines = 16

// deck is views, of which a picker shows one. The page parses a view only when it is picked.
type deck struct {
	Picker string
	Views  []packed
	Chosen int
	Note   string
}

type packed struct {
	Label string
	JSON  template.JS
}

// pack gives JSON with no "<" in it, which so cannot end its element. A view that holds a value past JSON's range has none.
func (v view) pack() packed {
	encoded, _ := json.Marshal(v)
	return packed{digest.Clip(v.label, maxLabel), template.JS(encoded)}
}

// deckOf keeps the views that fit in deckBytes, and at least one. It is nil if none has a chart.
func deckOf(picker string, views []view) *deck {
	views = slices.DeleteFunc(views, view.empty)
	d := &deck{Picker: picker}
	left := deckBytes
	for _, v := range views {
		p := v.pack()
		left -= len(p.JSON)
		if left < 0 && d.Views != nil {
			d.Note = fmt.Sprintf("To keep the page small, the picker has the first %d of %d.", len(d.Views), len(views))
			break
		}
		if p.JSON != "" {
			d.Views = append(d.Views, p)
		}
	}
	if d.Views == nil {
		return nil
	}
	return d
}

// inViews draws the items in as many views as it takes to keep their lines apart.
func inViews[T any](name string, items []T, draw func([]T) view) (views []view) {
	for some := range slices.Chunk(items, maxLines) {
		v := draw(some)
		v.label = name
		if before := len(views) * maxLines; len(items) > maxLines {
			v.label += fmt.Sprintf(" (%d to %d of %d)", before+1, before+len(some), len(items))
		}
		views = append(views, v)
	}
	return views
}

// frame is a node of a flame graph. Its keys are short, as there are many.
type frame struct {
	Name label `json:"n"`
	// MS is CPU time, with its children's.
	MS       float32 `json:"v"`
	Kind     label   `json:"k,omitempty"`
	Children []frame `json:"c,omitempty"`
}

// flameOf returns the server's flame graph, if it was profiled.
func flameOf(t *result.Trial) *result.Frame {
	profiles := maybe.OrZero(digest.Insight(t, result.TheServer).Profiles)
	if root := maybe.OrZero(profiles.CPU).Flame; root != nil && root.Value > 0 {
		return root
	}
	return nil
}

// prune keeps at most that many frames: the widest, and of equal ones those nearest the root.
func prune(root *result.Frame, limit int) *frame {
	if root == nil {
		return nil
	}
	// A stable sort keeps the order of the search, in which a parent comes before its children.
	all := []*result.Frame{root}
	for i := 0; i < len(all); i++ {
		for j := range all[i].Children {
			all = append(all, &all[i].Children[j])
		}
	}
	slices.SortStableFunc(all, func(a, b *result.Frame) int { return cmp.Compare(b.Value, a.Value) })
	kept := map[*result.Frame]bool{}
	for _, f := range all[:min(len(all), limit)] {
		kept[f] = true
	}
	var convert func(*result.Frame) frame
	convert = func(f *result.Frame) frame {
		c := frame{Name: label(withoutPath(f.Name)), MS: float32(1000 * f.Value), Kind: label(f.Kind)}
		for i := range f.Children {
			if kept[&f.Children[i]] {
				c.Children = append(c.Children, convert(&f.Children[i]))
			}
		}
		return c
	}
	return new(convert(root))
}

// withoutPath keeps the last element of a Go function's import path.
func withoutPath(function string) string {
	path := function
	if end := strings.IndexAny(function, "([ <"); end >= 0 {
		path = function[:end]
	}
	return function[strings.LastIndexByte(path, '/')+1:]
}
