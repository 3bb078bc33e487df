package redis

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"pgregory.net/rapid"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver/seeded"
)

type statuses = protocoltest.Statuses

func start(t *testing.T, more ...string) (protocoltest.Harness, string) {
	return protocoltest.Harness{T: t, Driver: Driver}, protocoltest.Program(t, "redis-server", func(port string) []string {
		return append([]string{"--bind", "127.0.0.1", "--port", port, "--save", ""}, more...)
	})
}

func TestCountsEqualTheServers(t *testing.T) {
	b, address := start(t, "--requirepass", "open sesame")
	url := "redis://:open%20sesame@" + address + "/3"
	b.Run(statuses{"OK": 500}, url, "data: INCR hits", "requests: 500", "concurrency: 8", "max-connection-calls: 20")
	b.Run(statuses{"OK": 100}, url, "data: [INCRBY, hits, 2]", "rate: 1000", "duration: 100ms")
	stock, err := redis.Dial("tcp", address, redis.DialPassword("open sesame"), redis.DialDatabase(3))
	if err != nil {
		t.Fatal(err)
	}
	defer stock.Close()
	if hits, _ := redis.String(stock.Do("GET", "hits")); hits != "700" {
		t.Errorf("the server counted %q", hits)
	}

	feed := protocoltest.File(t, "users.csv", "name\n\"a b\"\"c&d%\r\nFLUSHALL\"\n")
	b.Run(statuses{"OK": 1}, url, "feeds: {users: "+feed+"}", `data: 'RPUSH "l:{{{ counter }}}" {{ .users.name }} "\x00\xff"'`, "requests: 1")
	if got, _ := redis.Strings(stock.Do("LRANGE", "l:{0}", 0, -1)); !slices.Equal(got, []string{"a b\"c&d%\nFLUSHALL", "\x00\xff"}) {
		t.Errorf("the server has %q", got)
	}

	b.Run(statuses{"NOAUTH": 2}, "redis://"+address, "data: GET hits", "requests: 2")
	if text := b.Refused("refused AUTH: WRONGPASS", "redis://default:guessed@"+address, "data: PING"); strings.Contains(text, "guessed") {
		t.Error(text)
	}
	b.Refused("refused SELECT: ERR DB index", strings.Replace(url, "/3", "/99", 1), "data: PING")
}

func TestResponsesAreJudged(t *testing.T) {
	b, address := start(t)
	url := "redis://" + address
	b.Call(`null`, url, "data: GET absent")
	b.Call(`9007199254740993`, url, "data: [INCRBY, n, 9007199254740993]", "expect-field: [$=9007199254740993]")
	b.Call(`["",[1,null,[]],{"error":"X y"}]`, url, `data: [EVAL, "return {'', {1, false, {}}, {err='X y'}}", 0]`)
	b.Call("\"OK\"\n{\"id\": 7}\n\"7\"", url, "calls:",
		`  put: {data: "SET doc '{\"id\": 7}'", then: [get]}`, `  get: {data: GET doc, save: {id: id}, then: [use]}`, `  use: {data: "ECHO {{.saved.id}}"}`)
	b.Run(statuses{"check-failed": 2}, url, "data: GET n", "expect-text: [nothing]", "requests: 2")
	if trial := b.Run(statuses{"WRONGTYPE": 3}, url, "data: LPOP n", "requests: 3"); trial.Requests.Failed != 3 {
		t.Errorf("%+v", trial.Requests)
	}
	if trial := b.Run(statuses{"WRONGTYPE": 3}, url, "data: LPOP n", "expect-status: wrongtype", "requests: 3"); trial.Requests.OK != 3 {
		t.Errorf("%+v", trial.Requests)
	}
	trial := b.Run(nil, url, `data: [EVAL, "return {err='E' .. ARGV[1] .. ' x'}", 0, "{{counter}}"]`, "requests: 200", "concurrency: 1")
	if len(trial.Statuses) > maxPrefixes+1 || trial.Requests.Failed != 200 {
		t.Errorf("statuses %v", trial.Statuses)
	}
	b.Refused("this call: ERR: unknown command", url, "data: GETT n")
	b.Run(statuses{"OK": 4}, url, `data: SET big {{randomString 3000000}}`, "requests: 4", "concurrency: 2")
	b.Run(statuses{"OK": 4}, url, `data: GET big`, "requests: 4", "concurrency: 2")
}

