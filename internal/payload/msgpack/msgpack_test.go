package msgpack

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"rpclab/internal/testserver/seeded"

	stock "github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"
)

func TestBothWays(t *testing.T) {
	local := time.Local
	time.Local = time.FixedZone("east", 3600)
	defer func() { time.Local = local }()
	for _, c := range []struct{ data, encoded, decoded string }{
		{`{"b":1,"a":[true,null]}`, "82a16201a16192c3c0", ""},
		{`[127,128,256,-32,-33]`, "957fcc80cd0100e0d0df", ""},
		{`9007199254740993`, "cf0020000000000001", ""},
		{`18446744073709551615`, "cfffffffffffffffff", ""},
		{`-9223372036854775808`, "d38000000000000000", ""},
		{" 1.0\n", "cb3ff0000000000000", "1"},
		{`"\u00e9\n"`, "a3c3a90a", `"é\n"`},
		{`[{},[]]`, "928090", ""},
		{`{"$binary":"AP8="}`, "c40200ff", `"AP8="`},
		{`{"$time":"1970-01-01T01:00:01+01:00"}`, "d6ff00000001", `"1970-01-01T00:00:01Z"`},
		{`{"$time":"1970-01-01T00:00:01.000000001Z"}`, "d7ff0000000400000001", `"1970-01-01T00:00:01.000000001Z"`},
		{`{"$time":"1969-12-31T23:59:59Z"}`, "c70cff00000000ffffffffffffffff", `"1969-12-31T23:59:59Z"`},
		{`{"a":1,"$time":2}`, "82a16101a52474696d6502", ""},
		{"", "8201ca3dcccccdc3cb7ff8000000000000", `{"1":0.1,"true":"NaN"}`},
		{"", "d40907", `{"type":9,"data":"Bw=="}`},
	} {
		if c.data != "" {
			if got, err := FromJSON([]byte{0}, []byte(c.data)); err != nil || hex.EncodeToString(got) != "00"+c.encoded {
				t.Errorf("%s: got %x, %v; want %s after the 00", c.data, got, err, c.encoded)
			}
		}
		if c.decoded == "" {
			c.decoded = c.data
		}
		encoded, _ := hex.DecodeString(c.encoded)
		if got, err := ToJSON(encoded); err != nil || string(got) != c.decoded {
			t.Errorf("%s: got %s, %v; want %s", c.encoded, got, err, c.decoded)
		}
		for n := range encoded {
			if _, err := ToJSON(encoded[:n]); err == nil {
				t.Errorf("%s passes when cut to %d bytes", c.encoded, n)
			}
		}
	}
}

func TestBadData(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":`:                              "not valid JSON",
		`{"a":[1,18446744073709551616]}`:     `field "a[1]": the number does not fit`,
		`[1e999]`:                            `field "[0]": the number does not fit`,
		`{"a":{"at":{"$time":"yesterday"}}}`: `field "a.at": $time takes RFC 3339`,
		`{"key":{"$binary":"no base64!"}}`:   `field "key": $binary takes`,
		`{"$binary":7}`:                      `$binary takes`,
		strings.Repeat("[", 101) + strings.Repeat("]", 101): "limit of 100 levels",
	} {
		if _, err := FromJSON(nil, []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", data, err, want)
		}
	}
}

func TestBadResponses(t *testing.T) {
	for _, text := range []string{"c1", "0101", "ddffffffff01", "dbffffffff61", "c9ffffffff09", "819101" + "01", strings.Repeat("91", 1<<16) + "01"} {
		data, _ := hex.DecodeString(text)
		if got, err := ToJSON(data); err == nil {
			t.Errorf("%.20s became %.40s", text, got)
		}
	}
}

func TestAgreesWithAnotherLibrary(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		value := rapid.MapOf(rapid.StringMatching(`[^$]*`), rapid.SliceOf(rapid.Int64())).Draw(t, "value")
		text, _ := json.Marshal(value)
		encoded, err := FromJSON(nil, text)
		var back map[string][]int64
		if err != nil || stock.Unmarshal(encoded, &back) != nil {
			t.Fatalf("%s: %x, %v", text, encoded, err)
		}
		if again, _ := json.Marshal(back); !bytes.Equal(again, text) {
			t.Fatalf("%s came back as %s", text, again)
		}
	})
}

func TestAnyBytesGiveValidJSONOrAnError(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		if text, err := ToJSON(rapid.SliceOfN(rapid.Byte(), 1, 4).Draw(t, "data")); err == nil && !json.Valid(text) {
			t.Fatalf("invalid JSON: %s", text)
		}
	})
}
