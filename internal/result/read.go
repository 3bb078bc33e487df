package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a file that is read, set above any that rpclab writes.
const (
	maxFileSize = 1 << 30
	maxVariants = 10_000
)

// ErrNotAResult marks a file that is something else.
var ErrNotAResult = errors.New("it is not a result of rpclab's; save one with -o result.json")

// ReadText returns a file's text, for Decode or for a reader of another tool's results.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is past the limit of 1 GiB", path)
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = tooLarge
	}
	return text, err
}

// ReadFile reads a stored result.
func ReadFile(path string) (*Result, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	r, err := Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Decode reads a result, and refuses one that is cut short, damaged or of a later format.
func Decode(text []byte) (*Result, error) {
	var head struct{ Format *json.Number }
	err := json.Unmarshal(text, &head)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(text) == 0:
		return nil, errors.New("it is empty")
	case isSyntax && syntax.Offset >= int64(len(text)) && text[0] == '{':
		return nil, fmt.Errorf("it is truncated: its JSON breaks off after %d bytes; copy it again, or measure again", len(text))
	case isSyntax && text[0] == '{':
		return nil, fmt.Errorf("it is damaged at byte %d: %w", syntax.Offset, err)
	case err != nil || head.Format == nil:
		return nil, ErrNotAResult
	case head.Format.String() != fmt.Sprint(Format):
		return nil, fmt.Errorf("it is of format %.20s, and this rpclab reads format %d; use a newer rpclab", *head.Format, Format)
	}
	r := &Result{}
	if err = json.Unmarshal(text, r); err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return r, nil
}

// check refuses what no measurement could have produced, and what would keep a report from being drawn.
func (r *Result) check() error {
	variants := max(len(r.Targets), 1)
	for _, axis := range r.Sweep {
		if variants *= len(axis.Values); variants == 0 || variants > maxVariants {
			return errors.New("its sweep is empty, or past the limit of 10,000 variants")
		}
	}
	if r.Trials == nil {
		return errors.New("it has no list of trials")
	}
	for i := range r.Trials {
		t := &r.Trials[i]
		switch n := t.Requests; {
		case n.OK < 0 || n.Failed < 0 || n.Unsent < 0 || n.Sent != n.OK+n.Failed:
			return fmt.Errorf("the counts of trial %d do not add up", i+1)
		case t.DurationS < 0 || t.RPS < 0 || len(t.Series.Intervals) > 0 && t.Series.IntervalMS <= 0:
			return fmt.Errorf("trial %d has a time or a rate below 0", i+1)
		}
	}
	return nil
}

// incidental are the scenario's keys that change nothing that is measured.
var incidental = []string{"output", "resume", "dry-run", "question", "version", "gate", "inconclusive", "margin", "require", "pid"}

// ScenarioDifferences names the keys in which two stored scenarios differ, other than those to ignore.
// The values that are not stored, such as bodies, cannot be seen to differ.
func ScenarioDifferences(a, b map[string]any, ignore ...string) []string {
	// A scenario that has just been read holds other Go types than one from a file.
	plain := func(m map[string]any) (out map[string]any) {
		text, _ := json.Marshal(m)
		_ = json.Unmarshal(text, &out)
		return out
	}
	return differences("", plain(a), plain(b), slices.Concat(incidental, ignore))
}

func differences(prefix string, a, b map[string]any, ignore []string) (keys []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	for _, key := range slices.Compact(all) {
		innerA, nestsA := a[key].(map[string]any)
		innerB, nestsB := b[key].(map[string]any)
		switch {
		case slices.Contains(ignore, key) && prefix != "targets.":
		case nestsA && nestsB:
			keys = append(keys, differences(prefix+key+".", innerA, innerB, ignore)...)
		case fmt.Sprint(a[key]) != fmt.Sprint(b[key]): // a number is text where a flag gave it
			keys = append(keys, prefix+key)
		}
	}
	return keys
}
