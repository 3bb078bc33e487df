package protoschema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"rpclab/internal/testserver/seeded"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"
)

const (
	getOrder  = "shop.Orders/Get"
	giftOrder = `{"extra":{"@type":"type.googleapis.com/gift.Wrap","paper":"red"}}`
)

func TestEncodeWire(t *testing.T) {
	s := testdata(t)
	for _, c := range []struct{ method, data, wire string }{
		{getOrder, `{"id": 9007199254740993}`, "\x08\x81\x80\x80\x80\x80\x80\x80\x10"},
		{getOrder, `{"id": "9007199254740993"}`, "\x08\x81\x80\x80\x80\x80\x80\x80\x10"},
		{getOrder, `{"related": [9007199254740993]}`, "\xa2\x01\x08\x82\x80\x80\x80\x80\x80\x80\x20"},
		{getOrder, `{"note": ""}`, "\x12\x00"},
		{getOrder, `{}`, ""},
		{getOrder, " \r\n", ""},
		{getOrder, `{"blob": "e3s="}`, "\x22\x02{{"},
		{getOrder, "{\r\n\"id\": 1\r\n}\r\n", "\x08\x01"},
		{"shop.Orders/Greet", `"hi"`, "\x0a\x02hi"},
		{"shop.Orders/Greet", ``, ""},
		{"Legacy/Put", `{"id": 0}`, "\x08\x00"},
	} {
		if got, err := must(s.Method(c.method)).Encode([]byte(c.data)); err != nil || string(got) != c.wire {
			t.Errorf("%q gave %q, %v; want %q", c.data, got, err, c.wire)
		}
	}
}

