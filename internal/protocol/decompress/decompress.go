// Package decompress undoes the content codings of HTTP (RFC 9110, section 8.4), which gRPC and
// Connect use for their messages too: gzip, deflate, br and zstd.
package decompress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"

	"rpclab/internal/protocol"
	"rpclab/result"
)

// maxCodings bounds the work that one response can ask for. Browsers and curl have such a limit too.
const maxCodings = 5

// StartInput is how many bytes Start may need to give any: a block of zstd, and its headers.
const StartInput = 129 << 10

// Needed reports whether a value of Content-Encoding, or of gRPC's like field, names any compression.
func Needed(encoding string) bool { return encoding != "" && !strings.EqualFold(encoding, "identity") }

// Known reports whether an encoding needs decoding, and Expand has all its codings.
func Known(encoding string) bool {
	known := false
	for coding := range codingsOf(encoding) {
		if known = slices.Contains([]string{"gzip", "x-gzip", "deflate", "br", "zstd"}, coding); !known {
			break
		}
	}
	return known
}

// codingsOf yields the codings of a list in lower case, but for identity.
func codingsOf(encoding string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for coding := range strings.SplitSeq(strings.ToLower(encoding), ",") {
			coding = strings.TrimSpace(coding)
			if Needed(coding) && !yield(coding) {
				return
			}
		}
	}
}

// Decoder decompresses on one goroutine. Its zero value is ready, and costs nothing until it is used.
// What its methods return is valid until the next call.
type Decoder struct {
	in  bytes.Reader
	out bytes.Buffer

	gzip   *gzip.Reader
	brotli *brotli.Reader
	zstd   *zstd.Decoder
}

// Expand returns data as it was before the codings that encoding lists, in the order in which they
// were applied. It fails if one is unknown, if data is corrupt, or past protocol.MaxKept.
func (d *Decoder) Expand(encoding string, data []byte) ([]byte, *protocol.Outcome) {
	plain, err := d.undo(encoding, data, protocol.MaxKept)
	switch {
	case errors.Is(err, protocol.ErrTooLarge), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, protocol.ErrTooLarge.Outcome()
	case err != nil:
		return nil, &protocol.Outcome{Status: result.StatusMalformed, Error: "the response cannot be decompressed: " + err.Error()}
	}
	return plain, nil
}

// Start returns up to size bytes of what Expand would, from data that may be cut short or corrupt.
// If none of it can be read, it returns the start of data itself.
func (d *Decoder) Start(encoding string, data []byte, size int) []byte {
	plain, err := d.undo(encoding, data, size)
	if err != nil && len(plain) == 0 {
		plain = data
	}
	return plain[:min(len(plain), size)]
}

// undo returns what it could read even with an error, which is the first that it met.
func (d *Decoder) undo(encoding string, data []byte, limit int) (_ []byte, failure error) {
	if len(data) == 0 { // as the response to HEAD is, whatever its header says
		return data, nil
	}
	codings := slices.Collect(codingsOf(encoding))
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("it has more than %d encodings", maxCodings)
	}
	for i, coding := range slices.Backward(codings) {
		var err error
		if i == 0 {
			data, err = d.read(coding, data, limit)
		} else {
			data, err = d.read(coding, data, protocol.MaxKept)
			data = bytes.Clone(data) // the next step writes over it
		}
		if failure == nil {
			failure = err
		}
	}
	return data, failure
}

func (d *Decoder) read(coding string, data []byte, limit int) ([]byte, error) {
	d.out.Reset()
	reader, err := d.open(coding, data)
	if err == nil {
		_, err = d.out.ReadFrom(io.LimitReader(reader, int64(limit)+1))
	}
	switch {
	case d.out.Len() > limit:
		err = protocol.ErrTooLarge
	case err != nil:
		err = fmt.Errorf("its encoding is %.40q: %w", coding, err)
	}
	return d.out.Bytes(), err
}

func (d *Decoder) open(coding string, data []byte) (_ io.Reader, err error) {
	d.in.Reset(data)
	switch coding {
	case "gzip", "x-gzip":
		if d.gzip == nil {
			d.gzip = new(gzip.Reader)
		}
		return d.gzip, d.gzip.Reset(&d.in)
	case "deflate":
		if hasZlibHeader(data) {
			return zlib.NewReader(&d.in)
		}
		return flate.NewReader(&d.in), nil // some servers leave the wrapper out (RFC 9110, section 8.4.1.2)
	case "br":
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		d.brotli.Reset(&d.in)
		return d.brotli, nil
	case "zstd":
		if d.zstd == nil { // with a concurrency of 1 it starts no goroutine, and needs no Close
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		}
		if err != nil {
			return nil, err
		}
		return d.zstd, d.zstd.Reset(&d.in)
	}
	return nil, errors.New("rpclab reads only gzip, deflate, br and zstd")
}

// maxZstdWindow is the reference decoder's own limit, in bytes.
const maxZstdWindow = 128 << 20

// hasZlibHeader applies RFC 1950, section 2.2: the method is deflate, and the two bytes are a multiple of 31.
func hasZlibHeader(data []byte) bool {
	return len(data) >= 2 && data[0]&0x0f == 8 && (int(data[0])<<8|int(data[1]))%31 == 0
}
