package grpc

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

// worker holds what the exchanges of one engine worker share.
type worker struct {
	*client
	builders []*driver.Builder
	gzip     driver.Gzip
}

type exchange struct {
	*worker
	conn    protocol.Conn
	call    *protocol.Call
	kind    *kind
	values  *payload.Values
	request wire.Request

	// For templated data.
	rendered []byte
	listed   [][]byte // the messages in rendered
	built    []byte   // the latest, framed

	progress
	message []byte // the one being read, if it is kept
}

// progress is the part of an exchange that starts afresh with each call.
type progress struct {
	sent int

	httpStatus  int
	contentType string
	encoding    string
	code        int
	text        string

	prefix     [prefixSize]byte
	prefixRead int
	left       int64 // of the message being read
	received   int
}

func (e *exchange) Begin(conn protocol.Conn, call *protocol.Call) (_ *wire.Request, err error) {
	k := e.kinds[call.Kind]
	e.conn, e.call, e.kind, e.progress = conn, call, k, progress{code: noCode}
	if e.values, err = e.builders[call.Kind].Begin(call, &e.request); err != nil {
		return nil, err
	}
	if late := k.Timeout - call.Remaining; late >= 0 && late < time.Millisecond {
		e.request.Head = &k.punctual
	} else {
		e.request.Fields = append(e.request.Fields, timeoutField(call.Remaining))
	}
	if e.request.Open = k.flow.ClientStreams; !e.request.Open {
		e.request.Body, err = e.Next()
	}
	return &e.request, err
}

// Next returns the next message. A client stream goes through the list, and other calls take turns at it.
func (e *exchange) Next() (frame []byte, err error) {
	k, number := e.kind, e.sent
	e.sent++
	place := uint64(number)
	if !k.flow.ClientStreams && k.flow.Messages > 1 {
		place = k.turn.Add(1) - 1
	}
	if k.frames != nil {
		return k.frames[place%uint64(len(k.frames))], nil
	}
	// A list is rendered once for each pass through it.
	if number == 0 || number%len(e.listed) == 0 {
		if e.rendered, err = e.builders[e.call.Kind].AppendBody(e.rendered[:0], e.values, number); err != nil {
			return nil, err
		}
		if e.listed, err = k.split(e.rendered); err != nil {
			return nil, err
		}
	}
	message, err := k.encode(e.listed[place%uint64(len(e.listed))])
	e.built = appendFrame(e.built[:0], message, k.compressor(&e.gzip))
	return e.built, err
}

// asWritten returns the request with its data as text, to be searched for credentials.
func (e *exchange) asWritten() *wire.Request {
	return &wire.Request{Fields: e.request.Fields, Body: e.rendered}
}

func (e *exchange) Status(code int) { e.httpStatus = code }

func (e *exchange) Field(name, value string) {
	switch name {
	case "content-type":
		e.contentType = value
	case "grpc-status":
		e.code = parseCode(value)
	case "grpc-message":
		e.text = value
	case "grpc-encoding":
		e.encoding = value
	}
	if e.setup.Transcript != nil && (name != "grpc-message" || value != "") {
		e.setup.Transcript.Field(name, value)
	}
}

func (e *exchange) isGRPC() bool {
	rest, ok := strings.CutPrefix(e.contentType, "application/grpc")
	return ok && e.httpStatus == http.StatusOK && (rest == "" || rest[0] == '+' || rest[0] == ';')
}

