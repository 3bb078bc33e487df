package driver

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"rpclab/internal/base/secret"
	"rpclab/internal/payload"
	"rpclab/internal/payload/check"
	"rpclab/internal/payload/feed"
	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/result"
)

const (
	// SampleSize is how much of a failing response is kept.
	SampleSize = 4 << 10
	// maxText and maxBreaks bound how much of a server's own words goes into an error's text, in bytes and in the spaces,
	// commas and quotes between words. They leave room for the cause, which comes last in a chain of wrapped errors.
	maxText   = 2 << 10
	maxBreaks = 200
	// maxSearched is how much of a templated body is searched for values that a failing response repeats.
	maxSearched = 16 << 10
)

// Keep adds a piece to a response that is held whole. It returns an outcome if that passes a limit.
func Keep(call *protocol.Call, response *[]byte, piece []byte) *protocol.Outcome {
	if err := call.Keep(len(*response) + len(piece)); err != nil {
		return protocol.Broken(err, true)
	}
	if len(piece) > cap(*response)-len(*response) { // append's smaller steps would leave four times a large response as garbage
		*response = slices.Grow(*response, max(len(piece), min(len(*response), protocol.MaxKept-len(*response))))
	}
	*response = append(*response, piece...)
	return nil
}

// NeedsResponse reports whether a response is needed whole, to be checked or shown.
func (t *Template) NeedsResponse() bool { return t.Checks != nil || t.transcript != nil }

// Show passes a body, or one message, to the transcript if there is one.
func (t *Template) Show(message []byte) {
	if t.transcript != nil {
		t.transcript.Message(message)
	}
}

// Shows reports whether there is a transcript.
func (t *Template) Shows() bool { return t.transcript != nil }

// ShowLines does the same with the next lines of a body that is a stream.
func (t *Template) ShowLines(lines []byte) {
	if t.transcript != nil {
		t.transcript.Lines(lines)
	}
}

// ShowField does the same with a header or a status.
func (t *Template) ShowField(name, value string) {
	if t.transcript != nil {
		t.transcript.Field(name, value)
	}
}

// Expectation returns what follows a failure's status in its text: the statuses that the user expects, if any.
func (t *Template) Expectation() string {
	if len(t.ExpectStatus) == 0 {
		return ""
	}
	return " (expected " + strings.Join(t.ExpectStatus, " or ") + ")"
}

// Check applies the call's checks to a response, and saves its values. It returns nil if all hold.
func (t *Template) Check(response []byte, values *payload.Values, request *wire.Request) *protocol.Outcome {
	if t.Checks == nil {
		return nil
	}
	return t.CheckFailure(t.Checks.Apply(response, t.Saver(values)), response, request)
}

// Saver returns what keeps a response's values for the calls that follow.
func (t *Template) Saver(values *payload.Values) check.Saver {
	return func(name string, value feed.Value) { t.save(values, name, value) }
}

// CheckFailure returns the outcome for what a check said of a response, or nil if that is "".
func (t *Template) CheckFailure(failure string, response []byte, request *wire.Request) *protocol.Outcome {
	if failure == "" {
		return nil
	}
	return &protocol.Outcome{Status: result.StatusCheck, Error: failure, Response: t.Sample(response, request)}
}

// Sample returns the start of a response, as text without the request's own values, its cookies and its saved values.
// The request's id stays.
func (t *Template) Sample(response []byte, request *wire.Request) []byte {
	withoutID := *request
	if slices.ContainsFunc(request.Fields, isRequestID) {
		withoutID.Fields = slices.DeleteFunc(slices.Clone(request.Fields), isRequestID)
	}
	return []byte(t.excerpt(response, SampleSize, &withoutID))
}

func isRequestID(f wire.Field) bool { return protocol.IDRank(f.Name) > 0 }

// Quote returns the start of a server's text on one line, without the request's own values.
func (t *Template) Quote(text []byte, request *wire.Request) string {
	return strings.Join(strings.Fields(t.excerpt(text, quotedLength(text), request)), " ")
}

// quotedLength counts words, so that texts whose ids and numbers differ in length are cut at the same place, and group as one.
func quotedLength(text []byte) int {
	breaks := 0
	for i, c := range text[:min(len(text), maxText)] {
		if c == ',' || c == '"' || c == ' ' && i > 0 && text[i-1] > ' ' {
			breaks++
		}
		if breaks > maxBreaks {
			return i
		}
	}
	return maxText
}

func (t *Template) excerpt(data []byte, maximum int, request *wire.Request) string {
	text := string(data[:min(len(data), maximum)])
	if len(data) > maximum {
		text = strings.ToValidUTF8(text, "") + secret.Cut
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "(not text)"
	}
	secrets := append(t.secretsOf(request), ValuesOf(request.Call).Secrets()...)
	t.Checks.Find(data, func(_ string, unsaved feed.Value) { secrets.AddReceived(unsaved.Text) })
	return secrets.Hide(text)
}

// secretsOf returns the values that only this request carried, such as one saved from an earlier response.
// The lab scrubs the rest from the few texts that a trial keeps.
func (t *Template) secretsOf(request *wire.Request) (secrets secret.Set) {
	for _, f := range request.Fields {
		secrets.AddHeader(f.Name, f.Value)
	}
	if request.Path != "" {
		secrets.AddPath(request.Path, t.Path)
	}
	if _, constant := t.Body.Constant(); !constant {
		secrets.AddBody(string(request.Body[:min(len(request.Body), maxSearched)]))
	}
	return secrets
}

// LastFailure keeps the outcome of one kind of call's latest failing response, on one worker. A server
// that sheds load repeats itself, and describing a failure costs many times what a call does.
type LastFailure struct {
	code    int
	text    []byte
	outcome *protocol.Outcome
}

// Outcome returns the kept outcome if the response's status and text are the same, and else a new one.
func (l *LastFailure) Outcome(code int, text []byte, describe func() *protocol.Outcome) *protocol.Outcome {
	if l.outcome == nil || code != l.code || !bytes.Equal(text, l.text) {
		l.code = code
		l.text = append(l.text[:0], text...)
		l.outcome = describe()
	}
	return l.outcome
}

// Gzip compresses on one worker. Its zero value is ready, and costs nothing.
type Gzip struct {
	writer *gzip.Writer
	buffer bytes.Buffer
}

// Append appends data, compressed.
func (g *Gzip) Append(out, data []byte) []byte {
	if g.writer == nil {
		g.writer = gzip.NewWriter(nil)
	}
	g.buffer = *bytes.NewBuffer(out)
	g.writer.Reset(&g.buffer)
	_, _ = g.writer.Write(data) // a bytes.Buffer does not fail
	_ = g.writer.Close()
	return g.buffer.Bytes()
}
