package protoschema

import (
	"bytes"
	"encoding/json"
	"testing"

	"google.golang.org/protobuf/types/dynamicpb"
)

func TestValuesWithoutAJSONForm(t *testing.T) {
	s := testdata(t)
	const nan = "\x11\x01\x00\x00\x00\x00\x00\xf8\x7f"
	for wire, want := range map[string]string{
		"\x6a\x0d\x0a\x07x/no.Pe\x12\x02\x08\x01":                      `"extra":{"@type":"x/no.Pe","value":"CAE="}`,
		"\x6a\x10\x0a\x0bx/gift.Wrap\x12\x01\xff":                      `"extra":{"@type":"x/gift.Wrap","value":"/w=="}`,
		"\x6a\x12\x0a\x0cx/shop.Order\x12\x02\x7a\x00":                 `"extra":{"@type":"x/shop.Order","anything":null}`,
		"\x5a\x07\x08\x80\xd0\x95\xff\xbc\x31":                         `"placedAt":{"seconds":"1700000000000"}`,
		"\x62\x0d\x08\x01\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01": `"ttl":{"seconds":"1","nanos":-1}`,
		"\x7a\x09" + nan:                    `"anything":"NaN"`,
		"\x72\x07\x0a\x05\x0a\x01k\x12\x00": `"attributes":{"k":null}`,
		"\x82\x01\x08\x0a\x06userId":        `"mask":"userId"`,
	} {
		got, err := must(s.Method(getOrder)).DecodeResponse([]byte("\x08\x07" + wire))
		want = `{"id":"7",` + want + `}`
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	got := must(must(s.Method("Legacy/Put")).DecodeResponse([]byte("\x1b\x22\x02a\xff\x1c\xa0\x06\x02")))
	if want := "{\"detail\":{\"text\":\"a\uFFFD\"},\"[rank]\":2}"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMapKeyOfTwoWireTypes(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	const order = "\x3a\x05\x0a\x01k\x08\x01"
	_, err := m.DecodeResponse([]byte(order))
	wantError(t, err, "not a shop.Order")
	got := must(m.DecodeResponse([]byte("\x6a\x17\x0a\x0cx/shop.Order\x12\x07" + order)))
	if want := `{"extra":{"@type":"x/shop.Order","value":"OgUKAWsIAQ=="}}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// FuzzTolerantWriter requires protojson's text wherever that has one, but for the order of a map's keys, and else valid JSON.
func FuzzTolerantWriter(f *testing.F) {
	m := must(testdata(f).Method(getOrder))
	for _, data := range [][]byte{[]byte(giftOrder), m.Sample(), []byte(`{"state": 9, "weight": "NaN", "anything": [null, {"a": 1}], "extra": {}}`)} {
		f.Add(must(m.Encode(data)), true)
		f.Add(must(m.Encode(data)), false)
	}
	sorted := func(text []byte) []byte {
		var value any
		return must(json.Marshal(must(&value, json.Unmarshal(text, &value))))
	}
	f.Fuzz(func(t *testing.T, wire []byte, defaults bool) {
		response := dynamicpb.NewMessage(m.Desc.Output())
		if m.types.unmarshal(wire, response) != nil {
			return
		}
		w := tolerantWriter{types: m.types, defaults: defaults}
		w.message(response)
		if want := must(m.types.toJSON(response, defaults)); !bytes.Equal(sorted(w.Bytes()), sorted(want)) {
			t.Errorf("got %s, want %s", w.Bytes(), want)
		}
	})
}

func TestCompleteResponse(t *testing.T) {
	m := must(compile(t, proto3+`import "google/protobuf/any.proto"; service S { rpc Do(M) returns (M); }
		message M { int64 my_id = 1; repeated N list = 2; map<string, N> named = 3; google.protobuf.Any any = 4; } message N { bool on = 1; }`).Method("S/Do"))
	for response, want := range map[string]string{
		`{"any":{"@type":"x/no.Pe","n":1}}`:                  `{"any":{"@type":"x/no.Pe","n":1},"myId":"0","list":[],"named":{}}`,
		`{"new":1,"my_id":7,"list":[{}],"named":{"key":{}}}`: `{"new":1,"my_id":7,"list":[{"on":false}],"named":{"key":{"on":false}}}`,
	} {
		if got := string(m.CompleteResponse([]byte(response))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