func TestIntegersAreExact(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	seeded.Check(t, func(t *rapid.T) {
		id := rapid.Int64().Draw(t, "id") | 1
		serial := rapid.Uint64().Draw(t, "serial") | 1
		want := protowire.AppendVarint(append(protowire.AppendVarint([]byte{0x08}, uint64(id)), 0x18), serial)
		if got := must(m.Encode(fmt.Appendf(nil, `{"serial": %d, "id": %d}`, serial, id))); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestRoundTrip(t *testing.T) {
	s := testdata(t)
	for _, data := range []string{
		giftOrder,
		`{"extra":{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"2s"}}`,
		`{"extra":{"@type":"type.googleapis.com/google.protobuf.Duration","value":"2s"}}`,
		`{"id":"9007199254740993","note":"<a>, b","state":"PAID","weight":"NaN"}`,
		`{"placedAt":"1970-01-01T00:00:05Z","attributes":{"a":[1,null]},"anything":null,"limit":0}`,
	} {
		wantRoundTrip(t, s, getOrder, data)
	}
	wantRoundTrip(t, s, "Legacy/Put", `{"id":1,"detail":{"text":"a"},"[rank]":2}`)
}

func TestConcurrentUseGivesTheSameBytes(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	const data = `{"flags":{"1":true,"2":true,"3":true},"extra":{"@type":"x/google.rpc.ErrorInfo","metadata":{"a":"1","b":"2","c":"3"}}}`
	wires := make([][]byte, 20)
	var group sync.WaitGroup
	for i := range wires {
		group.Go(func() {
			wires[i] = must(m.Encode([]byte(data)))
			if got := must(m.DecodeResponse(wires[i])); string(got) != data {
				t.Errorf("decoded as %s", got)
			}
		})
	}
	group.Wait()
	for _, wire := range wires {
		if !bytes.Equal(wire, wires[0]) {
			t.Fatalf("%x differs from %x", wire, wires[0])
		}
	}
}

func TestEncodeErrors(t *testing.T) {
	s := testdata(t)
	for data, parts := range map[string][]string{
		`{"nite": "$"}`: {`unknown field "nite"`, `nearest is "note"`},
		`{"items": [{}, {"price": {"unit": 1}}]}`:            {`"unit" in items[1].price`, `nearest is "units"`},
		`{"by_name": {"$": {"skus": 1}}}`:                    {"in by_name[entry 1]", `nearest is "sku"`},
		`{"a\nb": 1}`:                                        {`"a\nb"`},
		`{"placedAt": {"seconds": 5}}`:                       {"field placedAt", "RFC 3339", "2025-01-01T00:00:00Z", "not the object"},
		`{"parent": {"placed_at": "$"}}`:                     {"field parent.placed_at", "RFC 3339"},
		`{"ttl": {"seconds": 5}}`:                            {"field ttl", `"1.5s"`},
		`{"blob": "plain $"}`:                                {"field blob", "base64"},
		`{"state": "$"}`:                                     {"field state", "STATE_UNSPECIFIED, OPEN, PAID"},
		`{"id": "$"}`:                                        {"field id", "whole number"},
		`{"id": 9223372036854775808}`:                        {"field id", "9223372036854775807"},
		`{"note": 5}`:                                        {"field note", "a string", "not the number"},
		"{\"note\": \"caf\xe9 $\"}":                          {"field note", "UTF-8"},
		`{"limit": {"value": 1}}`:                            {"field limit", "whole number"},
		`{"items": {"sku": "$"}}`:                            {"field items", "an array"},
		`{"related": [1, null]}`:                             {"field related[1]"},
		`{"flags": {"$": true}}`:                             {"field flags[entry 1]", "key", "whole number"},
		`{"byName": {"$": {}, "$": {}}}`:                     {"byName[entry 2]", "repeats"},
		`{"card": "$", "voucher": "$"}`:                      {"card", "voucher", "oneof payment"},
		`{"byName": {}, "by_name": {}}`:                      {"by_name", "twice"},
		`{"extra": {"paper": "$"}}`:                          {"field extra", `"@type"`},
		`{"extra": {"@type": "$/gift.Rap"}}`:                 {"field extra", `nearest is "gift.Wrap"`},
		`{"extra": {"pepper": "$", "@type": "x/gift.Wrap"}}`: {"in extra", `nearest is "paper"`},
		`{"extra": {"@type": "x/google.protobuf.Duration", "seconds": 1}}`: {"field extra", `under "value"`},
		`["$"]`:                      {"the data needs an object", "shop.Order"},
		"{\n  \"é\": $\n}":           {"line 2, column 8"},
		`{"note": "$"`:               {"line 1, column 19", "ends too soon"},
		`{"id": 1,}`:                 {"column 10", "comma"},
		`{'note': '$'}`:              {"column 2", "double quotes"},
		`{note: $}`:                  {"column 2", "double quotes"},
		`{"id": 1} {"note": "$"}`:    {"column 11", "more follows"},
		strings.Repeat("[", 1000000): {"limit of 100 levels"},
	} {
		_, err := must(s.Method(getOrder)).Encode([]byte(strings.ReplaceAll(data, "$", secret)))
		wantError(t, err, parts...)
	}
	for data, part := range map[string]string{
		``:                                  "field id is required",
		`{"id": 1, "link": {"target": {}}}`: "field link.target.id is required",
		`{"id": 1, "[rank]": true}`:         "field [rank] needs a whole number",
	} {
		_, err := must(s.Method("Legacy/Put")).Encode([]byte(data))
		wantError(t, err, part)
	}
}

func TestDataLimits(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	nested := func(levels int) []byte {
		return []byte(strings.Repeat(`{"parent":`, levels-1) + `{"note":"\"[[{{"}` + strings.Repeat("}", levels-1))
	}
	must(m.Encode(nested(maxJSONDepth)))
	_, err := m.Encode(nested(maxJSONDepth + 1))
	wantError(t, err, "100 levels")
	_, err = m.Encode(make([]byte, maxJSONBytes+1))
	wantError(t, err, "64 MiB")
}

// The walk that explains must find a fault exactly when protojson does.
func TestExplanationAgreesWithProtojson(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	names := []string{"@type", "value", "sku", "paper", "1"}
	for i := range m.Desc.Input().Fields().Len() {
		names = append(names, m.Desc.Input().Fields().Get(i).JSONName())
	}
	scalars := []string{
		`null`, `true`, `1`, `-1`, `1.5`, `1e3`, `1e999`, `"1"`, `""`, `"OPEN"`, `"2s"`, `"NaN"`, `"` + secret + `"`,
		`"x/gift.Wrap"`, `"x/google.protobuf.Duration"`, `"x/google.protobuf.Any"`, `"2025-01-01T00:00:00Z"`,
	}
	var value func(t *rapid.T, depth int) string
	value = func(t *rapid.T, depth int) string {
		shape := rapid.IntRange(0, 3).Draw(t, "shape")
		if depth > 0 && (shape < 2 || depth > 3) {
			return rapid.SampledFrom(scalars).Draw(t, "scalar")
		}
		parts := make([]string, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range parts {
			parts[i] = value(t, depth+1)
		}
		if depth > 0 && shape == 2 {
			return "[" + strings.Join(parts, ",") + "]"
		}
		for i := range parts {
			parts[i] = fmt.Sprintf("%q: %s", rapid.SampledFrom(names).Draw(t, "name"), parts[i])
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	seeded.Check(t, func(t *rapid.T) {
		for range 20 {
			data := []byte(value(t, 0))
			_, refusal := m.Encode(data)
			fault := place{types: m.types}.message(must(parseJSON(data)), m.Desc.Input())
			if (refusal == nil) != (fault == nil) || strings.Contains(fmt.Sprint(refusal), secret) {
				t.Fatalf("%s: Encode says %v, the walk says %v", data, refusal, fault)
			}
		}
	})
}

func TestDecodeResponseErrors(t *testing.T) {
	m := must(testdata(t).Method(getOrder))
	_, err := m.DecodeResponse([]byte("\x12\x05a"))
	wantError(t, err, "not a shop.Order")
}

func TestSample(t *testing.T) {
	s := testdata(t)
	for _, m := range methodsOf(s) {
		if _, err := m.Encode(m.Sample()); err != nil || !json.Valid(m.Sample()) {
			t.Errorf("%s: %v in %s", m.Path(), err, m.Sample())
		}
	}
	sample := string(must(s.Method(getOrder)).Sample())
	for part, want := range map[string]bool{
		"\n  \"placedAt\": \"2025-01-01T00:00:00Z\"": true,
		`"ttl": "1.500s"`: true, `"state": "OPEN"`: true, `"currencyCode"`: true, `"@type"`: true, `"card"`: true,
		`"voucher"`: false, `"parent"`: false,
	} {
		if strings.Contains(sample, part) != want {
			t.Errorf("holding %s is not %t of %s", part, want, sample)
		}
	}
}

func TestSampleOfADenseSchemaIsSmall(t *testing.T) {
	var text strings.Builder
	text.WriteString(`syntax = "proto3"; service S { rpc Call(M0) returns (M0); }`)
	for i := range 30 {
		fmt.Fprintf(&text, "message M%d {", i)
		for j := range 30 {
			fmt.Fprintf(&text, "M%d f%[1]d = %d;", j, j+1)
		}
		text.WriteString("string last = 99; }")
	}
	m := must(compile(t, text.String()).Method("S/Call"))
	sample := m.Sample()
	must(m.Encode(sample))
	if len(sample) > 20_000 || !bytes.Contains(sample, []byte("\n  \"last\"")) {
		t.Errorf("the sample of %d bytes is too long or lacks a top field", len(sample))
	}
}
