package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"sync"

	"rpclab/internal/base/jsonsize"
)

// MaxFileSize is above that of any file that rpclab writes.
const MaxFileSize = 1 << 30

// maxTrials is more than the measured trials that fit in MaxFileSize, and is ten of the largest imports.
const maxTrials = 500_000

// storedShape finds the trials in a file.
var storedShape = sync.OnceValue(func() *jsonsize.Shape { return jsonsize.ShapeOf[Result](reflect.TypeFor[Trial]()) })

// ErrNotAResult marks a file that is something else.
var ErrNotAResult = errors.New("it is not a result of rpclab's; save one with -o result.json")

// ReadFile reads a stored result.
func ReadFile(path string) (*Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	content, size := io.ReaderAt(file), info.Size()
	if !info.Mode().IsRegular() {
		text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
		if err != nil {
			return nil, err
		}
		content, size = bytes.NewReader(text), int64(len(text))
	}
	if size > MaxFileSize {
		return nil, fmt.Errorf("%s is past the limit of 1 GiB", path)
	}
	r, err := Read(content, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Decode reads a result, and refuses one that is cut short, damaged or of a later format.
func Decode(text []byte) (*Result, error) { return Read(bytes.NewReader(text), int64(len(text))) }

// Read is Decode for a file of that size. Unless the file is damaged, it holds the text of one trial at a time.
func Read(file io.ReaderAt, size int64) (*Result, error) {
	const mark = "\uFEFF" // with which some editors begin UTF-8
	if start, _ := appendStretch(nil, file, 0, int64(len(mark))); string(start) == mark {
		size -= int64(len(mark))
		file = io.NewSectionReader(file, int64(len(mark)), size)
	}
	survey, err := storedShape().Survey(file, size)
	switch {
	case errors.Is(err, jsonsize.ErrHollow):
		return nil, fmt.Errorf("it is damaged: %w", err)
	case err != nil:
		return nil, err
	case len(survey.Marked) > maxTrials:
		return nil, errors.New("it is past the limit of 500,000 trials")
	}
	r, err := decode(file, size, survey.Marked)
	if err != nil || r.Format != Format { // a sound file is spared this reading
		if err := checkHead(file, size); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return r, nil
}

// decode reads what surrounds the trials, and then each of them.
func decode(file io.ReaderAt, size int64, trials []jsonsize.Stretch) (*Result, error) {
	r, err := decodeOutline(file, size, trials)
	if err != nil {
		return nil, err
	}
	var text []byte
	for i, where := range trials {
		if text, err = appendStretch(text[:0], file, where.From, where.To); err != nil {
			return nil, err
		}
		t := &r.Trials[i]
		if err := json.Unmarshal(unindent(text), t); err != nil {
			return nil, fmt.Errorf("trial %d: %w", i+1, err)
		}
		t.Series.Intervals = slices.Clone(t.Series.Intervals) // without the room that it had to grow
	}
	return r, nil
}

// decodeOutline returns the result with empty trials.
func decodeOutline(file io.ReaderAt, size int64, trials []jsonsize.Stretch) (_ *Result, err error) {
	var text []byte
	var from int64
	for _, where := range trials {
		if where.To == where.From {
			return nil, errors.New("a trial has no end")
		}
		if text, err = appendStretch(text, file, from, where.From); err != nil {
			return nil, err
		}
		text = append(text, "{}"...)
		from = where.To
	}
	if text, err = appendStretch(text, file, from, size); err != nil {
		return nil, err
	}
	r := &Result{}
	outline := struct {
		*Result
		Trials []struct{} `json:"trials"`
	}{Result: r}
	if err := json.Unmarshal(text, &outline); err != nil {
		return nil, err
	}
	if len(outline.Trials) != len(trials) {
		return nil, errors.New("null stands in place of a trial, or it has two lists of them")
	}
	if outline.Trials != nil {
		r.Trials = make([]Trial, len(trials))
	}
	if seed, _ := r.Scenario["seed"].(float64); seed >= 1<<53 { // a float has rounded it
		var exact struct{ Scenario struct{ Seed json.Number } }
		if json.Unmarshal(text, &exact) == nil {
			r.Scenario["seed"] = exact.Scenario.Seed
		}
	}
	return r, nil
}

func appendStretch(text []byte, file io.ReaderAt, from, to int64) ([]byte, error) {
	start, length := len(text), int(to-from)
	text = slices.Grow(text, length)[:start+length]
	if n, err := file.ReadAt(text[start:], from); n < length {
		return nil, err
	}
	return text, nil
}

// unindent drops the spaces that begin lines, in place. They are most of a file, and encoding/json is slow to pass them.
func unindent(text []byte) []byte {
	kept := text[:0]
	for line := range bytes.Lines(text) {
		kept = append(kept, bytes.TrimLeft(line, " ")...)
	}
	return kept
}

// checkHead refuses a file that is not whole JSON of this format.
func checkHead(file io.ReaderAt, size int64) error {
	text, err := appendStretch(make([]byte, 0, size+1), file, 0, size)
	if err != nil {
		return err
	}
	text = append(text, ' ') // so that a fault past the file's last byte is an early end
	var head struct{ Format int }
	syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &head))
	switch trimmed := bytes.TrimSpace(text); {
	case len(trimmed) == 0:
		return errors.New("it is empty")
	case bytes.HasPrefix(text, []byte{0xFF, 0xFE}), bytes.HasPrefix(text, []byte{0xFE, 0xFF}):
		return errors.New("it is UTF-16, as PowerShell's > writes; convert it to UTF-8")
	case trimmed[0] != '{':
		return ErrNotAResult
	case isSyntax && syntax.Offset > size:
		return fmt.Errorf("it is truncated: its JSON breaks off after %d bytes; copy it again, or measure again", size)
	case isSyntax:
		// What precedes the fault is whole if it is the first of several values, as in JSON Lines.
		if err := json.Unmarshal(text[:syntax.Offset-1], &head); errors.As(err, new(*json.SyntaxError)) || head.Format > 0 {
			return fmt.Errorf("it is damaged at byte %d: %w", syntax.Offset, syntax)
		}
	}
	if head.Format > Format {
		return fmt.Errorf("it is of format %d, and this rpclab reads format %d; use a newer rpclab", head.Format, Format)
	}
	if head.Format != Format {
		return ErrNotAResult
	}
	return nil
}

// These are above what any scenario may have.
const (
	maxVariants  = 10_000
	maxSettings  = 1_000_000 // of all variants together
	maxFlowCalls = 10_000    // that one trial's flows name
)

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
	if len(r.Sweep) > maxSettings/variants {
		return errors.New("its variants are past the limit of 1,000,000 settings in all")
	}
	for _, c := range r.Comparisons {
		if !slices.Contains(Compared, c.Role) {
			return fmt.Errorf("a comparison has the role %.40q", c.Role)
		}
	}
	return checkParts(reflect.ValueOf(r))
}

func (t *Trial) check(number int) error {
	isWrong := func(m Metrics) bool { return !m.Requests.addsUp() }
	flowCalls := 0
	for _, flow := range t.Flows() {
		flowCalls += len(flow.Setup) + len(flow.Steps)
	}
	switch {
	case flowCalls > maxFlowCalls:
		return fmt.Errorf("the flows of trial %d are past the limit of 10,000 calls", number)
	case isWrong(t.Metrics) || slices.ContainsFunc(t.Users.all(), isWrong) || !t.Held.addsUp():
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
			if field := v.Field(i); field.CanInterface() {
				err = checkParts(field)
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
