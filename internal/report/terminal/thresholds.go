package terminal

import (
	"io"
	"slices"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// Thresholds writes an empty line and then each threshold's verdict, to follow a Trial or a
// Comparison. Without thresholds it writes nothing.
func Thresholds(w io.Writer, r *result.Result) error {
	if len(r.Thresholds) == 0 {
		return nil
	}
	several := len(r.Targets) > 1 ||
		slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { return t.Target != r.Thresholds[0].Target })
	rows := make([][]string, len(r.Thresholds))
	for i, t := range r.Thresholds {
		rows[i] = []string{"FAIL", t.Threshold, measured(t)}
		if t.Passed {
			rows[i][0] = "pass"
		}
		if several {
			rows[i] = append(rows[i], t.Target)
		}
	}
	indent := pad("", len("FAIL"+gap))
	var lines []string
	for i, line := range columns("llr", rows) {
		lines = append(lines, line)
		for _, note := range wrap(r.Thresholds[i].Note, bodyWidth-len(indent)) {
			lines = append(lines, indent+note)
		}
	}
	return write(w, append([]string{""}, labelled("Thresholds", lines...)...))
}

func measured(t result.Threshold) string {
	if t.Value == nil {
		return absent
	}
	switch value := *t.Value; {
	case t.Unit == "":
		return units.Count(int64(value))
	case t.Unit == "ms":
		return units.Milliseconds(value)
	case t.Unit == "bytes":
		return units.Size(value)
	case t.Unit == "%" && value > 99 && value < 100: // three digits would round it to all
		return units.Percent(value / 100)
	default:
		return units.Figure(value) + t.Unit
	}
}
