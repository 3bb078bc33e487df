package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// table says which values answer a question, or a part of one.
type table struct {
	lead string
	// rows name variants, of which the first is the baseline. Without them, each that matches is against its own.
	rows    []string
	match   string // a regular expression
	columns []column
	// hottest adds a last column, of each row's hottest function.
	hottest bool
}

func showing(columns ...column) []table { return []table{{columns: columns}} }

// row is a variant of a result. A baseline that has none of its own has no against.
type row struct {
	*result.Result
	result.Variant
	against *result.Variant
}

// baselineName leaves out a point that is the row's own.
func (r row) baselineName() string {
	baseline := maybe.OrZero(r.against)
	if maps.Equal(baseline.Point, r.Point) {
		return baseline.Target
	}
	return baseline.String()
}

func (t table) rowsOf(r *result.Result) (rows []row, err error) {
	if t.rows != nil {
		variants, err := variantsNamed(r, t.rows)
		for i, v := range variants {
			rows = append(rows, row{r, v, nil})
			if i > 0 {
				rows[i].against = &variants[0]
			}
		}
		return rows, err
	}
	baselines := map[string]*result.Variant{}
	for _, pair := range result.Pairs(r.Targets, r.Baselines, r.Sweep) {
		baselines[pair[1].String()] = &pair[0]
	}
	for _, v := range r.Variants() {
		if regexp.MustCompile(t.match).MatchString(v.String()) {
			rows = append(rows, row{r, v, baselines[v.String()]})
		}
	}
	if rows == nil {
		return nil, fmt.Errorf("no target matches %q", t.match)
	}
	return rows, nil
}

var verdictWords = map[result.Verdict]string{result.Equivalent: "no difference"}

// draw returns the table, and what qualifies its values.
func (t table) draw(r *result.Result) (drawn digest.Table, notes []string, err error) {
	rows, err := t.rowsOf(r)
	if err != nil {
		return drawn, nil, err
	}
	drawn = names(rows)
	qualified := map[string][]string{} // the headings that each clause is said of
	for _, f := range t.columns {
		values, ratios, qualifiers := f.cells(rows)
		if len(values) == 0 {
			return drawn, nil, fmt.Errorf("no target has a value for %q", f.heading)
		}
		notes = append(notes, f.note)
		for _, clause := range distinct(qualifiers) {
			qualified[clause] = append(qualified[clause], f.heading)
		}
		drawn.Add(f.heading, list.Map(rows, func(r row) digest.Cell { return digest.Written(values[r.String()]) }))
		drawn.Add("ratio", list.Map(rows, func(r row) digest.Cell { return digest.Text(ratios[r.String()]) }))
	}
	for _, clause := range slices.Sorted(maps.Keys(qualified)) {
		notes = append(notes, "For "+units.List(qualified[clause])+", "+clause+".")
	}
	if t.hottest {
		drawn.Add("hottest function", list.Map(rows, hottestFunction))
	}
	return drawn, notes, nil
}

// names has a column of baselines only if some row's is not the nearest one above it.
func names(rows []row) (t digest.Table) {
	name := row.String
	if stem := commonStem(rows); stem != "" {
		name = func(r row) string { return strings.ReplaceAll(strings.TrimPrefix(r.String(), stem), "/", " ") }
	}
	t.Add("target", list.Map(rows, func(r row) digest.Cell { return digest.Text(name(r)) }))
	var nearest string
	for _, r := range rows {
		if r.against == nil {
			nearest = r.String()
		} else if r.against.String() != nearest {
			t.Add("against", list.Map(rows, func(r row) digest.Cell { return digest.Text(r.baselineName()) }))
			break
		}
	}
	return t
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

// cells returns the value's values and ratios by variant, and clauses that qualify them.
func (f column) cells(rows []row) (values, ratios map[string]string, notes []string) {
	values = map[string]string{}
	ratios = map[string]string{}
	for _, r := range rows {
		byRound := f.byRound(r.Result, r.Variant)
		if len(byRound) > 0 && f.alone {
			values[r.String()] = median(byRound, string(f.Unit)).text
		} else if len(byRound) > 0 {
			values[r.String()] = units.Value(summarize(byRound).Center, string(f.Unit))
		}
		if f.alone || r.against == nil {
			continue
		}
		w, ok := verdict.Between(r.Result, *r.against, r.Variant, f.Ref)
		if !ok {
			continue
		}
		// A comparison may read a value otherwise, as when it takes a stream's messages for calls.
		values[r.String()] = units.Value(w.CandidateValue, w.Unit)
		if baseline := r.against.String(); cmp.Or(ratios[baseline], isBaseline) == isBaseline {
			values[baseline] = units.Value(w.BaselineValue, w.Unit)
			ratios[baseline] = isBaseline
		}
		ratios[r.String()] = ratioText(w) + " " + cmp.Or(verdictWords[w.Verdict], string(w.Verdict))
		notes = append(notes, r.qualifiers(w)...)
	}
	return values, ratios, notes
}

const isBaseline = "baseline"

func (r row) qualifiers(w verdict.Bounded) (notes []string) {
	if w.Role == result.RoleLatency && len(r.Whole(r.Variant, result.RoleSaturation)) > 0 {
		rate := "the same rate"
		if r.Sweep == nil && r.Baselines == nil {
			rate = digest.Level(r.Whole(r.Variant, result.RoleLatency)[0].Load.Rate) + " calls a second"
		}
		notes = append(notes, "a second pass offers a target and its baseline "+rate)
	}
	for clause := range strings.SplitSeq(w.Note, "; ") {
		// The warnings name those targets together.
		if clause != "" && !strings.Contains(clause, "the generator") {
			notes = append(notes, clause)
		}
	}
	return notes
}

// warnings says which variants had each warning, and which failed calls.
func warnings(r *result.Result) (facts []digest.Fact) {
	concerned := map[string][]string{} // by warning
	variants := r.Variants()
	for _, v := range variants {
		trials := r.Whole(v, result.Compared...)
		rounds := map[result.Code]map[int]bool{}
		var all result.Requests
		for _, t := range trials {
			all.Add(t.Requests)
			for _, w := range t.Warnings {
				if rounds[w.Code] == nil {
					rounds[w.Code] = map[int]bool{}
				}
				rounds[w.Code][t.Round] = true
			}
		}
		for code, in := range rounds {
			name := v.String()
			if last := trials[len(trials)-1].Round; len(in) < last {
				name += fmt.Sprintf(" (%d of %d rounds)", len(in), last)
			}
			concerned["Warning "+string(code)] = append(concerned["Warning "+string(code)], name)
		}
		if all.Loss() > 0 {
			const lost = "Failed or unsent calls"
			concerned[lost] = append(concerned[lost], fmt.Sprintf("%s (%s)", v, units.Percent(all.Loss())))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(concerned)) {
		facts = append(facts, digest.Fact{Label: label, Lines: []string{strings.Join(concerned[label], ", ")}})
	}
	for _, w := range r.Warnings {
		facts = append(facts, digest.Fact{Label: "Warning " + string(w.Code), Lines: []string{w.Message}})
	}
	return facts
}
