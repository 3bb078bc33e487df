package netrpc

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/rpc"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
)

type statuses = protocoltest.Statuses

type Order struct {
	ID    int64
	At    time.Time
	Tags  map[string]string
	Lines []*Line
	Raw   []byte
}

type Line struct {
	Price float64
	Pair  [2]uint8
}

const orderType = `"struct{ID int64; At time.Time; Tags map[string]string; Lines []*struct{Price float64; Pair [2]uint8}; Raw []byte}"`

type Shop struct{ calls, sum atomic.Int64 }

func (s *Shop) Echo(in *Order, out *Order) error {
	s.calls.Add(1)
	s.sum.Add(in.ID)
	*out = *in
	return nil
}

func (*Shop) Fail(text string, _ *int) error { return errors.New(text) }

func (*Shop) Sleep(ms int, out *int) error {
	time.Sleep(time.Duration(ms) * time.Millisecond)
	*out = ms
	return nil
}

func (*Shop) Loose(_ struct{}, out *[]any) error {
	*out = []any{Line{Price: 1}, Order{ID: 2}}
	return nil
}

func start(t *testing.T) (b protocoltest.Harness, shop *Shop, server *rpc.Server, url string) {
	gob.Register(Line{})
	gob.Register(Order{})
	shop, server = &Shop{}, rpc.NewServer()
	if err := server.Register(shop); err != nil {
		t.Fatal(err)
	}
	listener := protocoltest.Listen(t)
	go server.Accept(listener)
	return protocoltest.Harness{T: t, Driver: Driver}, shop, server, "netrpc://" + listener.Addr().String()
}

func TestCountsEqualTheServers(t *testing.T) {
	b, shop, server, url := start(t)
	b.Run(statuses{"OK": 600}, url, "requests: 600", "connections: 1", "calls:",
		"  constant: {path: Shop.Echo, data: {ID: 1, Lines: [{Price: 1.5}]}}",
		"  templated: {path: Shop.Echo, data: {id: '{{randomInt 2 3}}'}, arg-type: "+orderType+"}",
		"  loose: {path: Shop.Loose}")
	if calls, sum := shop.calls.Swap(0), shop.sum.Load(); calls != 400 || sum != 600 {
		t.Errorf("the server counted %d calls, with a sum of %d", calls, sum)
	}

	certificates := testserver.NewCertificates(t)
	secure := tls.NewListener(protocoltest.Listen(t), certificates.Server)
	go server.Accept(secure)
	b.Run(statuses{"OK": 50}, "netrpcs://"+secure.Addr().String()+"/Shop.Echo", "cacert: "+certificates.CACert, "rate: 500", "duration: 100ms")
	b.Refused("speaks TLS", "netrpc://"+secure.Addr().String()+"/Shop.Echo")

	mux := http.NewServeMux()
	mux.Handle(rpc.DefaultRPCPath, server)
	mux.HandleFunc("/own/path", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Team") == "blue" {
			server.ServeHTTP(w, r)
		}
	})
	web := httptest.NewServer(mux)
	defer web.Close()
	b.Run(statuses{"OK": 20}, "netrpc+"+web.URL+"/Shop.Echo", "requests: 20")
	b.Run(statuses{"OK": 20}, "netrpc+"+web.URL+"/own/path/Shop.Echo", "requests: 20", "header: ['x-team: blue']")
	b.Refused("not as net/rpc does", "netrpc+"+web.URL+"/own/path/Shop.Echo")
	b.Refused("404 Not Found", "netrpc+"+web.URL+"/other/Shop.Echo")
	b.Refused("needs netrpc+http://", "netrpc://"+web.Listener.Addr().String()+"/Shop.Fail", `data: '"a\nb"'`)
	secureWeb := httptest.NewUnstartedServer(mux)
	secureWeb.TLS = certificates.Server.Clone()
	secureWeb.EnableHTTP2 = true
	secureWeb.TLS.NextProtos = []string{"h2", "http/1.1"}
	secureWeb.StartTLS()
	defer secureWeb.Close()
	b.Run(statuses{"OK": 20}, "netrpc+"+secureWeb.URL+"/Shop.Echo", "cacert: "+certificates.CACert, "requests: 20")
	if calls := shop.calls.Load(); calls != 110 {
		t.Errorf("the server counted %d calls", calls)
	}
}

