// Package socket is what the protocols that speak straight over a socket have in common: a call
// whose message is constant or templated, and a session whose parser runs on a pull.Pipe.
//
// A protocol brings only its framing and its judgement. No length from a server is believed: memory
// grows with the bytes that have come, and only for a response that is checked or shown.
package socket

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	httpclient "rpclab/internal/protocol/http"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// OK is the status of a response that reports no failure.
const OK = "OK"

// Same refuses a group whose calls differ in something that a connection settles once.
func Same(setup *driver.Setup, what string, of func(*spec.Call) any) error {
	for i := range setup.Calls {
		if call := &setup.Calls[i]; fmt.Sprint(of(call)) != fmt.Sprint(of(&setup.Calls[0])) {
			return driver.Fault(call, fmt.Errorf("calls that share connections must have the same %s; "+
				"give this one its own concurrency or rate", what))
		}
	}
	return nil
}

// Login is the user and password of a URL. Both are empty if it has none.
type Login struct {
	User, Password string
	// HasPassword is true even for an empty one, as in user:@host.
	HasPassword bool
}

// GroupLogin returns the login that all the group's calls have.
func GroupLogin(setup *driver.Setup) (login Login, err error) {
	err = Same(setup, "user and password", func(call *spec.Call) any {
		login = Login{User: call.Login.Username()}
		login.Password, login.HasPassword = call.Login.Password()
		return login
	})
	return login, err
}

// BodyKind says how values are escaped in data that is sent as the user wrote it.
func BodyKind(call *spec.Call) payload.BodyKind {
	switch {
	case call.Binary:
		return payload.Binary
	// An action at the very start is no JSON object.
	case spec.LooksLikeJSON(call.Data) && !strings.HasPrefix(strings.TrimSpace(string(call.Data[:min(len(call.Data), 64)])), "{{"):
		return payload.JSON
	}
	return payload.Text
}

// Expect checks the statuses that a call expects. hint returns "" for one that the protocol has,
// and else the end of the error.
func Expect(call *spec.Call, hint func(status string) string) error {
	for _, status := range call.ExpectStatus {
		if more := hint(strings.ToUpper(status)); more != "" && !strings.EqualFold(status, OK) {
			return fmt.Errorf("expect-status: no response has the status %.60q%s", status, more)
		}
	}
	return nil
}

// CompileHandshake compiles the HTTP request that opens each of the group's connections, from the
// headers of its calls and from the path that pathOf finds in them.
func CompileHandshake(setup *driver.Setup, pathOf func(*spec.Call) string) (*driver.Template, error) {
	if err := Same(setup, "path and headers", func(call *spec.Call) any { return []any{pathOf(call), call.Header} }); err != nil {
		return nil, err
	}
	first := &setup.Calls[0]
	t, err := setup.Compile(
		&spec.Call{Header: first.Header, Templates: first.Templates, Dir: first.Dir},
		driver.Shape{Path: pathOf(first), Defaults: []wire.Field{{Name: "user-agent", Value: driver.UserAgent}}},
	)
	if err == nil {
		_, _, err = t.Preview()
	}
	if err != nil {
		return nil, driver.Fault(first, err)
	}
	return t, nil
}

// Handshake is the HTTP exchange that opens one connection. It reads no further than the response's head.
type Handshake struct {
	Path string
	// Header has its names as they were typed.
	Header http.Header

	link    *Link
	builder *driver.Builder
	request wire.Request
	read    int
	err     error // why reading stopped
}

// Handshake draws the values of a connection's opening request.
func (l *Link) Handshake(builder *driver.Builder) (*Handshake, error) {
	h, err := NewHandshake(builder)
	if err == nil {
		h.link = l
	}
	return h, err
}

// NewHandshake is Handshake for a library that sends the request itself. It cannot be read or written.
func NewHandshake(builder *driver.Builder) (*Handshake, error) {
	h := &Handshake{builder: builder, Header: http.Header{}}
	if _, err := builder.Begin(&protocol.Call{}, &h.request); err != nil {
		outcome := wire.Unbuilt(err)
		return nil, &protocol.Fault{Status: outcome.Status, Text: outcome.Error, Sign: outcome.Sign}
	}
	h.Path = cmp.Or(builder.Head.Path, h.request.Path)
	for _, f := range slices.Concat(builder.Head.Fields, h.request.Fields) {
		name := f.Spelled() // Add would respell it
		h.Header[name] = append(h.Header[name], f.Value)
	}
	return h, nil
}

// ShareSecrets lets a call keep the handshake's credentials out of what it quotes.
func (h *Handshake) ShareSecrets(f *Pending) {
	f.Request.Path = h.request.Path
	f.Request.Fields = append(f.Request.Fields, h.request.Fields...)
}

// Write sends part of the request.
func (h *Handshake) Write(p []byte) (int, error) { return h.link.Write(p) }

// Read gives one byte at a time, so that a library's buffer takes nothing that follows the head.
func (h *Handshake) Read(p []byte) (n int, _ error) {
	const version = "HTTP/1."
	if h.read == wire.MaxHead {
		h.err = wire.ErrHeadTooLarge
	}
	if h.err == nil {
		n, h.err = h.link.Read(p[:min(len(p), 1)])
	}
	if n > 0 && h.read < len(version) && p[0] != version[h.read] {
		h.err = protocol.Malformed("the response to the handshake is not HTTP/1.1")
	}
	h.read += n
	return n, h.err
}

// Refusal returns the fault of a handshake that got another status than it needs.
func (h *Handshake) Refusal(code int, header http.Header, what string) error {
	status := strconv.Itoa(code)
	statusLine := strings.TrimSpace(status + " " + http.StatusText(code))
	fault := protocol.NewFault(status, fmt.Sprintf("the server refused the %s: %s", what, statusLine))
	if httpclient.IsRedirect(code) {
		fault.Text += httpclient.DescribeRedirect(h.builder.Template, &h.request, header.Get("Location"))
	}
	if code != http.StatusTooManyRequests && code < http.StatusInternalServerError { // those may pass
		fault.Sign = protocol.WrongProtocol
	}
	return fault
}

// Failure returns the fault for a library's error in reading the response.
func (h *Handshake) Failure(err error) error {
	if h.err != nil {
		return h.err
	}
	return protocol.Malformed("the response to the handshake is not valid: %s", h.builder.Quote([]byte(err.Error()), &h.request))
}
