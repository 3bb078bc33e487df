package terminal

import (
	"io"

	"rpclab/internal/report/digest"
)

// These are the digest's.
type (
	PlannedRun    = digest.Plan
	PlannedTarget = digest.PlannedTarget
)

// Plan writes what a run would do.
func Plan(w io.Writer, p PlannedRun) error { return Write(w, p.Sections()...) }
