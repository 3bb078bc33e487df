package lab

import (
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/payload"
	"rpclab/result"
)

// withTokens adds the tokens that have been read from files: by Check, and by that source if there is one.
func (l *Lab) withTokens(secrets secret.Set, source *payload.Source) secret.Set {
	secrets = slices.Concat(secrets, l.tokens)
	if source != nil {
		for _, token := range source.Secrets() {
			secrets.Add(token)
		}
	}
	return secrets
}

func (t *trial) secrets() secret.Set { return t.withTokens(t.target.Secrets, t.source) }

// withCells adds the feeds' cells that a text may repeat. A server may quote any request, so every row counts.
func (l *Lab) withCells(secrets secret.Set, text string) secret.Set {
	if text == "" {
		return secrets
	}
	sieve := secret.NewSieve(text)
	for _, feed := range l.feeds {
		for column, name := range feed.Table.Columns() {
			last := ""
			for row := range feed.Table.Len() {
				if cell := feed.Table.Cell(row, column).Text; cell != last {
					sieve.Offer(name, cell)
					last = cell
				}
			}
		}
	}
	return append(sieve.Found.Compact(), secrets...)
}

// cleanError is an error whose text has been scrubbed.
type cleanError struct {
	text  string
	cause error
}

func (e cleanError) Error() string { return e.text }
func (e cleanError) Unwrap() error { return e.cause }

// scrubbedWith returns err without the secrets, and without the feeds' cells.
func (l *Lab) scrubbedWith(secrets secret.Set, err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	return cleanError{l.withCells(secrets, text).Scrub(text), err}
}

// scrubbedOutside is for an error from outside any trial. source may be nil.
func (l *Lab) scrubbedOutside(source *payload.Source, err error) error {
	return l.scrubbedWith(l.withTokens(l.Scenario.Secrets(), source), err)
}

func (t *trial) scrubbed(err error) error {
	if t.target == nil {
		return err
	}
	return t.scrubbedWith(t.secrets(), err)
}

// scrub passes all that a server or a command said through the scrubber.
func (t *trial) scrub(out *result.Trial) {
	clean := map[string]string{} // a million details repeat a few texts
	reword(out, func(text string) string {
		clean[text] = ""
		return text
	})
	secrets := t.withCells(t.secrets(), strings.Join(slices.Collect(maps.Keys(clean)), "\n"))
	for text := range clean {
		clean[text] = secrets.Scrub(text)
	}
	reword(out, func(text string) string { return clean[text] })
	out.URL = secrets.HideInURL(out.URL)
}

// reword replaces each of a trial's texts that may quote a server or a command.
func reword(t *result.Trial, with func(string) string) {
	errors := map[string]int64{}
	for text, n := range t.Errors {
		errors[with(text)] += n
	}
	t.Errors = errors
	for i := range t.Samples {
		t.Samples[i].Error = with(t.Samples[i].Error)
		t.Samples[i].Response = with(t.Samples[i].Response)
	}
	for i := range t.Details {
		t.Details[i].Error = with(t.Details[i].Error)
	}
	if t.Held != nil {
		t.Held.Reword(with)
	}
	for i := range t.Warnings {
		t.Warnings[i].Message = with(t.Warnings[i].Message)
	}
	for i := range t.Events {
		t.Events[i].Error = with(t.Events[i].Error)
	}
	for _, insight := range t.Insights {
		for _, name := range slices.Sorted(maps.Keys(insight.Series)) { // a label's value may be a URL
			series := insight.Series[name]
			delete(insight.Series, name)
			insight.Series[with(name)] = series
		}
	}
	for name, why := range t.Unwatched {
		t.Unwatched[name] = with(why)
	}
}
