package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// MaxFileSize is above that of any file that rpclab writes.
const MaxFileSize = 1 << 30

// ErrNotAResult marks a file that is something else.
var ErrNotAResult = errors.New("it is not a result of rpclab's; save one with -o result.json")

// ReadFile reads a stored result.
func ReadFile(path string) (*Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("%s is past the limit of 1 GiB", path)
	}
	r, err := Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Decode reads a result, and refuses one that is cut short, damaged or of a later format.
func Decode(text []byte) (*Result, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF")) // with which some editors begin UTF-8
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
	case bytes.HasPrefix(text, []byte{0xFF, 0xFE}), bytes.HasPrefix(text, []byte{0xFE, 0xFF}):
		return errors.New("it is UTF-16, as PowerShell's > writes; convert it to UTF-8")
	case trimmed[0] != '{':
		return ErrNotAResult
	case isSyntax:
		// A decoder tells an early end from a wrong byte, and stops after the first of several values.
		err := json.NewDecoder(bytes.NewReader(text)).Decode(&head)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("it is truncated: its JSON breaks off after %d bytes; copy it again, or measure again", len(text))
		}
		if errors.As(err, new(*json.SyntaxError)) || head.Format > 0 {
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