func (e *exchange) keeps() bool { return e.kind.Checks != nil || e.setup.Transcript != nil }

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	if !e.isGRPC() {
		return e.foreign()
	}
	e.code, e.text = noCode, "" // a status counts only in the fields that end the reply
	for len(piece) > 0 {
		if e.prefixRead < prefixSize {
			n := copy(e.prefix[e.prefixRead:], piece)
			if e.prefixRead, piece = e.prefixRead+n, piece[n:]; e.prefixRead < prefixSize {
				break
			}
			if failure := e.beginMessage(); failure != nil {
				return failure
			}
		}
		n := min(int64(len(piece)), e.left)
		if e.keeps() {
			e.message = append(e.message, piece[:n]...)
		}
		if e.left, piece = e.left-n, piece[n:]; e.left == 0 {
			if failure := e.endMessage(); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func malformed(text string) *protocol.Outcome {
	return &protocol.Outcome{Status: protocol.StatusMalformed, Error: text}
}

func (e *exchange) beginMessage() *protocol.Outcome {
	e.left, e.message = int64(binary.BigEndian.Uint32(e.prefix[1:])), e.message[:0]
	switch {
	case e.prefix[0] > 1:
		return malformed("the reply is not a gRPC message")
	case e.prefix[0] == 1 && (e.encoding == "" || e.encoding == "identity"):
		return malformed("the reply is compressed, but names no grpc-encoding")
	case e.received > 0 && !e.kind.flow.ServerStreams:
		return malformed("the server sent a second message, on a method that has one")
	case e.left > driver.MaxKept && e.keeps():
		return driver.TooLarge
	}
	return nil
}

func (e *exchange) endMessage() *protocol.Outcome {
	e.prefixRead = 0
	if e.received++; e.kind.flow.ServerStreams || e.kind.flow.ClientStreams {
		e.conn.Message(e.call)
	}
	// A lone message is judged with its status, which may say more. Messages past those that were
	// asked for can come before the engine has ended the stream.
	surplus := !e.kind.flow.ClientStreams && e.kind.Messages > 0 && e.received > e.kind.Messages
	if e.keeps() && e.kind.flow.ServerStreams && !surplus {
		return e.inspect()
	}
	return nil
}

// inspect decodes the latest message, to show and check it.
func (e *exchange) inspect() (failure *protocol.Outcome) {
	message := e.message
	if e.prefix[0] == 1 {
		if message, failure = e.gzip.Expand(message); failure != nil {
			return failure
		}
	}
	decode := e.kind.method.DecodeReply
	if len(e.kind.ExpectField)+len(e.kind.Save) > 0 {
		decode = e.kind.method.DecodeReplyInFull
	}
	reply, err := decode(message)
	if err != nil {
		return malformed(err.Error())
	}
	if e.setup.Transcript != nil {
		e.setup.Transcript.Message(reply)
	}
	return e.kind.Check(reply, e.values, e.asWritten())
}

func (e *exchange) End() *protocol.Outcome {
	switch {
	case e.code > codeOK:
		return e.judged()
	case !e.isGRPC():
		return e.foreign()
	case e.prefixRead > 0:
		return &protocol.Outcome{Status: protocol.StatusTruncated, Error: "the reply ended in the middle of a message"}
	case e.code == noCode:
		return malformed("the reply ended without a grpc-status")
	case e.received == 0 && !e.kind.flow.ServerStreams:
		return malformed("the server sent OK without a message")
	case e.received == 0 && e.kind.Checks != nil:
		return &protocol.Outcome{Status: protocol.StatusCheck, Error: "the stream had no message to check"}
	case e.keeps() && !e.kind.flow.ServerStreams:
		if failure := e.inspect(); failure != nil {
			return failure
		}
	}
	return e.judged()
}

// judged returns the outcome for the status that the server gave.
func (e *exchange) judged() *protocol.Outcome {
	expected := e.kind.expected
	if expected == nil && e.code != codeOK || expected != nil && !slices.Contains(expected, e.code) {
		e.message = append(e.message[:0], e.text...)
		return e.builders[e.call.Kind].LastFailure.Outcome(e.code, e.message, e.failure)
	}
	if e.code != codeOK && e.kind.Checks != nil { // its text is all the reply that there is
		if failure := e.kind.Check(e.statusText(), e.values, e.asWritten()); failure != nil {
			return failure
		}
	}
	return &successes[e.code]
}

func (e *exchange) statusText() []byte {
	if decoded, err := url.PathUnescape(e.text); err == nil {
		return []byte(decoded)
	}
	return []byte(e.text) // as the protocol asks, for a text that is badly encoded
}

func (e *exchange) failure() *protocol.Outcome {
	outcome := &protocol.Outcome{Status: codeNames[e.code], Error: codeNames[e.code]}
	if e.kind.expected != nil {
		outcome.Error += fmt.Sprintf(" (expected %s)", strings.Join(e.kind.ExpectStatus, " or "))
	}
	if text := e.statusText(); len(text) > 0 {
		outcome.Error += ": " + e.kind.Quote(text, e.asWritten())
		outcome.Reply = e.kind.Sample(text, e.asWritten())
	}
	if e.code == codeUnimplemented {
		outcome.Sign = protocol.WrongCall
	}
	return outcome
}

// foreign returns the outcome of a reply that is HTTP, but not gRPC.
func (e *exchange) foreign() *protocol.Outcome {
	if e.code > codeOK {
		return e.judged()
	}
	outcome := &protocol.Outcome{
		Status: codeNames[codeForHTTP(e.httpStatus)],
		Error:  fmt.Sprintf("the reply is not gRPC: HTTP status %d, content type %q", e.httpStatus, e.kind.Quote([]byte(e.contentType), e.asWritten())),
	}
	// Other statuses may be those of a proxy in front of a gRPC server.
	if e.httpStatus < 400 || slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType}, e.httpStatus) {
		outcome.Sign = protocol.WrongProtocol
	}
	return outcome
}
