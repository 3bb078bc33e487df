package servers

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"

	"github.com/apache/thrift/lib/go/thrift"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/tinylib/msgp/msgp"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/thrift/idl"
)

// bare is a codec without a transport, for one record that it already holds in its own type.
//
// With reuse, a codec keeps from one call to the next whatever its library lets it: the buffer that it
// encodes into, and the value that it decodes into. What it returns lasts until its next call.
type bare struct {
	encode func() []byte
	decode func(wire []byte) api.Readable
	// id reads one field, by the cheapest way that the library offers.
	id func(wire []byte) int64
}

var bareCodecs = []struct {
	name string
	make func(record *api.Record, reuse bool) bare
}{
	{"protobuf", bareProtobuf},
	{"json", bareJSON},
	{"msgpack", bareMessagePack},
	{"msgpack-nocopy", bareMessagePackInPlace},
	{"flatbuffers", bareFlatBuffers},
	{"thrift", bareThrift},
	{"gob", bareGob},
}

// source returns a function that gives one value every time if reuse is set, and else a new one.
func source[T any](reuse bool, fresh func() T) func() T {
	if !reuse {
		return fresh
	}
	kept := fresh()
	return func() T { return kept }
}

func zero[T any]() *T { return new(T) }

// emptied returns a record that has kept only the memory of its map and its list.
func emptied(r *api.Record) *api.Record {
	clear(r.Tags)
	clear(r.Items)
	*r = api.Record{Tags: r.Tags, Items: r.Items[:0]}
	return r
}

// appending makes an encoder of a function that appends to a buffer.
func appending(reuse bool, appendTo func([]byte) ([]byte, error)) func() []byte {
	var buffer []byte
	return func() []byte {
		if !reuse {
			buffer = nil
		}
		buffer = must(appendTo(buffer[:0]))
		return buffer
	}
}

func bareProtobuf(record *api.Record, reuse bool) bare {
	own := protoFrom[pb.Record](jsonText(record))
	target := source(reuse, zero[pb.Record])
	decode := func(wire []byte) *pb.Record {
		r := target()
		check(proto.Unmarshal(wire, r))
		return r
	}
	return bare{
		encode: appending(reuse, func(b []byte) ([]byte, error) { return proto.MarshalOptions{}.MarshalAppend(b, own) }),
		decode: func(wire []byte) api.Readable { return decode(wire) },
		id:     func(wire []byte) int64 { return decode(wire).Id },
	}
}

func bareJSON(record *api.Record, reuse bool) bare {
	target := source(reuse, zero[api.Record])
	idOnly := source(reuse, zero[struct{ ID int64 }])
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	return bare{
		encode: func() []byte {
			if !reuse {
				return must(json.Marshal(record))
			}
			buffer.Reset()
			check(encoder.Encode(record))
			return buffer.Bytes()[:buffer.Len()-len("\n")]
		},
		decode: func(wire []byte) api.Readable {
			r := emptied(target())
			check(json.Unmarshal(wire, r))
			return r
		},
		id: func(wire []byte) int64 {
			r := idOnly()
			check(json.Unmarshal(wire, r))
			return r.ID
		},
	}
}

func bareMessagePack(record *api.Record, reuse bool) bare {
	target := source(reuse, zero[api.Record])
	return bare{
		encode: appending(reuse, record.MarshalMsg),
		decode: func(wire []byte) api.Readable {
			r := emptied(target())
			must(r.UnmarshalMsg(wire))
			return r
		},
		id: func(wire []byte) int64 {
			id, _, err := msgp.ReadInt64Bytes(msgp.Locate("id", wire))
			check(err)
			return id
		},
	}
}

// bareMessagePackInPlace decodes to strings that point into the wire's bytes.
func bareMessagePackInPlace(record *api.Record, reuse bool) bare {
	codec := bareMessagePack(record, reuse)
	target := source(reuse, zero[api.Record])
	codec.decode = func(wire []byte) api.Readable {
		r := emptied(target())
		check(api.UnmarshalZeroCopy(wire, r))
		return r
	}
	return codec
}

func bareFlatBuffers(record *api.Record, reuse bool) bare {
	own, target := fb.FromPlain(record), source(reuse, zero[fb.Record])
	builder := source(reuse, func() *flatbuffers.Builder { return flatbuffers.NewBuilder(1024) })
	return bare{
		encode: func() []byte {
			b := builder()
			b.Reset()
			b.Finish(own.Pack(b))
			return b.FinishedBytes()
		},
		decode: func(wire []byte) api.Readable {
			r := target()
			r.Init(wire, flatbuffers.GetUOffsetT(wire))
			return r
		},
		id: func(wire []byte) int64 { return fb.GetRootAsRecord(wire, 0).Id() },
	}
}

func bareThrift(record *api.Record, reuse bool) bare {
	ctx := context.Background()
	own := toThrift(record)
	target := source(reuse, zero[idl.Record])

	writer := source(reuse, thrift.NewTSerializer)
	reader := source(reuse, thrift.NewTDeserializer)
	decode := func(wire []byte) *idl.Record {
		r := target()
		check(reader().Read(ctx, r, wire))
		return r
	}
	return bare{
		encode: func() []byte {
			w := writer()
			w.Transport.Reset()
			check(own.Write(ctx, w.Protocol))
			return w.Transport.Bytes() // w.Write would copy them
		},
		decode: func(wire []byte) api.Readable { return decode(wire) },
		id:     func(wire []byte) int64 { return decode(wire).ID },
	}
}

// bareGob measures a message that follows others, as on a connection. Only the first message of a
// stream describes its types.
func bareGob(record *api.Record, reuse bool) bare {
	var out struct{ *bytes.Buffer }
	buffer := source(reuse, zero[bytes.Buffer])
	encoder := gob.NewEncoder(&out)
	encode := func() []byte {
		out.Buffer = buffer()
		out.Reset()
		check(encoder.Encode(record))
		return out.Bytes()
	}
	in := bytes.NewReader(encode())
	decoder := gob.NewDecoder(in)
	check(decoder.Decode(new(api.Record)))

	target := source(reuse, zero[api.Record])
	idOnly := source(reuse, zero[struct{ ID int64 }])
	return bare{
		encode: encode,
		decode: func(wire []byte) api.Readable {
			r := emptied(target())
			in.Reset(wire)
			check(decoder.Decode(r))
			return r
		},
		id: func(wire []byte) int64 {
			r := idOnly()
			in.Reset(wire)
			check(decoder.Decode(r))
			return r.ID
		},
	}
}

// toThrift returns a record in the generated type.
func toThrift(r *api.Record) *idl.Record {
	record := &idl.Record{
		ID: r.ID, Time: r.Time.UnixNano(), Buyer: &idl.Buyer{Name: r.Buyer.Name, Account: r.Buyer.Account},
		Tags: r.Tags, Note: r.Note,
	}
	for _, item := range r.Items {
		record.Items = append(record.Items, &idl.Item{Sku: item.SKU, Count: item.Count, Title: item.Title, Cents: item.Cents})
	}
	return record
}
