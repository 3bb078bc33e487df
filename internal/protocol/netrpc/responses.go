package netrpc

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"net/rpc"
	"reflect"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
	"rpclab/result"
)

const (
	// maxDecoded bounds what gob sees of one response. It recurses once for each level of a value, and a
	// level can be a single byte.
	maxDecoded = 1 << 20
	// firstTypeID is the lowest that a stream can define.
	firstTypeID = 64
)

// discard tells gob to read a value and keep nothing.
var discard reflect.Value

var (
	errNotGob   = protocol.Malformed("the response is not net/rpc's gob; a server on HTTP needs netrpc+http://")
	errTooLarge = protocol.NewFault(result.StatusTooLarge, "the response passes the limit of 1 MiB for gob that is checked or shown")
)

// responses reads a connection's responses. A gob stream is messages, each a length and then a type id,
// which is negative if the message defines that type.
//
// Where no value is wanted, gob is given only the headers, and the other messages are counted off by
// their lengths. Otherwise gob walks each response once to find its end, which also proves the sizes in
// it, and then a second decoder, which would allocate by those sizes, reads the same bytes.
type responses struct {
	link   *socket.Link
	walker *gob.Decoder
	reader *gob.Decoder // nil where no value is wanted
	source bytes.Reader // the reader's

	header   rpc.Response
	headerID int64  // 0 until the first has come
	kept     []byte // the messages of this response that gob is given
	given    int    // how much of that it has read
	fault    error  // why it was given no more
}

func (r *responses) start(link *socket.Link, decodes bool) {
	r.link, r.walker = link, gob.NewDecoder(r)
	if decodes {
		r.reader = gob.NewDecoder(&r.source)
	}
}

// next reads a whole response, and returns its header.
func (r *responses) next() (*rpc.Response, error) {
	r.header = rpc.Response{}
	r.kept = r.kept[:0]
	r.given = 0
	err := r.walker.Decode(&r.header)
	if err == nil && r.reader != nil {
		err = r.walker.DecodeValue(discard)
	}
	for id := int64(-1); err == nil && r.reader == nil && id < 0; {
		id, err = r.message(func(int64) bool { return false })
		r.fault = err
	}
	if err != nil {
		return nil, cmp.Or(r.fault, errNotGob)
	}
	return &r.header, nil
}

// decode follows each next. It sets value, unless that is the zero Value.
func (r *responses) decode(value reflect.Value) error {
	if r.reader == nil {
		return nil
	}
	r.source.Reset(r.kept)
	headerErr := r.reader.DecodeValue(discard)
	valueErr := r.reader.DecodeValue(value) // in any case, to keep its place in the stream
	return cmp.Or(headerErr, valueErr)
}

// wanted leaves out, among headers, the further messages into which an interface splits a value.
func (r *responses) wanted(id int64) bool {
	if r.headerID == 0 && id > 0 {
		r.headerID = id
	}
	return r.reader != nil || r.headerID == 0 || id == r.headerID
}

// Read is for the walker.
func (r *responses) Read(p []byte) (int, error) {
	for r.given == len(r.kept) && r.fault == nil {
		_, r.fault = r.message(r.wanted)
	}
	if r.fault != nil {
		return 0, r.fault
	}
	n := copy(p, r.kept[r.given:])
	r.given += n
	return n, nil
}

// ReadByte keeps gob from adding a buffer that would read ahead.
func (r *responses) ReadByte() (byte, error) {
	var one [1]byte
	_, err := r.Read(one[:])
	return one[0], err
}

// message reads one, adds it to kept if it is wanted, and returns its type id.
func (r *responses) message(wanted func(id int64) bool) (id int64, err error) {
	start := len(r.kept)
	length, err := r.number()
	if err != nil {
		return 0, err
	}
	body := len(r.kept)
	signed, err := r.number()
	id = int64(signed >> 1)
	if signed&1 != 0 {
		id = ^id
	}
	switch read := uint64(len(r.kept) - body); {
	case err != nil:
		return 0, err
	case length < read, id <= 0 && id > -firstTypeID, id > 0 && start == 0 && r.headerID == 0:
		return 0, errNotGob
	case !wanted(id):
		r.kept, err = r.link.Take(r.kept[:start], length-read, false)
	case length > maxDecoded, body+int(length) > maxDecoded:
		return 0, errTooLarge
	default:
		r.kept, err = r.link.Take(r.kept, length-read, true)
	}
	return id, err
}

// number reads an unsigned integer into kept: one byte below 128, or else a negated count of bytes and those.
func (r *responses) number() (n uint64, _ error) {
	first, err := r.link.ReadByte()
	r.kept = append(r.kept, first)
	if err != nil || first < 0x80 {
		return uint64(first), err
	}
	count := -first
	if count > 8 {
		return 0, errNotGob
	}
	start := len(r.kept)
	r.kept, err = r.link.Take(r.kept, uint64(count), true)
	for _, b := range r.kept[start:] {
		n = n<<8 | uint64(b)
	}
	return n, err
}
