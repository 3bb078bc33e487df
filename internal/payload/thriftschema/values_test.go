package thriftschema

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/payload/thriftwire"
)

// shop is the schema of testdata/shop.thrift, as version 0.22 of the compiler dumps it.
func shop(t *testing.T) *Schema {
	t.Helper()
	schema, err := Load(t.Context(), "testdata/dump/shop.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func find(t *testing.T, schema *Schema, name string) *Method {
	t.Helper()
	method, err := schema.Services[0].Method(name)
	if err != nil {
		t.Fatal(err)
	}
	return method
}

// encode returns arguments in Thrift's JSON protocol, which shows each field's id and type.
func encode(m *Method, data string) (string, error) {
	buffer := thrift.NewTMemoryBuffer()
	out := thrift.NewTJSONProtocol(buffer)
	err := errors.Join(m.WriteArguments(out, []byte(strings.TrimSpace(data)), nil), out.Flush(background))
	return buffer.String(), err
}

func decode(m *Method, wire string, convert bool, limit int) (Result, error) {
	source := &thriftwire.Source{Limit: 1 << 20}
	source.Begin([]byte(wire), len(wire))
	return NewDecoder(thriftwire.NewJSON(source), limit).Result(m, convert)
}

const (
	itemJSON = `{"name":"é<\"","child":{"name":""},"other":{"id":9007199254740993},"color":"GREEN","lists":{"-7":[-9223372036854775808],"8":[]},` +
		`"marks":[[{"id":1},true]],"small":[-128,127],"blob":"AP8=","ratio":0.1,"choice":{"word":"w"},"brief":-2,"flag":false}`
	itemWire = `{"rec":{"1":{"str":"é\u003c\""},"2":{"rec":{"1":{"str":""}}},"3":{"rec":{"1":{"i64":9007199254740993}}},"4":{"i32":5},` +
		`"5":{"map":["i32","lst",2,{"-7":["i64",1,-9223372036854775808],"8":["i64",0]}]},"6":{"map":["rec","tf",1,{{"1":{"i64":1}}:1}]},` +
		`"7":{"set":["i8",2,-128,127]},"8":{"str":"AP8="},"9":{"dbl":0.1},"20":{"rec":{"2":{"str":"w"}}},"21":{"i16":-2},"22":{"tf":0}}}`
)

var requests = []struct{ method, data, wire string }{
	{"ping", ``, `{}`},
	{"put", `{"item": ` + itemJSON + `}`, `{"1":` + itemWire + `}`},
	{"put", `{"item": {"flag": "true", "child": null, "color": 9, "other": {"id": "9007199254740993"}, "name": ""}}`,
		`{"1":{"rec":{"1":{"str":""},"3":{"rec":{"1":{"i64":9007199254740993}}},"4":{"i32":9},"22":{"tf":1}}}}`},
	{"put", `{"item": {"name": "", "color": "Color.RED"}}`, `{"1":{"rec":{"1":{"str":""},"4":{"i32":1}}}}`},
	{"preset", `{"presets": {}}`, `{"1":{"rec":{"1":{"i64":9007199254740993},"2":{"tf":1},"3":{"str":"YWI="},"4":{"i32":5},` +
		`"5":{"map":["tf","str",1,{"1":"yes"}]},"6":{"rec":{"1":{"i64":4}}}}}}`},
}

func TestRequests(t *testing.T) {
	for _, c := range requests {
		if got, err := encode(find(t, shop(t), c.method), c.data); got != c.wire {
			t.Errorf("%s: got %s, %v; want %s", c.data, got, err, c.wire)
		}
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	item := func(members string) string { return `{"item": {"name": "", ` + members + `}}` }
	for data, want := range map[string]string{
		`{"item"`:                                   "not valid JSON",
		"\"\xff\"":                                  "not UTF-8",
		`[1]`:                                       `object of arguments by name, such as {"item": {`,
		`{"itme": {}}`:                              `put has no field "itme"; the nearest is "item"`,
		`{"item": {}}`:                              "item.name: it is required",
		`{"item": {"name": 7}}`:                     "item.name: string takes a string",
		item(`"name": ""`):                          "item.name: it is given twice",
		item(`"color": "GREN"`):                     `the nearest is "GREEN"`,
		item(`"small": [1, 128]`):                   "item.small[1]: i8 takes a whole number from -128 to 127",
		item(`"small": [null]`):                     "item.small[0]: i8 takes",
		item(`"small": 1`):                          "set<i8> takes an array",
		item(`"other": {"id": 1.5}`):                "item.other.id: i64 takes a whole number",
		item(`"other": []`):                         "item.other: Item takes an object",
		item(`"lists": {"x": []}`):                  "item.lists[0].key: i32 takes",
		item(`"marks": {}`):                         "[key, value] pairs",
		item(`"marks": [[{}]]`):                     "item.marks[0]: it must be a [key, value] pair",
		item(`"blob": "plain text!"`):               "item.blob: binary takes base64",
		item(`"ratio": "much"`):                     "item.ratio: double takes a number",
		item(`"flag": 1`):                           "item.flag: bool takes true or false",
		item(`"choice": {}`):                        "item.choice: the union Choice takes exactly one of number, word",
		item(`"choice": {"number": 1, "word": ""}`): "exactly one",
		item(strings.Repeat(`"child": {"name": "", `, 70) + `"flag": true` + strings.Repeat("}", 70)): "deeper than the limit of 64",
	} {
		_, err := encode(find(t, shop(t), "put"), data)
		wantError(t, err, want)
	}
}

func TestResults(t *testing.T) {
	for _, c := range []struct {
		method, wire    string
		exception, json string
		missing         bool
	}{
		{method: "put", wire: `{"0":` + itemWire + `}`, json: itemJSON},
		{method: "put", wire: `{"0":{"rec":{"1":{"i32":1},"50":{"map":["str","lst",1,{"a":["rec",1,{}]}]},"4":{"i32":9},"9":{"dbl":"NaN"}}}}`, json: `{"color":9,"ratio":"NaN"}`},
		{method: "put", wire: `{"1":{"rec":{"1":{"str":"gone"}}}}`, exception: "NotFound", json: `{"why":"gone"}`},
		{method: "put", wire: `{"1":{"rec":{}},"0":{"rec":{}}}`, exception: "NotFound", json: `{}`},
		{method: "put", wire: `{"0":{"i32":1}}`, missing: true, json: "null"},
		{method: "ping", wire: `{}`, json: "null"},
		{method: "ping", wire: `{"1":{"rec":{}}}`, missing: true, json: "null"},
	} {
		for _, convert := range []bool{true, false} {
			got, err := decode(find(t, shop(t), c.method), c.wire, convert, 1<<20)
			if !convert && c.exception == "" {
				c.json = ""
			}
			if err != nil || got.Exception != c.exception || got.Missing != c.missing || string(got.JSON) != c.json {
				t.Errorf("%s: got %q, %v, %s, %v; want %+v", c.wire, got.Exception, got.Missing, got.JSON, err, c)
			}
		}
	}
}

func TestDamagedResults(t *testing.T) {
	put := find(t, shop(t), "put")
	for wire, want := range map[string]string{
		`{"0":{"rec":{"7":{"set":["i8",90000000,1]}}}}`: "too large",
		`{"0":{"rec":{"7":{"set":["i8",2,1]}}}}`:        `']' in place of ','`,
		`{"0":{"rec":{"7":{"set":["i64",1,1]}}}}`:       "where the schema has i8",
		strings.Repeat(`{"9":{"rec":`, 100):             "deeper than the limit",
	} {
		_, err := decode(put, wire, false, 1<<20)
		wantError(t, err, want)
	}
	if _, err := decode(put, `{"0":`+itemWire+`}`, true, 50); !errors.Is(err, thriftwire.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestUUID(t *testing.T) {
	schema, err := FromDump([]byte(`{"name": "a", "services": [{"name": "S", "functions": [
		{"name": "f", "returnTypeId": "uuid", "arguments": [{"key": 1, "name": "id", "typeId": "uuid"}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	f := find(t, schema, "f")
	id := `"00112233-4455-6677-8899-aabbccddeeff"`
	if got, err := encode(f, `{"id": `+id+`}`); got != `{"1":{"uid":`+id+`}}` {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := decode(f, `{"0":{"uid":`+id+`}}`, true, 100); string(got.JSON) != id {
		t.Errorf("got %s, %v", got.JSON, err)
	}
	_, err = encode(f, `{"id": "7"}`)
	wantError(t, err, "id: uuid takes")
}

func TestSamplesCanBeSent(t *testing.T) {
	for _, method := range shop(t).Services[0].Methods {
		if _, err := encode(method, method.Sample()); err != nil {
			t.Errorf("%s: %v", method.Sample(), err)
		}
	}
}