func TestResponsesAreJudged(t *testing.T) {
	b, _, _, url := start(t)
	const order = `{"ID":9007199254740993,"At":"2030-01-02T03:04:05Z","Tags":{"a":"<b>"},"Lines":[{"Price":0.5,"Pair":[1,2]}],"Raw":"AP8="}`
	b.Call(order, url+"/Shop.Echo", "data: '"+strings.Replace(order, "ID", "id", 1)+"'", "arg-type: "+orderType, "reply-type: "+orderType)
	b.Call("3\n{\"ID\":3}", url, "calls:", "  first: {path: Shop.Sleep, data: 3, reply-type: int, save: {n: $}, then: [next]}",
		"  next: {path: Shop.Echo, data: {id: '{{.saved.n}}'}, arg-type: '*struct{ID int}', reply-type: 'struct{ID int}'}")
	b.Run(statuses{"check-failed": 5}, url+"/Shop.Sleep", "data: 1", "reply-type: int", "expect-field: [$=2]", "requests: 5")
	b.Run(statuses{"check-failed": 5}, url+"/Shop.Sleep", "data: 1", "reply-type: string", "expect-field: [$]", "requests: 5")
	if trial := b.Run(statuses{"ERROR": 5}, url+"/Shop.Fail", `data: '"sold out"'`, "requests: 5"); trial.Errors["ERROR: sold out"] != 5 {
		t.Errorf("errors %v", trial.Errors)
	}
	b.Refused("can't find method Shop.Ecko", url+"/Shop.Ecko")
	b.Refused("check arg-type", url+"/Shop.Echo", "data: {ID: seven}")
	large := protocoltest.File(t, "large.json", `{"Tags": {"a": "`+strings.Repeat("x", 3<<20)+`"}}`)
	b.Run(statuses{"OK": 30}, url+"/Shop.Echo", "data-file: "+large, "arg-type: "+orderType, "requests: 30", "connections: 1", "timeout: 1m")
}

