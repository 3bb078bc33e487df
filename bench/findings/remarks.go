package main

import (
	"fmt"
	"path"
	"slices"

	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// remark is a last column that is no metric of a trial. In a sweep it is of a target's last point.
type remark struct {
	heading string
	of      func(row) digest.Cell
}

// of shows a quantity of each target, where the result has it.
func of(q func(target string) quantity) func(row) digest.Cell {
	return func(r row) digest.Cell {
		e, err := q(r.Target).in(r.Result)
		if err != nil {
			return digest.Cell{}
		}
		return digest.Written(e.text)
	}
}

func failureMode(r row) digest.Cell {
	i := slices.IndexFunc(r.Overloads, func(o result.Overload) bool { return o.Target == r.Target })
	if i < 0 {
		return digest.Cell{}
	}
	return digest.Text(string(r.Overloads[i].Fails))
}

// hottestFunction is the one with the most time in itself, in a variant's profiled trial.
func hottestFunction(r row) digest.Cell {
	for _, t := range r.Whole(r.Variant, result.RoleProfile) {
		profile := maybe.OrZero(maybe.OrZero(t.Insights[result.TheServer]).Profiles).CPU
		if profile != nil && len(profile.Top) > 0 {
			top := profile.Top[0]
			return digest.Text(fmt.Sprintf("%s (%s)", path.Base(top.Function), units.Percent(top.Value/profile.Total)))
		}
	}
	return digest.Cell{}
}
