package main

import (
	"cmp"
	"fmt"
	"strings"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// sentence is part of an answer. Its words take no side, so that it is true whichever way the values fall.
type sentence interface {
	say(*result.Result) (string, error)
	about() subjects
}

// subject is a variant, with the words that a sentence has for it.
type subject struct{ label, variant string }

type subjects []subject

// comparison sets some variants against the first.
type comparison struct {
	column
	subjects
}

func (c comparison) about() subjects { return c.subjects }

// contrast is what a result shows of a comparison.
type contrast struct {
	ratios  []labelledRatio
	leftOut []string // by label
}

type labelledRatio struct {
	label string
	verdict.Bounded
}

// in has no ratios if the baseline, or every other subject, was left out.
func (c comparison) in(r *result.Result) (found contrast, err error) {
	baseline := c.subjects[0]
	if isLeftOut(r, baseline.variant) {
		return contrast{leftOut: []string{baseline.label}}, nil
	}
	for _, s := range c.subjects[1:] {
		if isLeftOut(r, s.variant) {
			found.leftOut = append(found.leftOut, s.label)
			continue
		}
		pair, err := variantsNamed(r, []string{baseline.variant, s.variant})
		if err != nil {
			return contrast{}, err
		}
		w, ok := verdict.Between(r, pair[0], pair[1], c.Ref)
		if !ok {
			return contrast{}, lacks(c.heading, pair...)
		}
		found.ratios = append(found.ratios, labelledRatio{s.label, w})
	}
	return found, nil
}

// isLeftOut reports whether a variant could not run on the machine, by itself or with its whole target.
func isLeftOut(r *result.Result, variant string) bool {
	target, _, _ := strings.Cut(variant, " ")
	return r.Omitted[variant] != "" || r.Omitted[target] != ""
}

func (c comparison) say(r *result.Result) (string, error) {
	found, err := c.in(r)
	if err != nil {
		return "", err
	}
	if found.ratios == nil {
		return fmt.Sprintf("There is no ratio of %s, as %s.", c.noun, couldNotRun(found.leftOut)), nil
	}
	first := found.ratios[0]
	values := list.Map(found.ratios, func(x labelledRatio) string { return x.label + " " + ratioText(x.Bounded) })
	values[0] = fmt.Sprintf("%s has %s the %s", first.label, ratioText(first.Bounded), c.noun)
	opening := fmt.Sprintf("Against %s (%s), ", c.subjects[0].label, c.withUnit(first.BaselineValue))
	return strings.Join(append([]string{opening + units.List(values)}, found.reservations()...), "; ") + ".", nil
}

func couldNotRun(labels []string) string { return units.List(labels) + " could not run here" }

// reservations are clauses, each of which names the subjects that it is true of, unless that is all of them.
func (c contrast) reservations() (clauses []string) {
	for _, alike := range list.GroupBy(c.ratios, labelledRatio.reservation) {
		clause := alike[0].reservation()
		if clause == "" {
			continue
		}
		if len(alike) < len(c.ratios) {
			clause += " for " + units.List(list.Map(alike, func(x labelledRatio) string { return x.label }))
		}
		clauses = append(clauses, clause)
	}
	if c.leftOut != nil {
		clauses = append(clauses, couldNotRun(c.leftOut))
	}
	return clauses
}

// reservation says why the ratio must not be read as a plain difference, if it must not.
func (x labelledRatio) reservation() string {
	switch {
	case x.Low == nil:
		return "there were too few rounds for an interval"
	case x.Verdict == result.Equivalent:
		return fmt.Sprintf("the difference is under %.0f%%", 100*verdict.DefaultMargin)
	case x.Verdict == result.Inconclusive:
		return cmp.Or(x.Doubt, "no difference is shown")
	}
	return x.Doubt
}

// listing gives each variant's own value of a quantity.
type listing struct {
	opening string
	of      func(variant string) quantity
	subjects
}

func (l listing) about() subjects { return l.subjects }

func (l listing) say(r *result.Result) (string, error) {
	var values []string
	for _, s := range l.subjects {
		e, err := l.of(s.variant).in(r)
		if err != nil {
			return "", err
		}
		values = append(values, e.text+" for "+s.label)
	}
	return l.opening + " " + units.List(values) + ".", nil
}

// levels is for a listing of a column's values.
func levels(c column) func(string) quantity {
	return func(variant string) quantity { return level(c, variant) }
}
