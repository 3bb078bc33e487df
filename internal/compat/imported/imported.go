// Package imported reads the results of other tools into rpclab's format and units, and sets
// several results side by side.
//
// A file is told by its content. A value that its source lacks stays absent, and one that means
// something else there is converted or carries a warning.
package imported

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/userfile"
	"rpclab/result"
)

// Limits on an imported file, past which a report would take long to draw.
const (
	maxTargets = 2000
	maxTrials  = 50_000
)

var errUnknown = errors.New("it is not a result of rpclab's (-o result.json), ghz's JSON (-O json), " +
	"or the output of go test -bench with a measurement in it")

// Read is Decode for a file that may be large. It does not hold the text of one that begins as rpclab writes it.
func Read(file string, content *userfile.Content) (*result.Result, error) {
	head := make([]byte, 64)
	n, _ := content.ReadAt(head, 0) // a fault will show again
	if bytes.HasPrefix(bytes.TrimLeft(head[:n], "\uFEFF{ \t\r\n"), []byte(`"format"`)) {
		if r, err := reviewed(result.Read(content, content.Size())); !errors.Is(err, result.ErrNotAResult) {
			return r, err
		}
	}
	text, err := content.Bytes()
	if err != nil {
		return nil, err
	}
	return Decode(file, text)
}

func reviewed(r *result.Result, err error) (*result.Result, error) {
	if err == nil {
		verdict.Review(r)
	}
	return r, err
}

// Decode reads a result of rpclab's, ghz's JSON or the output of go test -bench. The trials of the
// last two give file as their source.
func Decode(file string, text []byte) (*result.Result, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	trimmed := bytes.TrimSpace(text)
	has := func(keys ...string) bool {
		exists := func(key string) bool { return gjson.GetBytes(trimmed, key).Exists() }
		return bytes.HasPrefix(trimmed, []byte("{")) && slices.ContainsFunc(keys, exists)
	}
	switch {
	case has("format"):
	case has("endReason", "statusCodeDistribution", "latencyDistribution"):
		return fromGhz(file, text)
	default:
		if r, err := fromGoTest(file, text); !errors.Is(err, errUnknown) {
			return r, err
		}
	}
	switch r, err := reviewed(result.Decode(text)); {
	case !errors.Is(err, result.ErrNotAResult):
		return r, err
	case has("format") && has("trials"):
		return nil, fmt.Errorf("its format is %.20s, and this rpclab reads format %d", gjson.GetBytes(trimmed, "format").Raw, result.Format)
	case trimmed[0] != '{' && (bytes.Contains(text, []byte(`"trials":`)) || bytes.Contains(text, []byte(`"statusCodeDistribution":`))):
		return nil, errors.New("other text stands before the result's JSON; remove all but the object itself")
	}
	return nil, errUnknown
}

// collection is an imported result, as its trials arrive.
type collection struct {
	*result.Result
	file   string
	rounds map[string]int // by target
}

func newCollection(tool, file string) *collection {
	r := &result.Result{Format: result.Format, Tool: result.Tool{Name: tool}, Scenario: map[string]any{}, Complete: true}
	return &collection{r, file, map[string]int{}}
}

// add makes t the next round of its target.
func (c *collection) add(t result.Trial) error {
	c.rounds[t.Target]++
	if c.rounds[t.Target] == 1 {
		c.Targets = append(c.Targets, t.Target)
	}
	if len(c.Targets) > maxTargets || len(c.Trials) == maxTrials {
		return errTooMany
	}
	t.Role = result.RoleRun
	t.Round = c.rounds[t.Target]
	t.Source = &result.Source{Tool: c.Tool.Name, File: c.file}
	c.Trials = append(c.Trials, t)
	return nil
}

var errTooMany = errors.New("it is past the limit of 2,000 targets or 50,000 measurements; import a part of it")
