package scenario

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
	"rpclab/internal/testserver/seeded"
)

func TestYAMLDataBecomesTheSameJSON(t *testing.T) {
	for given, want := range map[string]string{
		"{id: 9007199254740993, min: -9223372036854775808}":        `{"id":9007199254740993,"min":-9223372036854775808}`,
		"[123456789012345678901234567890, 1e400, 1.10, -0]":        `[123456789012345678901234567890,1e400,1.10,-0]`,
		"[007, 089, '7', !!str 7, 2024-01-02, 12:30, no]":          `["007","089","7","7","2024-01-02","12:30","no"]`,
		"{1: True, b: ~, c: <&>}":                                  `{"1":true,"b":null,"c":"<&>"}`,
		`{a: '{{file "t"}}"', b: "{{", c: "}}"}`:                   `{"a":"{{file "t"}}\"","b":"{{","c":"}}"}`,
		"{a: '{{\"x\"}}'}\ntemplates: off":                         `{"a":"{{\"x\"}}"}`,
		"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]": `[{"x":1,"y":1},{"y":2,"z":2},{"x":3,"y":1,"z":2}]`,
		"9007199254740993":                                         "9007199254740993",
		`'{"a": 1}'`:                                               `{"a": 1}`,
	} {
		equal(t, given, string(firstCall(fromYAML(t, at+"data: "+given)).Data), want)
	}
	equal(t, "a body that a call drops", firstCall(fromYAML(t, at+"data: x\ncalls: {get: {data: null}}")).Data, nil)
}

func TestJSONScenarioKeepsAnyData(t *testing.T) {
	inFolder(t, "s.json", `{"$schema": "x", "url": "http:\/\/h", "data": {"<<": "\ud83d\ude00", "n": [1E400, 18446744073709551615, null, false]}}`)
	equal(t, "data", string(firstCall(mustRead(t, "s.json")).Data), `{"<<":"😀","n":[1E400,18446744073709551615,null,false]}`)

	seeded.Check(t, func(t *rapid.T) {
		given := rapid.MapOf(rapid.String(), rapid.OneOf(rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny())).Draw(t, "data")
		text, _ := json.MarshalIndent(given, "", "\t")
		v, err := keys.Parse("s.json", text)
		if err != nil {
			t.Fatal(err)
		}
		v.Walk(func(v *keys.Value) { v.Expanded = true })
		v.Dir = ""
		written, _ := keys.AppendJSON(nil, nil, v)
		again, _ := json.MarshalIndent(json.RawMessage(written), "", "\t")
		if string(again) != string(text) {
			t.Fatalf("%s became %s", text, again)
		}
	})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String
	for name, save := range map[string]func(string) string{
		"BOM":    func(text string) string { return "\ufeff" + text },
		"CRLF":   func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string { text, _ = utf16(text); return text },
	} {
		inFolder(t, "s.YAML", save("---\nURL: http://h/é\nData_File: d.json\n---\n"), "d.json", save(`{"a": "é"}`),
			"s.json", save("{\n\t\"Url\": \"http://h/é\",\n\t\"data-file\": \"d.json\"\n}"))
		for _, file := range []string{"s.YAML", "s.json"} {
			call := firstCall(mustRead(t, file))
			equal(t, name+" "+file, []string{call.Path, string(call.Data)}, []string{"/%C3%A9", `{"a": "é"}`})
		}
	}
}

func TestOtherDataFilesKeepTheirBytes(t *testing.T) {
	inFolder(t, "text", "\ufeffa\r\n", "bytes", "\xff\xfe{{\x00")
	for file, want := range map[string]spec.Call{"text": {Data: []byte("\ufeffa\r\n")}, "bytes": {Data: []byte("\xff\xfe{{\x00"), Binary: true}, "-": {Data: []byte("piped")}} {
		call := firstCall(mustRead(t, "http://h", "--data-file="+file))
		equal(t, file, spec.Call{Data: call.Data, Binary: call.Binary}, want)
	}
}

// lines repeats a format, with each number below n.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestHostileSizesAreRefused(t *testing.T) {
	calls := func(n int) string { return "calls:\n" + lines(n, "  c%[1]d: {}\n") }
	targets := func(n int) string { return "targets:\n" + lines(n, "  t%[1]d: {}\n") }
	for _, c := range []struct{ text, limit string }{
		{"data:\n- &a0 [x]\n" + lines(40, "- &a%[2]d [*a%[1]d, *a%[1]d]\n"), "100,000 values"},
		{"data: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 1000) + "]", "8 MiB"},
		{"data: &a [*a]", "100 levels"},
		{"data: " + strings.Repeat("x", keys.MaxFileSize), "2 MiB"},
		{calls(1000) + targets(1000), "100 targets"},
		{calls(1000) + targets(100), "32 MiB"},
		{calls(1000) + "path: " + strings.Repeat("x", 1<<17), "32 MiB"},
		{"path: " + strings.Repeat("x", 1<<20), "256 KiB"},
		{"start: " + strings.Repeat("x ", 2000), "1000 items"},
		{calls(1000) + "groups: {one-more: {}}", "1000 calls"},
		{"calls:\n" + lines(40, "  c%d: {then: [c%d, c%[2]d]}\n") + "  c40:", "100 calls follow"},
		{"header:\n" + lines(2000, "  h%d: %d\n"), "1000 items"},
		{"stages: {repeat: 1000, stages: {repeat: 1000, stages: 1s:rate=1}}", "limit of 1000"},
		{"rounds: 10001", "10,000"},
		{"rounds: 10000\nduration: 8000h", "100 years"},
		{strings.Repeat("k", 1000) + ": 1", "no such key"},
	} {
		inFolder(t, "s.yaml", at+c.text)
		refused(t, []string{"s.yaml"}, "", c.limit)
	}
	s := fromYAML(t, at+calls(1000)+targets(10)+"rounds: 10000")
	equal(t, "the trials of a scenario near the limits", len(s.Trials()), 100_000)
}
