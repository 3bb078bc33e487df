package thrift

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/spec"
	"rpclab/internal/testserver"
	"rpclab/result"
)

// asKeys takes keys each followed by its value. The last of a name stands.
func asKeys(pairs []string) (lines []string) {
	dump, _ := filepath.Abs(shopDump)
	values := map[string]string{"thrift": dump}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		values[pairs[0]] = pairs[1]
	}
	for name, value := range values {
		lines = append(lines, fmt.Sprintf("%s: %q", name, value))
	}
	return lines
}

func try(t *testing.T, target string, flags ...string) error {
	_, err := protocoltest.Harness{T: t, Driver: Driver}.Try(target, asKeys(flags)...)
	return err
}

func run(t *testing.T, target string, flags ...string) result.Trial {
	t.Helper()
	return *protocoltest.Harness{T: t, Driver: Driver}.Run(nil, target, asKeys(flags)...)
}

func call(t *testing.T, target string, flags ...string) (string, error) {
	return protocoltest.Harness{T: t, Driver: Driver}.TryCall(target, asKeys(flags)...)
}

func item(name string) string {
	return `{"item": {"name": "` + name + `", "other": {"id": 9007199254740993}}}`
}

func wantStatuses(t *testing.T, trial result.Trial, ok int64, want map[string]int64) {
	t.Helper()
	if !maps.Equal(trial.Statuses, want) || trial.Requests.OK != ok {
		t.Errorf("got %v with %d successes and %v; want %v with %d", trial.Statuses, trial.Requests.OK, trial.Errors, want, ok)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %q", err, part)
	}
}

// eachTransport runs a test against a new server for each codec and way to carry it.
func eachTransport(t *testing.T, test func(t *testing.T, server *shop, service string, flags func(...string) []string)) {
	for codec := range factories {
		for _, way := range [][2]string{{"framing", "framed"}, {"framing", "buffered"}, {"http", "1.1"}, {"http", "2"}} {
			t.Run(codec+"/"+way[1], func(t *testing.T) {
				if codec != "binary" && way[1] != "buffered" {
					protocoltest.Slow(t, "each codec and each way once will do")
				}
				t.Parallel()
				server, service := new(shop), ""
				if way[0] == "http" {
					service = "thrift+http://" + serveHTTP(t, server, codec) + "/rpc/Shop"
				} else {
					service = "thrift://" + serve(t, server, codec, way[1], nil) + "/Shop"
				}
				test(t, server, service, func(flags ...string) []string { return append(flags, "codec", codec, way[0], way[1]) })
			})
		}
	}
}

func TestCountsEqualTheServers(t *testing.T) {
	eachTransport(t, func(t *testing.T, server *shop, service string, flags func(...string) []string) {
		closed := run(t, service+"/put", flags("data", item("a"), "requests", "300", "concurrency", "2")...)
		wantStatuses(t, closed, 300, map[string]int64{"OK": 300})
		open := run(t, service+"/ping", flags("requests", "20", "rate", "1000")...)
		wantStatuses(t, open, 20, map[string]int64{"OK": 20})
		if server.calls.Load() != 320 || closed.Connections.Opened != 2 {
			t.Errorf("the server had %d calls, and %d connections were opened", server.calls.Load(), closed.Connections.Opened)
		}
	})
}

func TestCallShowsTheResponse(t *testing.T) {
	eachTransport(t, func(t *testing.T, _ *shop, service string, flags func(...string) []string) {
		name := strings.Repeat("é", 300_000) // more than a connection buffers
		want := `{"name":"` + name + `","other":{"id":9007199254740993},"ratio":"-Inf","flag":true}`
		if got, err := call(t, service+"/put", flags("data", item(name))...); got != want || err != nil {
			t.Errorf("got %.200s, %v", strings.ReplaceAll(got, name, "NAME"), err)
		}
	})
}

