package thrift

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/payload/thriftwire"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// maxResponse bounds a response, in bytes. Thrift has no way to skip one that lies about its size.
const maxResponse = protocol.MaxKept

// background is for the library, whose protocols take a context and have no use for one here.
var background = context.Background()

// codec is one of Thrift's protocols.
type codec struct {
	name string
	// open returns a writer.
	open      func(thrift.TTransport) thrift.TProtocol
	newReader func(*thriftwire.Source) thriftwire.Reader
	// begins reports whether a message in this codec can begin so.
	begins func(start [4]byte) bool
}

var codecs = []*codec{
	{
		name:      "binary",
		open:      func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTBinaryProtocolConf(t, nil) },
		begins:    func(b [4]byte) bool { return binary.BigEndian.Uint32(b[:])&thrift.VERSION_MASK == thrift.VERSION_1 },
		newReader: thriftwire.NewBinary,
	},
	{
		name: "compact",
		open: func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTCompactProtocolConf(t, nil) },
		begins: func(b [4]byte) bool {
			return b[0] == thrift.COMPACT_PROTOCOL_ID && b[1]&thrift.COMPACT_VERSION_MASK == thrift.COMPACT_VERSION
		},
		newReader: thriftwire.NewCompact,
	},
	{
		name:      "json",
		open:      func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTJSONProtocol(t) },
		begins:    func(b [4]byte) bool { return string(b[:3]) == "[1," },
		newReader: thriftwire.NewJSON,
	},
}

func findCodec(name string) (*codec, error) {
	for _, c := range codecs {
		if c.name == cmp.Or(name, "binary") {
			return c, nil
		}
	}
	return nil, fmt.Errorf("codec: Thrift has binary, compact and json, not %.100q", name)
}

// codecOf returns the codec of a message that begins so, or nil.
func codecOf(start [4]byte) *codec {
	for _, c := range codecs {
		if c.begins(start) {
			return c
		}
	}
	return nil
}

// otherWays lists the flags that may suit a server which could not read a request.
func (c *client) otherWays() string {
	var others []string
	for _, other := range codecs {
		if other != c.codec {
			others = append(others, other.name)
		}
	}
	text := "--codec " + strings.Join(others, " or ")
	if !multiplexedKey.In(c.setup.Keys) {
		text += ", or --multiplexed"
	}
	return text
}

var (
	errTooLarge = protocol.NewFault(result.StatusTooLarge, "the response passes the limit of 64 MiB, "+
		"or declares a size that it cannot hold")
	errCutShort = protocol.NewFault(result.StatusTruncated, "the response ends in the middle of its message")
)
