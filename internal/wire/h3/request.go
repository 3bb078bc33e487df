package h3

import (
	"bytes"
	"net/http"

	"github.com/quic-go/qpack"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// sectionPrefix begins a field section that needs no dynamic table (RFC 9204, section 4.5.1).
const sectionPrefix = "\x00\x00"

// encoder writes the HEADERS frames of requests.
type encoder struct {
	qpack   *qpack.Encoder
	section bytes.Buffer
	heads   map[*wire.Head]encodedHead
}

// encodedHead is in two parts, as a call's own path must come before any regular field.
type encodedHead struct{ pseudo, regular string }

func newEncoder() *encoder {
	e := &encoder{heads: map[*wire.Head]encodedHead{}}
	e.qpack = qpack.NewEncoder(&e.section)
	e.field(":method", http.MethodGet) // the library writes the prefix before its first field, and never again
	return e
}

func (e *encoder) field(name, value string) {
	_ = e.qpack.WriteField(qpack.HeaderField{Name: name, Value: value})
}

func (e *encoder) fields(fields []wire.Field) {
	for _, f := range fields {
		e.field(f.Name, f.Value)
	}
}

func (e *encoder) head(head *wire.Head) encodedHead {
	known, ok := e.heads[head]
	if ok {
		return known
	}
	e.section.Reset()
	e.field(":method", head.Method)
	e.field(":authority", head.Authority)
	if head.Method != http.MethodConnect { // RFC 9114, section 4.4
		e.field(":scheme", head.Scheme)
		if head.Path != "" {
			e.field(":path", head.Path)
		}
	}
	known.pseudo = sectionPrefix + e.section.String()
	e.section.Reset()
	e.fields(head.Fields)
	known.regular = e.section.String()
	if !head.Transient {
		e.heads[head] = known
	}
	return known
}

func (e *encoder) appendHeaders(out []byte, request *wire.Request, trace protocol.Trace) []byte {
	head := e.head(request.Head)
	e.section.Reset()
	e.section.WriteString(head.pseudo)
	if request.Head.Path == "" && request.Head.Method != http.MethodConnect {
		e.field(":path", request.Path)
	}
	e.section.WriteString(head.regular)
	e.fields(request.Fields)
	if trace.Started() {
		e.field(protocol.TraceField, trace.String())
	}
	return append(appendFrameHeader(out, frameHeaders, e.section.Len()), e.section.Bytes()...)
}
