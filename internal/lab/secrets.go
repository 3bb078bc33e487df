package lab

import (
	"errors"
	"slices"
	"strings"

	"rpclab/internal/result"
	"rpclab/internal/secret"
)

// secrets returns the target's credentials, with the tokens that have been read from files.
func (t *trial) secrets() secret.Set {
	secrets := slices.Clip(t.target.Secrets)
	for _, token := range t.source.Secrets() {
		secrets.Add(token)
	}
	return secrets
}

// cleanError is an error whose text has had its credentials removed.
type cleanError struct {
	text  string
	cause error
}

func (e cleanError) Error() string { return e.text }
func (e cleanError) Unwrap() error { return e.cause }

// scrubbed returns err without the credentials that only a trial knows.
func (t *trial) scrubbed(err error) error {
	if err == nil || t.source == nil {
		return err
	}
	text, secrets := err.Error(), t.secrets()
	if errors.As(err, new(serverExit)) {
		secrets = append(secrets, t.cellsIn(text)...)
	}
	return cleanError{secrets.Scrub(text), err}
}

// cellsIn returns the feeds' cells that are in a server's log and may be credentials. A log may quote
// any request, so each cell is judged as a header named after its column would be.
func (t *trial) cellsIn(log string) (secrets secret.Set) {
	for _, feed := range t.feeds {
		for column, name := range feed.Table.Columns() {
			found := map[string]bool{}
			for row := range feed.Table.Len() {
				if cell := feed.Table.Cell(row, column).Text; !found[cell] && strings.Contains(log, cell) {
					found[cell] = true
					secrets.AddHeader(strings.ToLower(name), cell)
				}
			}
		}
	}
	return secrets
}

// scrub removes credentials from the URL, and from all that a server or a command said.
func scrub(t *result.Trial, secrets secret.Set) {
	texts := map[string]int64{}
	for text, n := range t.Errors {
		texts[secrets.Scrub(text)] += n
	}
	t.URL, t.Errors = secrets.Scrub(t.URL), texts
	for i := range t.Samples {
		// A reply that fails a check may hold a credential that the server has just issued.
		t.Samples[i].Error, t.Samples[i].Reply = secrets.Scrub(t.Samples[i].Error), secret.Argument(secrets.Scrub(t.Samples[i].Reply))
	}
	for i, d := range t.Details {
		if d.Error != "" {
			t.Details[i].Error = secrets.Scrub(d.Error)
		}
	}
	if t.Held != nil {
		t.Held.Reword(secrets.Scrub)
	}
	for i := range t.Warnings {
		t.Warnings[i].Message = secrets.Scrub(t.Warnings[i].Message)
	}
	for i := range t.Events {
		t.Events[i].Error = secrets.Scrub(t.Events[i].Error)
	}
}
