package scenario

import (
	"encoding/json"
	"strings"
	"testing"

	"rpclab/internal/keys"
)

func storedText(t *testing.T, s *Scenario) string {
	t.Helper()
	text, err := json.Marshal(s.Stored())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestStoredHoldsNoCredential(t *testing.T) {
	t.Setenv("PLAIN", "zq")
	// Each credential has "zq". Some are too short, or too plainly named, to be searched for.
	s := fromYAML(t, `
url: http://ann:zq@@h/?api_key=zq
header: {x-shop: zq, x-other: "${env.PLAIN}"}
env: {DB: zq, DSN: "ann:zq@tcp(db)/shop"}
build: make LOGIN=zq
start: [serve, -p, zq]
ready: http://zq@h/up?token=zq
before-trial: [sh, -c, "curl -u ann:zq h"]
events: [{at: 1s, run: redis-cli -a zq ping}]
services:
  log: {start: [db, zq], Env: [A=zq], ready: [ping, zq]}
  b: {start: b, ready: {command: ping zq}}
  c: {start: c, ready: {log: zq}}
  d: {start: d, ready: {url: "https://:zq%2F@h/"}}
targets:
  "http://ann:zq@h":
    calls:
      a: {path: "/a?password=zq", data: {pin: zq}, expect-text: zq, expect-field: [pin=zq, {other: zq}]}
  b: {url: "grpc://h/a.B/C", reflect-header: "x: zq"}
  c: {url: "graphql+http://h", query: '{a(pin: "zq")}'}
`, "http://ann:zq@h", "--header=authorization: zq")
	if text := storedText(t, s); strings.Contains(text, "zq") {
		t.Error(text)
	}
}

func TestStoredSaysWhatWasMeasured(t *testing.T) {
	s := fromYAML(t, "url: http://h:${port}/@me\nstart: serve ${port}\nconcurrency: 5\nheader: {Accept: text/plain}\ncalls: {a: {weight: 2}}",
		"--rate=7", "--seed=18446744073709551615", "--header=x: y")
	equal(t, "one file", storedText(t, s), `{"calls":{"a":{"weight":2}},"header":["Accept: text/plain","x: [redacted]"],"rate":7,"rounds":1,`+
		`"seed":18446744073709551615,"start":["serve","[redacted]"],"targets":{"s":{}},"url":"http://h:${port}/@me"}`)

	inFolder(t, "a.yaml", "url: http://a\nrate: 1", "b.yaml", "url: http://b")
	equal(t, "two files", storedText(t, mustRead(t, "a.yaml", "b.yaml", "--seed=1")),
		`{"rounds":1,"seed":1,"targets":{"a":{"rate":1,"url":"http://a"},"b":{"url":"http://b"}}}`)
}

func TestSecretsAreKnownWhereverTheyWereGiven(t *testing.T) {
	t.Setenv("API_TOKEN", "zq-1")
	inFolder(t, "d.json", `{"password": "zq-2"}`, "s.yaml", `
url: http://ann:zq%2D3@h/?token=zq-4
header: ["authorization: Bearer zq-5"]
start: serve --secret zq-6 --db=postgres://ann:zq-7@db ${env.API_TOKEN} --name visible
env: {DB_PASSWORD: zq-8, CACHE: "redis://:zq-9@cache"}
ready: http://h/up?key=zq-a
calls: {a: {data-file: d.json}, b: {data: {session: zq-b}}}
`)
	got := mustRead(t, "s.yaml").Secrets().Scrub("zq-1 zq-2 zq-3 zq-4 zq-5 zq-6 zq-7 zq-8 zq-9 zq-a zq-b visible")
	equal(t, "a log", got, strings.Repeat("[redacted] ", 11)+"visible")
}

func TestTheCommandLineHoldsNoCredential(t *testing.T) {
	s, err := New(Input{Protocols: Protocols, Mode: Compare, Targets: []string{"http://me:hunter2@127.0.0.1:1/a?token=hunter3", "http-json"}, Flags: []keys.Entry{
		keys.Flag("header", "X-Key: hunter4", "Accept: text/plain"), keys.Flag("data", `{"note": "hunter5"}`), keys.Flag("rate", "10"), keys.Flag("seed", "7"), keys.Flag("output", "r.json"),
		keys.Flag("pprof", "http://me:hunter6@127.0.0.1:2"),
	}})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Join(s.CommandLine(), " ")
	if strings.Contains(got, "hunter") || !strings.HasPrefix(got, "rpclab compare http://127.0.0.1:1/a") || !strings.Contains(got, "--rate=10") || !strings.HasSuffix(got, "--seed=7") {
		t.Errorf("got %s", got)
	}
}
