package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/report/csv"
	"rpclab/internal/report/digest"
	"rpclab/internal/report/gobench"
	"rpclab/internal/report/html"
	"rpclab/internal/report/junit"
	"rpclab/internal/report/markdown"
	"rpclab/internal/report/prometheus"
	"rpclab/internal/report/terminal"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// formats are by extension.
var formats = map[string]func(io.Writer, *result.Result) error{
	".htm":   html.Write,
	".html":  html.Write,
	".json":  func(w io.Writer, r *result.Result) error { return r.Encode(w) },
	".csv":   csv.Write,
	".txt":   gobench.Write,
	".bench": gobench.Write,
	".md":    markdown.Write,
	".prom":  prometheus.Write,
	".xml":   junit.Write,
}

// extension takes standard output, or a device such as /dev/stdout, for JSON.
func extension(path string) string {
	own := strings.ToLower(filepath.Ext(path))
	if path == scenario.StandardOutput || strings.HasPrefix(path, "/dev/") && formats[own] == nil {
		return ".json"
	}
	return own
}

func checkOutputs(paths []string) error {
	for _, path := range paths {
		if err := outfile.Check(path); err != nil {
			return &spec.Error{Err: err}
		}
		if formats[extension(path)] == nil {
			known := strings.Join(slices.Sorted(maps.Keys(formats)), ", ")
			return spec.Errorf("cannot write %s: its extension picks the format, and must be one of %s", path, known)
		}
	}
	return nil
}

// save writes the result in each output's format. One without a measurement or advice replaces only a test report.
func save(r *result.Result, paths []string) (err error) {
	for _, path := range paths {
		if !r.Measured() && r.Advice == nil && !isTestReport(path) && holdsData(path) {
			continue
		}
		err = errors.Join(err, outfile.Write(path, func(w io.Writer) error { return formats[extension(path)](w, r) }))
	}
	return err
}

func holdsData(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0 && outfile.Replaceable(path)
}

// save writes the command's last result. Files come first, as a pipe's reader may never come.
func (a *app) save(r *result.Result, paths []string) error {
	a.saved = true
	var files, pipes []string
	for _, path := range paths {
		if outfile.Replaceable(path) {
			files = append(files, path)
		} else {
			pipes = append(pipes, path)
		}
	}
	err := save(r, files)
	if pipes == nil {
		return err
	}
	unread := untilInterrupted(a.interrupted, readerGrace, func() error { return save(r, pipes) })
	if errors.Is(unread, syscall.EPIPE) {
		unread = fmt.Errorf("%w: %w", errInterrupted, unread)
	}
	return errors.Join(err, unread)
}

// resumable returns the outputs that hold a whole result, and can be written again and again.
func resumable(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths),
		func(path string) bool { return extension(path) != ".json" || !outfile.Replaceable(path) })
}

// Past freeSaving in all, saves take a tenth of a run at most, since each writes every trial again.
const (
	freeSaving = time.Second
	runPerSave = 10
)

// savePeriod is how often a trial is saved while it runs. Tests shorten it.
var savePeriod = 30 * time.Second

// keeper returns what saves the result so far, so that a crash loses little.
func (a *app) keeper(paths []string) func(*result.Result) {
	var next time.Time
	var warned bool
	affordable := time.Now().Add(-runPerSave * freeSaving) // when the saves so far will have been earned
	// Every other format can be made from the JSON. Without one they are saved themselves, but only at the period.
	var minimum time.Duration
	if whole := resumable(paths); len(whole) > 0 {
		paths = whole
	} else {
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !outfile.Replaceable(path) })
		minimum = savePeriod / 2
		next = time.Now().Add(minimum)
	}
	return func(r *result.Result) {
		began := time.Now()
		if began.Before(next) {
			return
		}
		if err := save(r, paths); err != nil && !warned {
			warned = true
			a.warn(err.Error() + "; going on, to try again")
		}
		affordable = affordable.Add(runPerSave * time.Since(began))
		next = time.Now().Add(min(max(time.Until(affordable), minimum), savePeriod/2))
	}
}

// publish saves and prints a result that was just measured.
func (a *app) publish(r *result.Result, paths []string) error {
	if err := a.save(r, paths); err != nil {
		a.details = true          // what is printed may be all that is left of it
		_ = a.print(r, paths, "") // the failure to save is the graver
		return err
	}
	return a.print(r, paths, whereDetailsAre(paths))
}

// publishStored saves and prints a result that the same command can make again.
func (a *app) publishStored(r *result.Result, paths []string) error {
	saveError := a.save(r, paths)
	printError := a.print(r, paths, "For every table and interval, add --details, or -o report.html for a page with charts.")
	return cmp.Or(saveError, printError)
}

// print gives a comparison one screen, which ends with the footer, and any other result all its sections.
func (a *app) print(r *result.Result, paths []string, footer string) (err error) {
	out := a.reportStream(paths)
	if digest.IsComparison(r) && !a.details {
		err = terminal.Screen(out, r, footer)
	} else {
		err = terminal.Report(out, r)
	}
	if !sameFile(out, a.stderr) {
		a.repeatWarnings(r)
	}
	return err
}

// whereDetailsAre says how to see the rest of a measurement that went to those outputs.
func whereDetailsAre(paths []string) string {
	if whole := resumable(paths); len(whole) > 0 {
		return "For every table and interval: " + digest.ShellLine([]string{"rpclab", "report", whole[0], "--details"})
	}
	for _, path := range paths {
		switch extension(path) {
		case ".html", ".htm", ".md":
			return "Every table and interval is in " + path
		case ".json":
			return "For every table and interval, give the JSON to rpclab report - --details"
		}
	}
	return "The details were not kept. Next time add --details to print them, or -o result.json to keep them."
}

// reportStream returns where the report for people goes, which is not where the JSON does.
func (a *app) reportStream(outputs []string) io.Writer {
	if slices.Contains(outputs, scenario.StandardOutput) || slices.Contains(outputs, "/dev/stdout") {
		return a.stderr
	}
	return a.stdout
}

func (a *app) warn(text string) { a.note("warning: " + text) }

// repeatWarnings gives the first line of each warning, for a user who sent the report elsewhere.
func (a *app) repeatWarnings(r *result.Result) {
	given := map[string]bool{}
	for i := range r.Trials {
		for _, warning := range digest.Warnings(&r.Trials[i]) {
			label := r.Trials[i].Target + ": " + string(warning.Code)
			kind := label
			if warning.Code == result.ProbeUnavailable { // each has a remedy of its own
				kind += warning.Message
			}
			if !given[kind] {
				given[kind] = true
				line, _, _ := strings.Cut(warning.Message, "\n")
				a.warn(label + ": " + line)
			}
		}
	}
	for _, warning := range r.Warnings {
		a.warn(string(warning.Code) + ": " + warning.Message)
	}
	remedy := "more --rounds"
	if r.Stopping != nil {
		remedy = "a larger --budget"
	}
	for _, g := range r.Gates {
		if g.Passed && g.Outcome == result.GateInconclusive {
			a.warn(fmt.Sprintf("the gate %s is inconclusive for %s, and passes; --inconclusive fail would fail it, and %s may settle it",
				g.Gate, result.Variant{Target: g.Candidate, Point: g.Settings}, remedy))
		}
	}
}

func (a *app) note(text string) { fmt.Fprintln(a.stderr, digest.Clean(a.secrets.Scrub(text))) }
