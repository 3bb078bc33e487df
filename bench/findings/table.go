package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// table says which values answer a question. It has a row for each target, and repeats its columns for each point of a sweep.
type table struct {
	compared []column // each with its ratio to the target's baseline
	plain    []column
	remarks  []remark
	lastOnly bool // of a sweep's points
	// parts take the place of all those where the targets have no one metric in common.
	parts []part
	// section takes the place of everything else. It is the title of the part of the result's own report that has the table.
	section string
}

// showing compares the first column, and gives the values of the others.
func showing(compared column, plain ...column) table {
	return table{compared: []column{compared}, plain: plain}
}

// part is the rows of the variants that match a regular expression. Unless the study gives them baselines, theirs is the first.
type part struct {
	label, match string
	column
}

// row is a variant of a result. A baseline that has none of its own has no against.
type row struct {
	*result.Result
	result.Variant
	against *result.Variant
}

// rowsOf skips the variants that were left out.
func rowsOf(r *result.Result) (rows []row) {
	baselines := map[string]*result.Variant{}
	for _, pair := range result.Pairs(r.Targets, r.Baselines, r.Sweep) {
		baselines[pair[1].String()] = &pair[0]
	}
	for _, v := range r.Variants() {
		if !isLeftOut(r, v.String()) {
			rows = append(rows, row{r, v, baselines[v.String()]})
		}
	}
	return rows
}

func (p part) rowsOf(r *result.Result) []row {
	match := regexp.MustCompile(p.match)
	rows := list.Filter(rowsOf(r), func(r row) bool { return match.MatchString(r.String()) })
	if r.Baselines != nil || rows == nil {
		return rows
	}
	rows[0].against = nil
	for i := range rows[1:] {
		rows[i+1].against = &rows[0].Variant
	}
	return rows
}

// drawing is a table as it is filled in, with what qualifies its values.
type drawing struct {
	digest.Table
	notes []string
}

func (t table) draw(r *result.Result) (d drawing, err error) {
	switch {
	case t.section != "":
		err = d.addSection(t.section, r)
	case t.parts != nil:
		err = d.addParts(t.parts, r)
	default:
		err = d.addTargets(t, r)
	}
	return d, err
}

func (d *drawing) addSection(title string, r *result.Result) error {
	for _, s := range digest.Of(r).Sections {
		if s.Title == title && len(s.Tables) == 1 {
			d.Table = s.Tables[0]
			d.notes = s.Notes
			return nil
		}
	}
	return fmt.Errorf("the report has no table in a section %q", title)
}

func (d *drawing) addTargets(t table, r *result.Result) error {
	rows := rowsOf(r)
	byTarget := list.GroupBy(rows, func(r row) string { return r.Target })
	lasts := list.Map(byTarget, func(own []row) row { return own[len(own)-1] })
	d.Add("target", list.Map(lasts, func(r row) digest.Cell { return digest.Text(r.Target) }))
	d.Add("against", baselineCells(lasts))
	for i, c := range slices.Concat(t.compared, t.plain) {
		found, err := d.read(c, rows, i < len(t.compared))
		if err != nil {
			return err
		}
		if r.Sweep == nil || t.lastOnly {
			d.Add(c.headingAt(lasts[0].Point), list.Map(lasts, found.value))
			d.Add("ratio", list.Map(lasts, found.ratio))
			continue
		}
		for _, point := range result.Points(r.Sweep) {
			d.Add(c.headingAt(point), list.Map(lasts, func(r row) digest.Cell {
				r.Point = point
				return found.ratioOrValue(r)
			}))
		}
	}
	for _, remark := range t.remarks {
		d.Add(remark.heading, list.Map(lasts, remark.of))
	}
	return nil
}

func (f column) headingAt(point result.Point) string {
	if len(point) == 0 {
		return f.heading
	}
	return f.heading + ", " + point.String()
}

func (d *drawing) addParts(parts []part, r *result.Result) error {
	var labels, names, values, ratios []digest.Cell
	var all []row
	for _, p := range parts {
		rows := p.rowsOf(r)
		found, err := d.read(p.column, rows, true)
		if err != nil {
			return fmt.Errorf("%s: %w", p.label, err)
		}
		label := p.label
		for _, r := range rows {
			labels = append(labels, digest.Verbatim(label))
			names = append(names, digest.Text(strings.TrimPrefix(r.String(), commonStem(rows))))
			values = append(values, found.value(r))
			ratios = append(ratios, found.ratio(r))
			label = ""
		}
		all = append(all, rows...)
	}
	d.Add("metric", labels)
	d.Add("target", names)
	d.Add("against", baselineCells(all))
	d.Add("value", values)
	d.Add("ratio", ratios)
	return nil
}

// baselineCells names a row's baseline, unless that is the nearest row above that has none of its own.
func baselineCells(rows []row) []digest.Cell {
	cells := make([]digest.Cell, len(rows))
	var nearest string
	var needed bool
	for i, r := range rows {
		cells[i] = digest.Verbatim("")
		if r.against == nil {
			nearest = r.Target
		} else if r.against.Target != nearest {
			cells[i] = digest.Text(r.against.Target)
			needed = true
		}
	}
	if !needed {
		return nil
	}
	return cells
}

// commonStem is the leading parts that the names of sub-benchmarks share.
func commonStem(rows []row) string {
	stem := rows[0].Target
	for _, r := range rows {
		for !strings.HasPrefix(r.Target, stem) {
			stem = stem[:len(stem)-1]
		}
	}
	return stem[:strings.LastIndexByte(stem, '/')+1]
}

// readings are a column's texts, by variant.
type readings struct{ values, ratios map[string]string }

const isBaseline = "baseline"

func (c readings) value(r row) digest.Cell { return digest.Written(c.values[r.String()]) }
func (c readings) ratio(r row) digest.Cell { return digest.Text(c.ratios[r.String()]) }

func (c readings) ratioOrValue(r row) digest.Cell {
	if ratio := c.ratios[r.String()]; ratio != "" && ratio != isBaseline {
		return digest.Written(ratio)
	}
	return c.value(r)
}

// read also notes what a reader of the column must know.
func (d *drawing) read(c column, rows []row, compared bool) (readings, error) {
	found := readings{map[string]string{}, map[string]string{}}
	d.notes = append(d.notes, c.note)
	for _, r := range rows {
		if byRound := c.byRound(r.Result, r.Variant); len(byRound) > 0 {
			found.values[r.String()] = c.write(stats.Median(slices.Collect(maps.Values(byRound))))
			d.notes = append(d.notes, r.latencyNote(c))
		}
	}
	for _, r := range rows {
		if !compared || r.against == nil {
			continue
		}
		w, ok := verdict.Between(r.Result, *r.against, r.Variant, c.Ref)
		if !ok {
			continue
		}
		// A comparison may read a value otherwise, as when it takes a stream's messages for calls.
		found.values[r.String()] = c.write(w.CandidateValue)
		found.ratios[r.String()] = ratioText(w)
		if baseline := r.against.String(); found.ratios[baseline] == "" {
			found.values[baseline] = c.write(w.BaselineValue)
			found.ratios[baseline] = isBaseline
		}
		d.notes = append(d.notes, ratioNotes(w)...)
	}
	if len(found.values) == 0 {
		return found, fmt.Errorf("no target has a value for %q", c.heading)
	}
	return found, nil
}
