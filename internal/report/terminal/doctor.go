package terminal

import (
	"io"
	"strings"

	"rpclab/internal/observe/host"
	"rpclab/internal/report/digest"
)

// Doctor writes a line for each finding, then each concern with its remedy, then the summary.
func Doctor(w io.Writer, checkup host.Checkup) error {
	const stateWidth = len(host.Concern) + len(gap)
	var overview []string
	var concerns [][]string
	for _, f := range checkup.Findings {
		text, state := f.Value, string(f.State)
		if f.State == host.Unknown {
			text = f.Reason
		}
		lines := wrap(text, bodyWidth-stateWidth)
		for i, line := range lines {
			lines[i], state = pad(state, stateWidth)+line, ""
		}
		overview = append(overview, labelled(f.Name, lines...)...)
		if f.State == host.Concern {
			// A command is never wrapped, so that it can be pasted.
			command := strings.Repeat(" ", labelWidth) + "$ " + digest.Clean(f.Remedy)
			concerns = append(concerns, append(sentence(f.Name, f.Reason), command))
		}
	}
	return write(w, append(append([][]string{overview}, concerns...), wrap(checkup.Summary, pageWidth))...)
}