func TestExceptionsAreFailures(t *testing.T) {
	eachTransport(t, func(t *testing.T, _ *shop, service string, flags func(...string) []string) {
		for name, want := range map[string][2]string{
			"missing": {"NotFound", `NotFound: {"why":"sold out"}`},
			"broken":  {"INTERNAL_ERROR", "INTERNAL_ERROR: disk full"},
		} {
			trial := run(t, service+"/put", flags("data", item(name), "requests", "3", "concurrency", "1")...)
			wantStatuses(t, trial, 0, map[string]int64{want[0]: 3})
			if trial.Errors[want[1]] != 3 || trial.Connections.Opened != 1 {
				t.Errorf("got %v on %d connections", trial.Errors, trial.Connections.Opened)
			}
		}
		err := try(t, service+"/preset", flags("concurrency", "1")...)
		wantError(t, err, "this call: UNKNOWN_METHOD: Unknown function preset")
	})
}

func TestChecks(t *testing.T) {
	put := "thrift://" + serve(t, new(shop), "binary", "framed", nil) + "/Shop/put"
	for _, c := range []struct {
		name, status string
		ok           int64
		flags        []string
	}{
		{"a", "OK", 1, []string{"expect-field", "other.id=9007199254740993"}},
		{"a", "check-failed", 0, []string{"expect-field", "other.id=9007199254740992"}},
		{"a", "OK", 0, []string{"expect-status", "NotFound"}},
		{"missing", "NotFound", 1, []string{"expect-status", "NotFound", "expect-field", "why=sold out"}},
		{"broken", "INTERNAL_ERROR", 1, []string{"expect-status", "INTERNAL_ERROR", "expect-text", "disk"}},
	} {
		wantStatuses(t, run(t, put, append(c.flags, "data", item(c.name), "requests", "1")...), c.ok, map[string]int64{c.status: 1})
	}
}

func TestTemplatesAndChains(t *testing.T) {
	eachTransport(t, func(t *testing.T, server *shop, service string, flags func(...string) []string) {
		keys := append(asKeys(flags("requests", "5", "concurrency", "2")), "calls:",
			`  first: {weight: 1, path: put, data: {item: {name: "n{{counter}}"}}, save: {name: name}, then: second}`,
			`  second: {path: put, data: {item: {name: "after {{.saved.name}}"}}}`)
		wantStatuses(t, *protocoltest.Harness{T: t, Driver: Driver}.Run(nil, service, keys...), 10, map[string]int64{"OK": 10})
		if _, ok := server.names.Load("after n3"); !ok {
			t.Error("the saved name did not arrive")
		}
	})
}

func TestTLS(t *testing.T) {
	certificates := testserver.NewCertificates(t)
	address := serve(t, new(shop), "binary", "framed", certificates.Server)
	if _, err := call(t, "thrifts://"+address+"/Shop/ping", "cacert", certificates.CACert); err != nil {
		t.Error(err)
	}
	_, err := call(t, "thrift://"+address+"/Shop/ping")
	wantError(t, err, "use thrifts://")
}

func TestMultiplexed(t *testing.T) {
	services := thrift.NewTMultiplexedProcessor()
	services.RegisterProcessor("Shop", new(shop))
	ping := "thrift://" + serve(t, services, "binary", "framed", nil) + "/Shop/ping"
	if got, err := call(t, ping, "multiplexed", "true"); got != "null" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	_, err := call(t, ping)
	wantError(t, err, "--multiplexed")
	_, err = call(t, "thrift://"+serve(t, new(shop), "binary", "framed", nil)+"/Shop/ping", "multiplexed", "true")
	wantError(t, err, "leave out --multiplexed")
}

func TestMismatchSuggestsTheOther(t *testing.T) {
	for _, c := range []struct{ codec, framing, flag, value, want string }{
		{"binary", "buffered", "framing", "framed", "--framing buffered"},
		{"binary", "framed", "framing", "buffered", "--framing framed"},
		{"compact", "framed", "codec", "binary", "--codec compact"},
		{"binary", "framed", "codec", "json", "--codec binary"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			_, err := call(t, "thrift://"+serve(t, new(shop), c.codec, c.framing, nil)+"/Shop/ping", c.flag, c.value, "timeout", "300ms")
			wantError(t, err, c.want)
		})
	}
	_, err := call(t, "thrift://"+serveBytes(t, "", true)+"/Shop/ping", "timeout", "300ms")
	wantError(t, err, "timeout of 300ms; no call has been answered, so the server may want --framing buffered")
	_, err = call(t, "thrift://"+serveBytes(t, "HTTP/1.1 400 Bad Request\r\n\r\n", false)+"/Shop/ping")
	wantError(t, err, "use thrift+http://")
}

