package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is above that of any file that rpclab writes.
const maxFileSize = 1 << 30

// ErrNotAResult marks a file that is something else.
var ErrNotAResult = errors.New("it is not a result of rpclab's; save one with -o result.json")

// ReadText returns a file's text, for Decode or for a reader of another tool's results.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, tooLarge(path)
	} else if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		// Plain JSON of a known size needs one read and no decoding, which tells in a merge of many files.
		text := make([]byte, info.Size())
		if _, err := file.ReadAt(text, 0); err == nil && text[0] == '{' {
			return text, nil
		}
	}
	return ReadStream(path, file)
}

// ReadStream is ReadText for what is already open.
func ReadStream(name string, from io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err == nil && len(text) > maxFileSize {
		err = tooLarge(name)
	}
	return bytes.TrimSuffix(text, []byte("\uFFFD")), err // half a character, where UTF-16 was cut short
}

func tooLarge(name string) error { return fmt.Errorf("%s is past the limit of 1 GiB", name) }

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
	r := &Result{}
	err := json.Unmarshal(text, r)
	if err != nil || r.Format != Format { // a sound file is spared the second reading
		if err := checkHead(text); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = r.check()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if seed, _ := r.Scenario["seed"].(float64); seed >= 1<<53 { // a float has rounded it
		var exact struct{ Scenario struct{ Seed json.Number } }
		if json.Unmarshal(text, &exact) == nil {
			r.Scenario["seed"] = exact.Scenario.Seed
		}
	}
	return r, nil
}

// checkHead refuses a text that is not whole JSON of this format.
func checkHead(text []byte) error {
	var head struct{ Format int }
	syntax, isSyntax := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &head))
	switch trimmed := bytes.TrimSpace(text); {
	case len(trimmed) == 0:
		return errors.New("it is empty")
	case trimmed[0] != '{':
		return ErrNotAResult
	case isSyntax:
		// A decoder tells an early end from a wrong byte, and stops after the first of several values.
		err := json.NewDecoder(bytes.NewReader(text)).Decode(&head)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("it is truncated: its JSON breaks off after %d bytes; copy it again, or measure again", len(text))
		} else if errors.As(err, new(*json.SyntaxError)) || head.Format > 0 {
			return fmt.Errorf("it is damaged at byte %d: %w", syntax.Offset, syntax)
		}
	}
	if head.Format > Format {
		return fmt.Errorf("it is of format %d, and this rpclab reads format %d; use a newer rpclab", head.Format, Format)
	} else if head.Format != Format {
		return ErrNotAResult
	}
	return nil
}

// incidental are the scenario's keys that change nothing that is measured.
var incidental = []string{"output", "resume", "dry-run", "question", "version", "gate", "figure", "inconclusive", "margin", "require", "pid", "price", "at-rate", "utilization", "serve-metrics", "metrics-linger"}

// ScenarioDifferences names the keys in which two stored scenarios differ, other than those to ignore.
// The values that are not stored, such as bodies, cannot be seen to differ.
func ScenarioDifferences(a, b map[string]any, ignore ...string) []string {
	// A scenario that has just been read holds other Go types than one from a file.
	plain := func(m map[string]any) (out map[string]any) {
		text, _ := json.Marshal(m)
		_ = json.Unmarshal(text, &out)
		return out
	}
	return differences(nil, plain(a), plain(b), slices.Concat(incidental, ignore))
}

func differences(path []string, a, b map[string]any, ignore []string) (keys []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	// Anywhere else such a word may be a name that the user chose, as for a call named version.
	ignoring := len(path) == 0 || len(path) == 2 && path[0] == "targets"
	for _, key := range slices.Compact(all) {
		innerA, nestsA := a[key].(map[string]any)
		innerB, nestsB := b[key].(map[string]any)
		switch inner := append(slices.Clip(path), key); {
		case ignoring && slices.Contains(ignore, key):
		case nestsA && nestsB:
			keys = append(keys, differences(inner, innerA, innerB, ignore)...)
		case spelling(a[key]) != spelling(b[key]):
			keys = append(keys, strings.Join(inner, "."))
		}
	}
	return keys
}

// spelling is the same for a value from a flag and from a file: a number may be text, and one item a list.
func spelling(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = spelling(item)
		}
		return strings.Join(items, "\x00")
	}
	return fmt.Sprint(value)
}