func TestLateResponseIsNotTheNextCalls(t *testing.T) {
	b, address := start(t)
	b.Run(statuses{"timeout": 2}, "redis://"+address, "data: BLPOP absent 0.8", "timeout: 500ms", "requests: 2", "concurrency: 1")
}

// Its first call draws nothing, and the second has no then of its own. Other chains take the slot during each pause.
func TestChainKeepsItsValuesAcrossPauses(t *testing.T) {
	b, address := start(t)
	b.Run(statuses{"OK": 300}, "redis://"+address, "think: 1ms..5ms", "concurrency: 20", "requests: 100", "calls:",
		`  ping: {data: PING, then: [put, drop]}`, `  put: {data: "SET k{{counter}} 1"}`,
		`  drop: {data: "DEL k{{counter}}", expect-field: [$=1]}`)
}

func TestPipelineMatchesResponsesToCalls(t *testing.T) {
	b, address := start(t)
	url := "redis://" + address
	// Each second call fails unless it gets what its own first call stored.
	b.Run(statuses{"OK": 1000}, url, "pipeline: 16", "concurrency: 32", "connections: 2", "requests: 500", "max-connection-calls: 300",
		"calls:", `  draw: {data: "INCR n", save: {n: $}, then: [claim]}`, `  claim: {data: "SADD drawn {{.saved.n}}", expect-field: [$=1]}`)
	trial := b.Run(nil, url, "pipeline: 8", "concurrency: 20", "requests: 600", "calls:",
		`  a: {data: ECHO a, expect-field: [$=a]}`, `  b: {data: ECHO b, expect-field: [$=b]}`, `  c: {data: LPOP n, expect-status: WRONGTYPE}`)
	if trial.Requests.OK != 600 || trial.Connections.Opened != 3 {
		t.Errorf("%+v on %d connections, with errors %v", trial.Requests, trial.Connections.Opened, trial.Errors)
	}
	if trial = b.Run(statuses{"OK": 50}, url, "pipeline: 8", "data: PING", "rate: 1000", "requests: 50"); trial.Connections.Opened != 4 {
		t.Errorf("a rate opened %d connections", trial.Connections.Opened)
	}
	users := []string{"pipeline: 8", "requests: 20", "flow: [a]", "calls: {a: {data: PING}}"}
	b.Refused("each virtual user has its own connection", url, users...)
	b.Run(statuses{"OK": 20}, url, append(users, "connections: 1")...)
}

func TestPipelineKeepsItsOrderPastCallsThatEndEarly(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	conn := b.Open("redis://127.0.0.1:1", "pipeline: 6", "data: '{{if eq counter 2}}BLPOP{{else}}GET{{end}} k'")
	late := conn.Start()
	for range 5 {
		conn.Start()
	}
	conn.Feed("*2\r\n-LATE\r")
	conn.Session.Cancel(late)
	conn.Feed("\n:1\r\n-SECOND\r\n+OK\r\n-FIF", "TH\r\n")
	if got, want := conn.Close(), "bad-data SECOND OK FIFTH closed"; got != want || conn.Allowed != 6 || !conn.Retired {
		t.Errorf("got %s, want %s; allowed %d, retired %v", got, want, conn.Allowed, conn.Retired)
	}
}

func TestPipelineRefusesWhatWouldHoldUpOtherCalls(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for _, command := range []string{"blpop k 1", "XREAD COUNT 1 block 0 STREAMS k $", "XREADGROUP GROUP streams c BLOCK 0 STREAMS k >", "ASKING"} {
		b.Refused("cannot be in a pipeline", "redis://127.0.0.1:1", "pipeline: 2", "data: "+command)
	}
	for _, command := range []string{"XREAD STREAMS block 0", "XREADGROUP GROUP g block STREAMS k >", "GET blpop"} {
		b.Client("redis://127.0.0.1:1", "pipeline: 2", "data: "+command)
	}
}

