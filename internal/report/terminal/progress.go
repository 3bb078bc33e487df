package terminal

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
)

// Status is a trial as it runs. Rates and percentiles that are 0 are not shown.
type Status struct {
	Label      string
	Elapsed    time.Duration
	Done       float64 // from 0 to 1
	OK, Failed int64
	RPS        float64
	P50, P99   time.Duration
}

// Progress is one line that overwrites itself. It is safe for concurrent use.
type Progress struct {
	w       io.Writer
	columns func() int // of the terminal; nil if w is none

	mu    sync.Mutex
	shown int // columns that the line now covers
}

// NewProgress returns a Progress that writes to w if that is a terminal, and else does nothing.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{w: w}
	if file, ok := w.(interface{ Fd() uintptr }); ok && term.IsTerminal(int(file.Fd())) {
		p.columns = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return p
}

func (p *Progress) Show(s Status) {
	if p.columns == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Some terminals wrap as soon as the last column is written.
	room := p.columns() - 1
	line := s.line(room)
	// Spaces wipe the earlier line, since not every Windows console knows escape sequences.
	fmt.Fprint(p.w, "\r"+pad(line, min(p.shown, room)))
	p.shown = max(p.shown, width(line))
}

// Clear wipes the line. Call it before printing anything else.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown > 0 {
		// The terminal may have echoed ^C after the line.
		fmt.Fprint(p.w, "\r"+pad("", min(p.shown+len("^C"), p.columns()-1))+"\r")
		p.shown = 0
	}
}

// minLabel is how much of a long label is kept at the numbers' expense.
const minLabel = 24

// line fits the status in the limit, by shortening its label and then dropping its last numbers.
func (s Status) line(limit int) string {
	fields := []string{
		fmt.Sprintf("%3.0f%%", 100*min(max(s.Done, 0), 1)),
		fmt.Sprintf("%.1f s", s.Elapsed.Seconds()),
		units.Count(s.OK) + " ok",
	}
	if s.Failed > 0 {
		fields = append(fields, units.Count(s.Failed)+" failed")
	}
	if s.RPS > 0 {
		fields = append(fields, units.Rate(s.RPS))
	}
	if s.P50 > 0 {
		fields = append(fields, "p50 "+units.Duration(s.P50), "p99 "+units.Duration(s.P99))
	}
	line := digest.Clean(s.Label)
	room := max(limit-width(gap+strings.Join(fields, gap)), minLabel)
	if width(line) > room {
		line, _ = cut(line, room-1)
		line += "…"
	}
	for _, field := range fields {
		if line != "" {
			field = gap + field
		}
		if width(line+field) > limit {
			break
		}
		line += field
	}
	line, _ = cut(line, limit)
	return line
}
