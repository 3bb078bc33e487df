package webtransport

import (
	"bytes"
	"encoding/json"
	"errors"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/result"
)

var success = &protocol.Outcome{Status: socket.OK}

// frame makes data one line. Binary data is sent as it is.
func (k *kind) frame(data []byte) ([]byte, error) {
	if k.Binary {
		return data, nil
	}
	data = bytes.TrimRight(data, "\r\n")
	if bytes.IndexByte(data, '\n') >= 0 {
		var compact bytes.Buffer
		if json.Compact(&compact, data) != nil {
			return nil, errors.New("a message is one line, and the data has several and is not JSON")
		}
		data = compact.Bytes()
	}
	return append(data, '\n'), nil
}

type exchange struct {
	*client
	builders []*driver.Builder

	conn    protocol.Conn
	call    *protocol.Call
	kind    *kind
	values  *payload.Values
	request wire.Request
	built   []byte
	sent    int

	heard    bool   // anything
	midLine  bool   // the latest byte did not end a line
	response []byte // so far, or a held stream's latest line, if it is kept
}

func (e *exchange) Begin(conn protocol.Conn, call *protocol.Call) (_ *wire.Request, err error) {
	e.conn = conn
	e.call = call
	e.kind = e.kinds[call.Kind]
	e.sent = 0
	e.heard = false
	e.midLine = false
	e.response = e.response[:0]
	if e.values, err = e.builders[call.Kind].Begin(call, &e.request); err != nil {
		return nil, err
	}
	e.request.Open = e.kind.streams
	if !e.kind.streams {
		e.request.Body, err = e.Next()
	}
	return &e.request, err
}

func (e *exchange) Next() (_ []byte, err error) {
	e.sent++
	if e.kind.body != nil {
		return e.kind.body, nil
	}
	if e.built, err = e.builders[e.call.Kind].AppendBody(e.built[:0], e.values, e.sent-1); err != nil {
		return nil, err
	}
	return e.kind.frame(e.built)
}

func (e *exchange) Status(int)           {}
func (e *exchange) Field(string, string) {}

func (e *exchange) Data(piece []byte) *protocol.Outcome {
	for part := range bytes.Lines(piece) {
		if e.kind.NeedsResponse() {
			if failure := driver.Keep(e.call, &e.response, part); failure != nil {
				return failure
			}
		}
		e.heard, e.midLine = true, part[len(part)-1] != '\n'
		if e.kind.streams && !e.midLine {
			e.conn.Message(e.call)
			if failure := e.inspect(); failure != nil {
				return failure
			}
		}
	}
	return nil
}

// inspect shows and checks what has been kept.
func (e *exchange) inspect() *protocol.Outcome {
	response := e.response
	e.response = e.response[:0]
	e.kind.Show(response)
	return e.kind.Check(response, e.values, &e.request)
}

func (e *exchange) End() *protocol.Outcome {
	switch {
	case !e.heard:
		return &protocol.Outcome{Status: result.StatusClosed, Error: "the server ended the stream without a response"}
	case e.kind.streams && e.midLine:
		return &protocol.Outcome{Status: result.StatusTruncated, Error: "the stream ended in the middle of a line"}
	case !e.kind.streams:
		if failure := e.inspect(); failure != nil {
			return failure
		}
	}
	return success
}