func TestBadInput(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for keys, want := range map[string]string{
		"":                             "there is no command",
		"data: subscribe news":         "SUBSCRIBE cannot be a call",
		"data: client reply off":       "CLIENT REPLY cannot be a call",
		`data: '{{"MONITOR"}}'`:        "MONITOR cannot be a call",
		`data: 'SET k "v'`:             "argument 3 of the command has no closing quote",
		`data: 'SET k {"a":1}'`:        "single quotes",
		`data: "GET a\nGET b"`:         "several lines",
		"data: [SET, k, {a: 1}]":       "item 3",
		"data: PING\ncodec: json":      "codec does not apply to Redis",
		"data: PING\nheader: ['a: b']": "header does not apply",
	} {
		b.Refused(want, "redis://127.0.0.1:1", keys)
	}
	b.Refused("number of a database", "redis://127.0.0.1:1/GET", "data: PING")
}

func TestAnyArgumentsSurviveQuoting(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		arguments := append([][]byte{[]byte("ECHO")}, rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "arguments")...)
		line := "\ufeff"
		for _, argument := range arguments {
			line += ` "`
			for _, c := range argument {
				line += fmt.Sprintf(`\x%02x`, c)
			}
			line += `"`
		}
		split, err := splitCommand([]byte(line+"\r\n"), false)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := new(encoder).append(nil, joinArguments(split, false)); err != nil || !slices.Equal(got, appendCommand(nil, arguments)) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestBadResponses(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	for _, check := range []string{"", "expect-text: [ab]"} {
		begin := func() *protocoltest.Conn {
			conn := b.Open("redis://127.0.0.1:1", "data: GET k", check)
			conn.Start()
			return conn
		}
		b.Cuts("*4\r\n$4\r\nab\r\n\r\n:-12\r\n*-1\r\n*1\r\n+OK\r\n", begin)
		for response, want := range map[string]string{
			"$9000000000\r\n": "too-large", "*9000000000\r\n": "too-large", strings.Repeat("*1\r\n", 100): "too-large",
			"+" + strings.Repeat("x", 1<<17): "too-large",
			"$2\r\nabc\r\n":                  "malformed", ":\r\n": "malformed", "$-2\r\n": "malformed", "+OK\n": "malformed", "-OK\r\n": "ERR",
		} {
			conn := begin()
			conn.Feed(response)
			if conn.Close() != want || conn.Outcomes[0].Error == "" {
				t.Errorf("%.20q: got %+v, want %s", response, conn.Outcomes, want)
			}
		}
	}
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	b.Refused("not in Redis's protocol", "redis://"+web.Listener.Addr().String(), "data: PING")
	b.Run(statuses{"truncated": 2}, "redis://"+protocoltest.Serve(t, func(conn net.Conn) {
		_, _ = io.ReadFull(conn, make([]byte, len("*1\r\n$4\r\nPING\r\n")))
		fmt.Fprint(conn, "$1000000000\r\nab")
	}), "data: PING", "requests: 2")
}

func TestTLS(t *testing.T) {
	b, address := start(t)
	secure, trusted := protocoltest.BehindTLS(t, address)
	b.Run(statuses{"OK": 200}, "rediss://"+secure, trusted, "data: PING", "requests: 200", "concurrency: 4")
	b.Refused("--cacert", "rediss://"+secure, "data: PING")
}

func FuzzResponse(f *testing.F) {
	protocoltest.Fuzz(f, Driver, func(b protocoltest.Harness, variant uint8) *protocoltest.Conn {
		conn := b.Open("redis://127.0.0.1:1", "data: GET k", []string{"", "expect-field: [1=-12]"}[variant%2])
		conn.Start()
		return conn
	}, "*4\r\n$4\r\nab\r\n\r\n:-12\r\n*-1\r\n*1\r\n+OK\r\n", "-ERR no\r\n", "$-1\r\n")
}
