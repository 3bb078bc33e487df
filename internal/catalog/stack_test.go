package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"rpclab/internal/deploy/process"
	"rpclab/internal/servers/handler"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func need(t *testing.T, s Stack) {
	err := s.Available()
	if err == nil && s.OtherRuntime() { // which needs a registry
		_, err = s.Build(t.Context(), nil)
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// pairs reads settings that are written KEY=VALUE.
func pairs(settings ...string) map[string]string {
	all := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		all[name] = value
	}
	return all
}

func start(t *testing.T, name string) (s Stack, address string) {
	s, ok := Find(name)
	if !ok {
		t.Fatalf("there is no stack %s", name)
	}
	return s, startStack(t, s)
}

// startStack serves a stack until the test ends, and checks that it then stops cleanly.
func startStack(t *testing.T, s Stack, settings ...string) (address string) {
	need(t, s)
	ctx, stop := context.WithCancel(context.Background())
	done, ready := make(chan error), make(chan string)
	go func() {
		done <- s.Serve(ctx, "127.0.0.1:0", pairs(settings...), 1, func(address string) { ready <- address })
	}()
	t.Cleanup(stop)
	select {
	case address = <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return address
}

// awkward has the values that a codec is most likely to get wrong.
func awkward() *handler.Record {
	return &handler.Record{
		ID:    1<<53 + 1,
		Time:  time.Date(1969, time.July, 20, 20, 17, 40, 123456789, time.UTC),
		Buyer: handler.Buyer{Name: `Zoë "<&>" 李`, Account: math.MinInt64},
		Tags:  map[string]string{"": "no key", "no value": ""},
		Items: []handler.Item{{}, {SKU: "\\", Count: math.MinInt32, Title: "{{", Cents: math.MaxInt64}},
		Note:  "two\nlines",
	}
}

// expect checks the response to a record. A broker has no handler, and so no checksum.
func expect(t *testing.T, s Stack, heard answered, record *handler.Record) {
	t.Helper()
	want := answered{Record: record, Checksum: handler.Read(record)}
	if s.bare {
		want.Checksum = 0
	}
	if !reflect.DeepEqual(heard, want) {
		t.Errorf("got  %.400s\nwant %.400s", jsonText(heard), jsonText(want))
	}
}

func TestStacksAgree(t *testing.T) {
	for _, s := range All() {
		t.Run(s.Name, func(t *testing.T) {
			_, address := start(t, s.Name)
			if heard := send(t, must(s.Request(address, "echo", 0, 0))); heard != (answered{Message: "hello"}) {
				t.Errorf("the echo is %+v", heard)
			}
			if s.LeavesOut(callRecord) {
				return
			}
			sizes := []int{handler.MinSize, 1000, 100_000}
			if s.OtherRuntime() { // past the limit that most libraries have by default
				sizes = append(sizes, 6<<20)
			}
			for _, size := range sizes {
				expect(t, s, send(t, must(s.Request(address, "record", size, 7))), must(handler.Generate(size, 7)))
			}
			expect(t, s, send(t, s.requestFor(address, "record", awkward())), awkward())
		})
	}
}

func TestRequestsFollowTheSeed(t *testing.T) {
	for _, s := range All() {
		for _, call := range s.Calls() {
			if !reflect.DeepEqual(must(s.Request("host:1", call, 5000, 7)), must(s.Request("host:1", call, 5000, 7))) {
				t.Errorf("one seed gave %s two requests for %s", s.Name, call)
			}
		}
	}
}

func TestRequestRefusesBadInput(t *testing.T) {
	for _, c := range []struct {
		call string
		size int
		want string
	}{
		{"bidi-stream", 1000, "it has record, echo"},
		{"record", 127, "from 128 bytes to 16 MiB"},
		{"record", 1 << 30, "from 128 bytes to 16 MiB"},
	} {
		if _, err := httpJSON().Request("host:1", c.call, c.size, 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %d bytes: got %v, want %q", c.call, c.size, err, c.want)
		}
	}
}

func TestNetRPCSpellsItsTypes(t *testing.T) {
	const record = "struct{ID int64; Time time.Time; Buyer struct{Name string; Account int64}; Tags map[string]string; " +
		"Items []struct{SKU string; Count int32; Title string; Cents int64}; Note string}"
	want := map[string]string{"arg-type": record, "reply-type": "struct{Record " + record + "; Checksum uint32}"}
	if got := must(netRPC().Request("host:1", "record", 1000, 1)).Keys; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheManualNamesEveryStack(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/stacks.md")))
	for _, s := range All() {
		if !strings.Contains(manual, "| `"+s.Name+"` |") {
			t.Errorf("docs/stacks.md has no row for %s", s.Name)
		}
	}
}

func TestAnAddressIsHeldOnlyWhileServed(t *testing.T) {
	for _, s := range All() {
		t.Run(s.Name, func(t *testing.T) {
			need(t, s)
			address := fmt.Sprint("127.0.0.1:", must(process.FreePort()))
			// serve stops the stack as soon as it is ready and while has returned.
			serve := func(while func()) error {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				return s.Serve(ctx, address, nil, 0, func(string) { while(); stop() })
			}
			check(serve(func() {
				if err := serve(func() {}); err == nil {
					t.Error("two servers got one address")
				}
			}))
			if err := serve(func() {}); err != nil {
				t.Errorf("the address was not freed: %v", err)
			}
		})
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	s := Stack{needs: &program{Tool: daemon("rpclab-absent", "its-package", "its-package")}}
	err := s.Available()
	if err == nil || !strings.Contains(err.Error(), "rpclab-absent") || runtime.GOOS == "linux" && !strings.Contains(err.Error(), "apt-get install its-package") {
		t.Errorf("got %v", err)
	}
}

func TestRedisGetsOneSetForEachRequest(t *testing.T) {
	need(t, httpRedis())
	port := must(process.FreePort())
	check(redisServer.run(t.Context(), redisConfiguration(port), func(ctx context.Context) error {
		client := redis.NewClient(&redis.Options{Addr: net.JoinHostPort("127.0.0.1", strconv.Itoa(port))})
		defer client.Close()
		front := httptest.NewServer(redisHandler(client, nil))
		defer front.Close()
		request := post(front.Listener.Addr().String(), "record", awkward())
		for range 3 {
			send(t, request)
		}
		if counts := client.Info(ctx, "commandstats").Val(); !strings.Contains(counts, "cmdstat_set:calls=3,") {
			t.Errorf("after 3 requests:\n%s", counts)
		}
		if left := client.TTL(ctx, "record").Val(); left <= 0 {
			t.Errorf("the key's time to live is %v", left)
		}
		expect(t, httpRedis(), fromJSON[answered](must(client.Get(ctx, "record").Bytes())), awkward())

		client.Close()
		if response, _ := exchange(t, request, request.Data); response.StatusCode != http.StatusInternalServerError {
			t.Errorf("without Redis the status is %s", response.Status)
		}
		return nil
	}))
}

func TestWebTransportAnswersEachLine(t *testing.T) {
	s, address := start(t, "webtransport")
	const lines = `{"message":"one"}` + "\n" + `{"message":"two"}` + "\n"
	if heard := must(sendLines(t, must(s.Request(address, "echo", 0, 0)), lines)); string(heard) != lines {
		t.Errorf("got %q", heard)
	}
}

func TestGraphQLPersistsQueries(t *testing.T) {
	for name, mismatch := range map[string]string{"graphql": "is not the hash", "node-apollo": "does not match"} {
		t.Run(name, func(t *testing.T) { persistsQueries(t, name, mismatch) })
	}
}

func persistsQueries(t *testing.T, name, mismatch string) {
	_, address := start(t, name)
	const query = `{echo(message:"hi"){message}}`
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(query)))
	for _, step := range []struct{ query, want string }{
		{"", "PersistedQueryNotFound"},
		{"{__typename}", mismatch},
		{"", "PersistedQueryNotFound"},
		{query, `"message":"hi"`},
		{"", `"message":"hi"`},
	} {
		extensions := map[string]any{"persistedQuery": map[string]any{"version": 1, "sha256Hash": hash}}
		body := map[string]any{"extensions": extensions}
		if step.query != "" {
			body["query"] = step.query
		}
		if heard := postGraphQL(t, address, body); !strings.Contains(string(heard), step.want) {
			t.Errorf("%q: got %s, want %s", step.query, heard, step.want)
		}
	}
}
