package http

import (
	"bytes"
	nethttp "net/http"
	"strconv"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

// Response is a complete response, and the call that it answers. It is valid until Codec.Judge returns.
type Response struct {
	// Template checks and quotes a response, given Values and Request.
	*driver.Template
	Values *payload.Values
	// Request has the call's data as it was written, to be searched for credentials.
	Request *wire.Request
	// Resent is true if the call went in its second form.
	Resent bool
	// Wanted is true if a check or a transcript needs the response as JSON.
	Wanted bool

	Status int
	// Accepted is true if Status is one that the call expects or, by default, a 2xx or 304.
	Accepted bool
	// ContentType is known if the response is Wanted.
	ContentType string
	// Body is whole, and decompressed, if the response is Wanted or the form Reads.
	// Otherwise it is the start of a response that is not Accepted.
	Body []byte

	location string
	exchange *exchange
}

// AsHTTP shows content, which is the body or its JSON form, and judges the call by its status and its checks.
func (r *Response) AsHTTP(content []byte) *protocol.Outcome {
	r.Show(content)
	if !r.Accepted {
		return r.Failure(content, func() *protocol.Outcome { return r.Refusal(content) })
	}
	if failure := r.Check(content, r.Values, r.Request); failure != nil {
		return failure
	}
	success := r.exchange.successes[r.Status]
	if success == nil {
		success = &protocol.Outcome{Status: strconv.Itoa(r.Status), Declined: r.Status >= nethttp.StatusMultipleChoices}
		r.exchange.successes[r.Status] = success
	}
	return success
}

// Failure returns what describe does, or what it did if the failure before had the same status and content.
func (r *Response) Failure(content []byte, describe func() *protocol.Outcome) *protocol.Outcome {
	if IsRedirect(r.Status) { // whose Location says more than its body
		r.exchange.scratch = append(r.exchange.scratch[:0], r.location...)
		content = r.exchange.scratch
	}
	return r.exchange.builder.LastFailure.Outcome(r.Status, content, describe)
}

func statusLine(code int) string {
	return strings.TrimSpace(strconv.Itoa(code) + " " + nethttp.StatusText(code))
}

// Refusal describes the response as a failure by its HTTP status.
func (r *Response) Refusal(content []byte) *protocol.Outcome {
	outcome := &protocol.Outcome{Status: strconv.Itoa(r.Status), Error: statusLine(r.Status), Response: r.Sample(content, r.Request)}
	if IsRedirect(r.Status) {
		outcome.Error += DescribeRedirect(r.Template, r.Request, r.location)
	}
	if len(r.ExpectStatus) > 0 {
		outcome.Error += r.Expectation()
	} else if followable(r.Status) && r.location != "" {
		outcome.Error += " (see --follow-redirects and --expect-status)"
	}
	// An error page says no more than its status, at great length.
	if text := bytes.TrimSpace(content); len(text) > 0 && text[0] != '<' && r.Status >= 400 {
		outcome.Error += ": " + r.Quote(text, r.Request)
	}
	// Go, nginx and Apache all answer clear text on a TLS port with a 400 that names TLS.
	if r.Status == nethttp.StatusBadRequest && (bytes.Contains(content, []byte("HTTPS")) || bytes.Contains(content, []byte("SSL"))) {
		outcome.Sign = protocol.MaybeTLS
	}
	return outcome
}