func response(t testing.TB, encoder *gob.Encoder, out *bytes.Buffer, seq uint64, value any) string {
	out.Reset()
	if err := errors.Join(encoder.Encode(rpc.Response{Seq: seq}), encoder.Encode(value)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLateResponseIsNotAnotherCalls(t *testing.T) {
	conn := protocoltest.Harness{T: t, Driver: Driver}.Open("netrpc://127.0.0.1:1/A.B", "reply-type: int", "expect-field: [$=2]")
	conn.Session.Cancel(conn.Start())
	conn.Start()
	var out bytes.Buffer
	encoder := gob.NewEncoder(&out)
	conn.Feed(response(t, encoder, &out, 1, 1), response(t, encoder, &out, 2, 2))
	if conn.Close() != "OK" {
		t.Errorf("%+v", conn.Outcomes)
	}
}

func TestBadResponses(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	var out bytes.Buffer
	encoder := gob.NewEncoder(&out)
	good := response(t, encoder, &out, 1, map[string]int{"key": 1})
	// The map's message ends with its count and its one entry, which here becomes a count of 2^31.
	inflated := strings.Replace(good, "\x01\x03key\x02", "\xfc\x80\x00\x00\x00\x00", 1)
	for _, check := range []string{"", "reply-type: map[string]int\nexpect-field: [key=1]"} {
		begin := func() *protocoltest.Conn {
			conn := b.Open("netrpc://127.0.0.1:1/A.B", check)
			conn.Start()
			return conn
		}
		b.Cuts(good, begin)
		bad := map[string]string{
			"HTTP/1.1 400 Bad Request\r\n": "malformed", "-ERR unknown\r\n": "malformed", "\xfb\x01\x00\x00\x00\x00\x7f": "too-large",
			response(t, gob.NewEncoder(&out), &out, 7, 1): "malformed",
			strings.TrimSuffix(response(t, gob.NewEncoder(&out), &out, 1, 1), "\x03\x04\x00\x02") + "\xfb\x01\x00\x00\x00\x00\x04": "too-large",
		}
		if check != "" {
			bad[inflated] = "malformed"
		}
		for response, want := range bad {
			conn := begin()
			conn.Feed(response)
			if conn.Close() != want {
				t.Errorf("%q: got %+v, want %s", response, conn.Outcomes, want)
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	typed := "\narg-type: " + orderType
	for keys, want := range map[string]string{
		"data: {lines: [{prize: 1}]}" + typed:              `data.Lines[0] has the key "prize", which is no field of its type; the nearest is "Price"`,
		"data: {id: 1.5}" + typed:                          "data.ID must be a number that fits int64",
		"data: {lines: [{pair: [1, 256]}]}" + typed:        "data.Lines[0].Pair[1] must be a number that fits uint8",
		"data: {lines: [null]}" + typed:                    "data.Lines[0] is null",
		"data: {at: 5}" + typed:                            "data.At must be a time such as",
		"data: {raw: 'no!'}" + typed:                       "data.Raw must be bytes in base64",
		"data: {tags: {a: 1}}" + typed:                     `data.Tags["a"] must be a string`,
		"data: '{'":                                        "not JSON",
		"data: {id: 1}":                                    "exact spelling: declare arg-type",
		"data: {Tags: []}":                                 `"Tags" is null or empty`,
		"data: [1, a]":                                     "differ in type",
		"arg-type: strng":                                  `the nearest is "string"`,
		"arg-type: 'struct{A, A int}'":                     "two fields",
		"arg-type: 'struct{int}'":                          "needs both a name and a type",
		"arg-type: 'map[[]int]int'":                        "keys must be",
		"arg-type: '[99999][99999]int'":                    "within 64 MiB",
		"arg-type: '" + strings.Repeat("[]", 200) + "int'": "100 levels",
		"expect-text: [a]":                                 "declare reply-type",
		"header: ['a: b']":                                 "header does not apply",
	} {
		b.Refused(want, "netrpc://127.0.0.1:1/A.B", keys)
	}
	b.Refused("must end with a method", "netrpc://127.0.0.1:1/Shop")
}

type chain struct{ Next *chain }

func TestEndlessNestingIsNotDecoded(t *testing.T) {
	b := protocoltest.Harness{T: t, Driver: Driver}
	var out bytes.Buffer
	encoder := gob.NewEncoder(&out)
	first := response(t, encoder, &out, 1, chain{})
	out.Reset()
	if err := encoder.Encode(chain{}); err != nil {
		t.Fatal(err)
	}
	// Each 1 opens a level, and each 0 closes one.
	const levels = 4 << 20
	value := out.String()[1:out.Len()-1] + strings.Repeat("\x01", levels) + strings.Repeat("\x00", levels+1)
	deep := strings.TrimSuffix(first, out.String()) + string(binary.BigEndian.AppendUint32([]byte{0xfc}, uint32(len(value)))) + value
	for check, want := range map[string]string{"": "OK", "reply-type: int\nexpect-field: [$]": "too-large"} {
		conn := b.Open("netrpc://127.0.0.1:1/A.B", check)
		conn.Start()
		conn.Feed(deep)
		if conn.Close() != want {
			t.Errorf("%q: got %+v, want %s", check, conn.Outcomes, want)
		}
	}
}

func FuzzResponse(f *testing.F) {
	var out bytes.Buffer
	protocoltest.Fuzz(f, Driver, func(b protocoltest.Harness, variant uint8) *protocoltest.Conn {
		conn := b.Open("netrpc://127.0.0.1:1/A.B", []string{"", "reply-type: map[string]int\nexpect-field: [key=1]"}[variant%2])
		conn.Start()
		return conn
	}, response(f, gob.NewEncoder(&out), &out, 1, map[string]int{"key": 1}), response(f, gob.NewEncoder(&out), &out, 1, Order{ID: 1, Lines: []*Line{{}}}))
}
