package thrift

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/payload/thriftwire"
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

// reader reads responses from one place.
type reader struct {
	thriftwire.Reader
	source  thriftwire.Source
	codec   *codec
	decoder *thriftschema.Decoder
}

func newReader(c *codec) *reader {
	r := &reader{source: thriftwire.Source{Limit: maxResponse}, codec: c}
	r.Reader = c.newReader(&r.source)
	r.decoder = thriftschema.NewDecoder(r.Reader, protocol.MaxKept)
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

// read reads the message that the source has begun, with those bytes.
func (r *reader) read(start [4]byte, call *flight) (response, error) {
	switch found := codecOf(start); {
	case found == nil:
		return response{}, notThrift(start)
	case found != r.codec:
		return response{}, protocol.Malformed("the server answers in Thrift's %s codec: give --codec %[1]s", found.name)
	}
	got, err := r.message(call)
	if err == nil && r.source.Sized() && r.source.Unread() > 0 {
		err = errors.New("more bytes follow its message")
	}
	switch {
	case err == nil:
		return got, nil
	case errors.Is(err, thriftwire.ErrTooLarge):
		return got, errTooLarge
	case errors.Is(err, thriftwire.ErrCutShort):
		return got, errCutShort
	}
	return got, protocol.NewFault(result.StatusMalformed, "the response is malformed: "+call.Quote([]byte(err.Error()), &call.written))
}

func (r *reader) message(call *flight) (got response, err error) {
	switch header := r.Message(); {
	case r.Err() != nil:
		return got, r.Err()
	case header.Type != thrift.REPLY && header.Type != thrift.EXCEPTION:
		return got, fmt.Errorf("its message is of type %d, which is no response", header.Type)
	case string(header.Name) != call.method.Name && string(header.Name) != call.name: // only a server that knows the service drops its name
		return got, fmt.Errorf("it answers %s, not %s", header.Name, call.method.Name)
	case header.Sequence != call.sequence:
		return got, errors.New("its sequence id is not the call's")
	case header.Type == thrift.EXCEPTION:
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
	r.EndMessage()
	return got, r.Err()
}

func notThrift(start [4]byte) error {
	if string(start[:]) == "HTTP" {
		return protocol.Malformed("the server speaks HTTP: use thrift+http://")
	}
	return protocol.Malformed("the response is not Thrift: it begins with %q", string(start[:]))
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
