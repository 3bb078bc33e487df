package thrift

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/protocol"
	"rpclab/result"
)

const statusOK = "OK"

// applicationStatuses names the types of TApplicationException, by their numbers. The libraries
// agree on these.
var applicationStatuses = []string{
	"UNKNOWN", "UNKNOWN_METHOD", "INVALID_MESSAGE_TYPE", "WRONG_METHOD_NAME", "BAD_SEQUENCE_ID", "MISSING_RESULT",
	"INTERNAL_ERROR", "PROTOCOL_ERROR", "INVALID_TRANSFORM", "INVALID_PROTOCOL", "UNSUPPORTED_CLIENT_TYPE",
}

// windowSize is how much a reader takes in at a time.
const windowSize = 16 << 10

// reader reads responses from one place.
type reader struct {
	input
	decoder *thriftschema.Decoder
}

// newReader returns a reader that reads through window, which the readers of one worker may share.
func newReader(c *codec, from io.Reader, window []byte) *reader {
	s := &source{from: from, window: window}
	var transport thrift.TTransport = s
	if c.name == "json" {
		transport = tokens{s}
	}
	r := &reader{input: input{TProtocol: c.open(transport), source: s, codec: c}}
	r.decoder = thriftschema.NewDecoder(&r.input, protocol.MaxKept)
	return r
}

// response is a whole message that answers the call in flight.
type response struct {
	status string
	// content is the text of a TApplicationException, and otherwise JSON: a declared exception, or
	// the returned value if it is checked or shown.
	content     []byte
	application bool
}

// read reads the message that the source has begun. After an error the reader is of no more use.
func (r *reader) read(call *flight) (response, error) {
	switch found := codecOf(r.source.start); {
	case found == nil:
		return response{}, notThrift(r.source.start)
	case found != r.codec:
		return response{}, protocol.Malformed("the server answers in Thrift's %s codec: give --codec %[1]s", found.name)
	}
	got, err := r.message(call)
	if err == nil && r.source.sized && r.source.left > 0 {
		err = errors.New("more bytes follow its message")
	}
	if _, ours := errors.AsType[*protocol.Fault](err); err == nil || ours || r.source.err != nil {
		return got, cmp.Or(r.source.err, err)
	}
	e, ok := errors.AsType[thrift.TProtocolException](err)
	if ok && e.TypeId() == thrift.SIZE_LIMIT || errors.Is(err, thriftschema.ErrTooLarge) {
		return got, errTooLarge
	}
	return got, protocol.NewFault(result.StatusMalformed, "the response is malformed: "+call.Quote([]byte(err.Error()), &call.written))
}

func (r *reader) message(call *flight) (got response, _ error) {
	name, messageType, sequence, err := r.ReadMessageBegin(background)
	switch {
	case err != nil:
		return got, err
	case messageType != thrift.REPLY && messageType != thrift.EXCEPTION:
		return got, fmt.Errorf("its message is of type %d, which is no response", messageType)
	case name != call.method.Name && name != call.name: // only a server that knows the service drops its name
		return got, fmt.Errorf("it answers %s, not %s", name, call.method.Name)
	case sequence != call.sequence:
		return got, errors.New("its sequence id is not the call's")
	case messageType == thrift.EXCEPTION:
		var number int32
		var text string
		number, text, err = r.decoder.ApplicationException()
		if number < 0 || int(number) >= len(applicationStatuses) {
			number = thrift.UNKNOWN_APPLICATION_EXCEPTION
		}
		got = response{status: applicationStatuses[number], content: []byte(text), application: true}
	default:
		var returned thriftschema.Result
		returned, err = r.decoder.Result(call.method, call.NeedsResponse())
		got.status = cmp.Or(returned.Exception, statusOK)
		got.content = returned.JSON
		if returned.Missing {
			got = response{
				status: applicationStatuses[thrift.MISSING_RESULT], application: true,
				content: []byte("the response has neither the value nor an exception that the schema declares"),
			}
		}
	}
	if err != nil {
		return got, err
	}
	return got, r.ReadMessageEnd(background)
}

func notThrift(start [4]byte) error {
	if string(start[:]) == "HTTP" {
		return protocol.Malformed("the server speaks HTTP: use thrift+http://")
	}
	return protocol.Malformed("the response is not Thrift: it begins with %q", start[:])
}

// judge gives the outcome of a call, and shows its response if there is a transcript.
func (f *flight) judge(got response) *protocol.Outcome {
	f.ShowField(f.statusField, got.status)
	if !got.application {
		f.Show(got.content)
	}
	if success := f.accepted[got.status]; success != nil {
		return cmp.Or(f.Check(got.content, f.values, &f.written), success)
	}
	return f.lastFailure.Outcome(slices.Index(f.statuses, got.status), got.content, func() *protocol.Outcome { return f.failure(got) })
}

func (f *flight) failure(got response) *protocol.Outcome {
	outcome := &protocol.Outcome{Status: got.status, Error: got.status + f.Expectation()}
	if got.status != statusOK && len(got.content) > 0 {
		outcome.Error += ": " + f.Quote(got.content, &f.written)
		outcome.Response = f.Sample(got.content, &f.written)
	}
	if got.application && got.status == applicationStatuses[thrift.UNKNOWN_METHOD] {
		outcome.Sign = protocol.WrongCall
		if f.name != f.method.Name {
			outcome.Error += "; if the server has only one service, leave out --multiplexed"
		}
	}
	return outcome
}