func TestWrongResponsesOverHTTP(t *testing.T) {
	good := message("binary", "put", thrift.REPLY, 1, goodResult)
	for _, c := range []struct {
		code       int
		body, want string
	}{
		{200, "", "may want --codec compact or json"},
		{200, good[:2], "middle of its message"},
		{200, good[:len(good)-1], "middle of its message"},
		{200, good + "x", "more bytes"},
		{200, "<html></html>", "not Thrift"},
		{200, message("json", "put", thrift.REPLY, 1, goodResult), "--codec json"},
		{503, "busy", "503 Service Unavailable: busy"},
		{404, "", "this call: 404"},
	} {
		address := serveBytes(t, fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s", c.code, len(c.body), c.body), true)
		_, err := call(t, "thrift+http://"+address+"/Shop/put")
		wantError(t, err, c.want)
	}
}

func TestLateResponseIsNoOtherCalls(t *testing.T) {
	protocoltest.Slow(t, "it waits in real time")
	t.Parallel()
	put := "thrift://" + serve(t, new(shop), "binary", "framed", nil) + "/Shop/put"
	trial := run(t, put, "data", item("slow"), "requests", "3", "concurrency", "1", "timeout", "1s")
	wantStatuses(t, trial, 2, map[string]int64{"timeout": 1, "OK": 2})
}

func TestDescribe(t *testing.T) {
	for url, want := range map[string]string{
		"thrift://127.0.0.1:1":               "thrift://127.0.0.1:1/Shop/put\n  returns Item, throws NotFound\n  {\"item\": {\"name\": \"text\", ",
		"thrift://127.0.0.1:1/Base/":         "thrift://127.0.0.1:1/Base/ping\n  returns void\n  {}\n",
		"thrift+http://127.0.0.1:1/rpc":      "thrift+http://127.0.0.1:1/rpc/Shop/put\n",
		"thrift+http://127.0.0.1:1/a/b/Shop": "thrift+http://127.0.0.1:1/a/b/Shop/put\n",
	} {
		if got, err := call(t, url); !strings.HasPrefix(got, want) || err != nil {
			t.Errorf("%s: got %s, %v", url, got, err)
		}
	}
}

func TestFaultsThatNeedNoServer(t *testing.T) {
	const tcp, overHTTP = "thrift://127.0.0.1:1", "thrift+http://127.0.0.1:1"
	for want, given := range map[string][]string{
		"must end in /Service/method": {tcp + "/Shop"},
		`the nearest is "Shop"`:       {tcp + "/Shpo/put"},
		`the nearest is "put"`:        {tcp + "/Shop/putt"},
		"use thrift+http://":          {tcp + "/rpc/Shop/put"},
		"fire is oneway":              {tcp + "/Shop/fire"},
		"data: item.name: it is req":  {tcp + "/Shop/put", "data", `{"item": {"brief": {{counter}}}}`},
		`the nearest is "item"`:       {overHTTP + "/Shop/put", "data", `{"iten": {}}`},
		`the nearest is "NotFound"`:   {tcp + "/Shop/put", "expect-status", "notfound"},
		`not "msgpack"`:               {tcp + "/Shop/put", "codec", "msgpack"},
		"header":                      {tcp + "/Shop/put", "header", "a: b"},
		"gzip":                        {tcp + "/Shop/put", "gzip", "true"},
		"does not apply":              {tcp + "/Shop/put", "messages", "2"},
		"framing":                     {overHTTP + "/Shop/put", "framing", "framed"},
	} {
		err := try(t, given[0], given[1:]...)
		wantError(t, err, want)
		if !errors.As(err, new(*spec.Error)) {
			t.Errorf("%v is not blamed on the input", err)
		}
	}
}
