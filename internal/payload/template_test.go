package payload

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http/httpguts"
	"pgregory.net/rapid"

	"rpclab/internal/payload/feed"
	"rpclab/internal/testserver/seeded"
)

// A fataler is a testing.TB or a rapid.T.
type fataler interface {
	Helper()
	Fatal(...any)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func table(t testing.TB, content string) *feed.Table {
	t.Helper()
	loaded, err := feed.Load(writeFile(t, filepath.Join(t.TempDir(), "feed"), content))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func testFeeds(t testing.TB) map[string]Feed {
	return map[string]Feed{
		"user-list": {Table: table(t, "ID,First Name,zip,ok,empty,n\n9007199254740993,\"a\"\"b/c d\",007,true,,3\n")},
		"j": {Table: table(t, `{"n":9007199254740993,"s":"12","none":null,"tags":["1",2,1.10],"at":{"city":"A&B"},"note":"x"}`+
			"\n"+`{"n":1,"s":"","none":1,"tags":[],"at":{}}`)},
	}
}

func compile(t fataler, source *Source, spec Spec) *Request {
	t.Helper()
	request, err := source.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func draw(t fataler, r *Renderer, earlier *Values) *Values {
	t.Helper()
	values, err := r.Draw(earlier)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func render(t fataler, r *Renderer, part Part, values *Values, message int) string {
	t.Helper()
	const before = `kept " `
	out, err := r.Append([]byte(before), part, values, message)
	if err != nil {
		t.Fatal(err)
	}
	text, kept := strings.CutPrefix(string(out), before)
	if !kept {
		t.Fatal("what the buffer held was changed:", text)
	}
	return text
}

// interpreted makes a template do the same without steps or shortcuts.
func interpreted(template string) string { return "{{$a := 1}}{{$a = 2}}" + template }

// underIf makes it do the same in the interpreter, with shortcuts.
func underIf(template string) string { return "{{if true}}" + template + "{{end}}" }

// firstBody renders the first call's body.
func firstBody(t *testing.T, feeds map[string]Feed, spec Spec, template string) (body string, simple bool) {
	t.Helper()
	spec.Body = []byte(template)
	request := compile(t, NewSource(1, feeds), spec)
	r := request.NewRenderer()
	return render(t, r, request.Body, draw(t, r, nil), 2), request.Body.program == nil || request.Body.program.steps != nil
}

func TestStepsAndInterpreterAgree(t *testing.T) {
	feeds := testFeeds(t)
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
	quote := regexp.QuoteMeta
	for _, c := range []struct {
		kind           BodyKind
		template, want string
	}{
		{JSON, `{"n":{{counter}},"m":{{message}}}`, quote(`{"n":0,"m":2}`)},
		{JSON, `[{{.user_list.id}},{{.userList.zip}},{{.userlist.ok}},{{.userlist.empty}}]`, quote(`[9007199254740993,"007",true,""]`)},
		{JSON, `["\"{{.userlist.first_name}}\\",{{index . "user-list" "First Name"}}]`, quote(`["\"a\"b/c d\\","a\"b/c d"]`)},
		{JSON, `[{{.j.n}},{{.j.s}},{{.j.none}},{{.j.tags}},{{$.j.at}}]`, quote(`[9007199254740993,"12",null,["1",2,1.10],{"city":"A&B"}]`)},
		{JSON, `"{{.j.none}}|{{.j.at}}"`, quote(`"|{\"city\":\"A&B\"}"`)},
		{JSON, `{{.userlist}}`, quote(`{"First Name":"a\"b/c d","ID":"9007199254740993","empty":"","n":"3","ok":"true","zip":"007"}`)},
		{JSON, `{{.j}}`, quote(`{"at":{"city":"A&B"},"n":9007199254740993,"none":null,"note":"x","s":"12","tags":["1",2,1.10]}`)},
		{JSON, `{{uuid}} {{uuid}}`, `"` + uuid + `" "` + uuid + `"`},
		{JSON, `{{randomString 7}} {{randomString 0}} {{randomBytes 100}}`, `"[A-Za-z0-9]{7}" "" "[A-Za-z0-9+/]{134}=="`},
		{JSON, `{{randomInt -5 -4}} {{randomInt -9223372036854775808 9223372036854775807}}`, `-5 -?\d{15,19}`},
		{Form, `a=b c&q={{.userlist.firstname}}&at={{.j.at}}`, quote(`a=b c&q=a%22b%2Fc%20d&at=%7B%22city%22%3A%22A%26B%22%7D`)},
		{JSON, `[{{raw .userlist.zip}},"{{.userlist.firstname | raw}}",{{raw .j.none}}]`, quote(`[007,"a"b/c d",]`)},
		{JSON, `[{{base64 .j.s}},"{{base64 (printf "%s:%s" .userlist.zip "pw")}}",{{printf "%s" .j.s}}]`, quote(`["MTI=","MDA3OnB3",12]`)},
		{Form, `a={{base64 ">>>?"}}&{{raw "b=c&d"}}&{{counter | base64 | raw}}`, quote(`a=Pj4%2BPw%3D%3D&b=c&d&MA==`)},
		{Text, `"{{- .userlist.firstname }}"{{/* note */}}`, quote(`"a"b/c d"`)},
	} {
		got, simple := firstBody(t, feeds, Spec{BodyKind: c.kind}, c.template)
		if !simple || !regexp.MustCompile("^"+c.want+"$").MatchString(got) {
			t.Errorf("%s gave %s (simple: %v), want %s", c.template, got, simple, c.want)
		}
		for _, other := range []string{interpreted(c.template), underIf(c.template)} {
			if again, simple := firstBody(t, feeds, Spec{BodyKind: c.kind}, other); simple || again != got {
				t.Errorf("%s gave %s in steps, but %s gave %s (simple: %v)", c.template, got, other, again, simple)
			}
		}
	}
}

func TestWholeRowIsOneLineWithoutAbsentKeys(t *testing.T) {
	feeds := map[string]Feed{"j": {Table: table(t, "[{\"b\": [1,\n \"\\\" x\"]}, {\"a\": 1}]")}}
	for _, template := range []string{`{{.j}}`, interpreted(`{{.j}}`), underIf(`{"b":{{.j.b}}}`)} {
		if got, _ := firstBody(t, feeds, Spec{}, template); got != `{"b":[1,"\" x"]}` {
			t.Errorf("%s gave %s", template, got)
		}
	}
}

func TestNowFollowsTheClock(t *testing.T) {
	request := compile(t, NewSource(1, nil), Spec{Body: []byte(`{{now}}`), BodyKind: Text})
	r := request.NewRenderer()
	for _, at := range []time.Duration{0, time.Millisecond - 1, time.Millisecond, time.Hour, 0} {
		want := time.Unix(0, int64(at)).UTC().Format("2006-01-02T15:04:05.000Z")
		if got := render(t, r, request.Body, &Values{drawnAt: int64(at)}, 0); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRestOfTheLanguage(t *testing.T) {
	feeds := testFeeds(t)
	for template, want := range map[string]string{
		`[{{range $i, $tag := .j.tags}}{{if $i}},{{end}}{{$tag}}{{end}}]`:      `["1",2,1.10]`,
		`[{{range 3}}{{if eq . 2}}{{break}}{{end}}"{{$.j.at.city}}",{{end}}0]`: `["A&B","A&B",0]`,
		`{{with .userlist}}"{{.first_name}}"{{end}}`:                           `"a\"b/c d"`,
		`{{with base64 .j.s}}{{.}}{{end}}`:                                     `"MTI="`,
		`{{$u := .userlist}}{{$u.zip}}`:                                        `"007"`,
		`{{$id := randomString 9}}{{eq $id $id}}`:                              `true`,
		`{{.userlist.firstname | printf "%s!"}} {{printf "%d0" 4}}`:            `"a\"b/c d!" 40`,
		`{{if gt .j.n 5}}"{{else}}{{end}}{{.userlist.zip}}"`:                   `"007"`,
		`{{len (randomString .userlist.n)}} {{4 | randomInt 3}}`:               `3 3`,
		`{{with .j.note}}{{.}}{{end}}`:                                         `"x"`,
		`"{{"{{"}}"`:                                                           `"{{"`,
		`{"a":"{{printf \"%d\u003c\" 5}}"}`:                                    `{"a":"5<"}`,
	} {
		if got, _ := firstBody(t, feeds, Spec{}, template); got != want {
			t.Errorf("%s gave %s, want %s", template, got, want)
		}
	}
	if got, _ := firstBody(t, feeds, Spec{BodyKind: Form}, `{{urlquery "a&b"}}`); got != "a%26b" {
		t.Errorf("urlquery gave %s", got)
	}
}

func TestWholeRowIsAnObject(t *testing.T) {
	feeds := map[string]Feed{"j": {Table: table(t, `{"ID":9007199254740993}`+"\n"+`{"ID":2,"more":1}`)}}
	if got, _ := firstBody(t, feeds, Spec{}, `[{{.j}},{{.j.id}}]`); got != `[{"ID":9007199254740993},9007199254740993]` {
		t.Errorf("got %s", got)
	}
}

func TestAnyTextStaysOneValue(t *testing.T) {
	hard := rapid.StringOf(rapid.SampledFrom([]rune("\"\\/?#&=+%. \t\r\n\x00\x7fé1{")))
	seeded.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), hard).Draw(t, "text")
		value := rapid.SampledFrom([]string{"{{.saved.v}}", interpreted("{{.saved.v}}")}).Draw(t, "action")
		request := compile(t, NewSource(1, nil), Spec{
			Path:   "/a/" + value + "/b?q=" + value + "&z=1",
			Header: []Field{{"x", value}},
			Body:   []byte(`["` + value + `",` + value + `]`),
			Saved:  []string{"v"},
		})
		r := request.NewRenderer()
		values := draw(t, r, nil)
		values.Save("v", feed.Value{Text: text, Kind: feed.String})

		var body []string
		if err := json.Unmarshal([]byte(render(t, r, request.Body, values, 0)), &body); err != nil || len(body) != 2 || body[0] != text || body[1] != text {
			t.Fatalf("the body has %q, %v", body, err)
		}
		target, err := url.ParseRequestURI(render(t, r, request.Path, values, 0))
		if err != nil {
			t.Fatal(err)
		}
		segments := strings.Split(target.EscapedPath(), "/")
		query := target.Query()
		if len(segments) != 4 || segments[2] == ".." || target.Path != "/a/"+text+"/b" || len(query) != 2 || query.Get("q") != text {
			t.Fatalf("the URL is %s", target)
		}
		header := render(t, r, request.Header[0].Part, values, 0)
		if !httpguts.ValidHeaderFieldValue(header) || header != strings.Trim(header, " \t") ||
			httpguts.ValidHeaderFieldValue(text) && header != strings.Trim(text, " \t") {
			t.Fatalf("the header is %q", header)
		}
	})
}

func TestConstantParts(t *testing.T) {
	const binary = "\x00{{\xff"
	for want, spec := range map[string]Spec{
		`{"a":{"b":1}}`: {Body: []byte(`{"a":{"b":1}}`)},
		"ab":            {Body: []byte("a{{/* c */}}b")},
		"{{ YTpi":       {Body: []byte(`{{"{{"}} {{base64 "a:b"}}`), BodyKind: Text},
		"":              {Body: []byte("{{/* c */}}")},
		binary:          {Body: []byte(binary), BodyKind: Binary},
		"{{x":           {Body: []byte("{{x"), Path: "/{{", Header: []Field{{"a", "{{"}}, Literal: true},
	} {
		request := compile(t, NewSource(1, nil), spec)
		if got, ok := request.Body.Constant(); !ok || string(got) != want || request.Varies() {
			t.Errorf("got %q (constant: %v, varies: %v), want %q", got, ok, request.Varies(), want)
		}
	}
	request := compile(t, NewSource(1, nil), Spec{Header: []Field{{"a", "{{counter}}"}}})
	if _, ok := request.Header[0].Constant(); ok || !request.Varies() {
		t.Error("a template in a header passed for constant")
	}
}

func TestCompileErrors(t *testing.T) {
	feeds := testFeeds(t)
	for template, want := range map[string]string{
		"\n{{randomint 1 2}}":                      `body:2:2: unknown function "randomint"; the nearest is "randomInt"`,
		`{{if false}}{{len uuuid}}{{end}}`:         `the nearest is "uuid"`,
		`{{upper "a"}}`:                            `unknown function "upper"`,
		`{{.userlst.id}}`:                          `unknown feed "userlst"; the nearest is "user-list"`,
		`{{.userlist.zap}}`:                        `no column "zap" in the header on line 1; the nearest is "zip"`,
		`{{index .userlist "zap"}}`:                `no column "zap"`,
		`{{with .userlist}}{{.zap}}{{end}}`:        `no column "zap"`,
		`{{$u := .j}}{{range 1}}{{$u.tag}}{{end}}`: `the nearest is "tags"`,
		`{{.saved.ordr}}`:                          `no earlier call saves "ordr"; the nearest is "order"`,
		`{{.UUID}}`:                                `the function is written {{uuid}}`,
		`{{.j.note}}`:                              `row 2 of feed "j" has no key "note"`,
		`{{randomInt 5}}`:                          `write {{randomInt MIN MAX}}`,
		`{{randomInt 1.5 3}}`:                      `write {{randomInt MIN MAX}}`,
		`{{randomInt 5 5}}`:                        `greater than MIN`,
		`{{randomString 99999999999}}`:             `length must be from 0 to`,
		`{{1 | counter}}`:                          `counter takes no arguments`,
		`{{file .j.s}}`:                            `one name in quotes`,
		`{{file "absent.txt"}}`:                    `absent.txt`,
		`{{file "."}}`:                             `not a regular file`,
		`"\{{counter}}"`:                           `follows a backslash`,
		`{{raw}}`:                                  `raw takes one value`,
		`{{.j.s | base64 .j.n}}`:                   `base64 takes one value`,
		`{{raw .j.note}}`:                          `row 2 of feed "j" has no key "note"`,
		`{{user}}`:                                 `needs a setup or a flow`,
		`{{cookie "id"}}`:                          `needs a jar`,
		`{{cookie .j.s}}`:                          `one name in quotes`,
		`{{counter`:                                `body:1: unclosed action`,
		`{{define "a"}}x{{end}}`:                   `not supported`,
		`{{template "body"}}`:                      `not supported`,
	} {
		_, err := NewSource(1, feeds).Compile(Spec{Body: []byte(template), Saved: []string{"order"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", template, err, want)
		}
	}
	for want, feeds := range map[string]map[string]Feed{
		`the nearest is "random"`: {"a": {feeds["j"].Table, "randm"}},
		`cannot be named "saved"`: {"saved": feeds["j"]},
	} {
		if _, err := NewSource(1, feeds).Compile(Spec{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := NewSource(1, nil).Compile(Spec{Header: []Field{{"Authorization", "secret\r\nx: y"}}})
	if err == nil || !strings.Contains(err.Error(), "line break") || strings.Contains(err.Error(), "secret") {
		t.Errorf("a header with a line break: got %v", err)
	}
}

func TestRenderErrors(t *testing.T) {
	feeds := testFeeds(t)
	for template, want := range map[string]string{
		`{{randomString 600000}}{{randomString 600000}}`: "limit of 1 MiB",
		`{{range 99999}}{{randomString 999}}{{end}}`:     "limit of 1 MiB",
		`{{range 999999999999}}{{end}}`:                  "limit of 1000000 turns",
		`{{randomString .userlist.ok}}`:                  "N is not an integer",
		`{{randomInt .userlist.n 3}}`:                    "greater than MIN",
		`{{.j.at.town}}`:                                 `no entry for key "town"`,
		`{{.saved.id}}`:                                  `to save as "id"`,
	} {
		request := compile(t, NewSource(1, feeds), Spec{Path: template, Saved: []string{"id"}})
		r := request.NewRenderer()
		out, err := r.Append([]byte("kept"), request.Path, draw(t, r, nil), 0)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "path:") || string(out) != "kept" {
			t.Errorf("%s: got %.20q and %v, want %s", template, out, err, want)
		}
	}
}
