package result

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// maxVariants is above what any scenario may have.
const maxVariants = 10_000

// check refuses what no measurement could have produced, and what would keep a report from being drawn.
func (r *Result) check() error {
	if r.Trials == nil {
		return errors.New("it has no list of trials")
	}
	targets := map[string]bool{}
	for i := range r.Trials {
		if err := r.Trials[i].check(i + 1); err != nil {
			return err
		}
		targets[r.Trials[i].Target] = true
	}
	variants := max(len(r.Targets), len(targets), 1)
	for _, axis := range r.Sweep {
		variants = min(variants, maxVariants+1) * len(axis.Values)
	}
	if variants == 0 || variants > maxVariants {
		return errors.New("its sweep is empty, or it is past the limit of 10,000 variants")
	}
	for _, c := range r.Comparisons {
		if !slices.Contains(Compared, c.Role) {
			return fmt.Errorf("a comparison has the role %.40q", c.Role)
		}
	}
	return checkParts(reflect.ValueOf(r))
}

func (t *Trial) check(number int) error {
	switch n := t.Requests; {
	case n.OK < 0 || n.Failed < 0 || n.Unsent < 0 || n.Sent != n.OK+n.Failed || !t.Held.addsUp():
		return fmt.Errorf("the counts of trial %d do not add up", number)
	case t.DurationS < 0 || t.RPS < 0 || len(t.Series.Intervals) > 0 && t.Series.IntervalMS <= 0:
		return fmt.Errorf("trial %d has a time or a rate below 0", number)
	case t.Benchmark != nil && !t.Imported():
		return fmt.Errorf("trial %d is a benchmark with no source", number)
	}
	for _, call := range t.Calls {
		if call.Stream != nil && t.Stream == nil {
			return fmt.Errorf("a call of trial %d is a stream, and the trial has no metrics of streams", number)
		}
	}
	return nil
}

// checkParts finds, at any depth, a null in a list or a map of objects, and a time series that is not one.
func checkParts(v reflect.Value) (err error) {
	item := func(v reflect.Value) error {
		if v.Kind() == reflect.Pointer && v.IsNil() {
			return fmt.Errorf("null stands in place of an object of the kind %s", v.Type().Elem().Name())
		}
		return checkParts(v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if t, ok := reflect.TypeAssert[*TimeSeries](v); ok && t != nil && len(t.AtS) != len(t.Values) {
			return errors.New("a time series has not as many values as times")
		}
		return checkParts(v.Elem())
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			if v.Field(i).CanInterface() {
				err = checkParts(v.Field(i))
			}
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = item(v.Index(i))
		}
	case reflect.Map:
		for each := v.MapRange(); each.Next() && err == nil; {
			err = item(each.Value())
		}
	}
	return err
}

// maxCalls is above what any trial counts, and low enough that sums over shards cannot overflow.
const maxCalls = 100_000_000_000_000
