package servers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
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

type (
	Stack   = catalog.Stack
	Request = catalog.Request
)

func stack(name string) Stack {
	s, ok := catalog.Find(name)
	if !ok {
		panic("there is no stack " + name)
	}
	return s
}

func has(s Stack, setting string) bool { return s.CheckSettings(pairs(setting)) == nil }
func streams(s Stack) bool             { return has(s, "call=bidi-stream") }
func isBroker(s Stack) bool            { return s.Name == "mqtt" }
func onGRPCGo(s Stack) bool            { return has(s, "stream-workers=0") }

func jsonText(value any) []byte { return must(json.Marshal(value)) }

func need(t *testing.T, s Stack) {
	if testing.Short() && (s.OtherRuntime() || strings.Contains(s.Description, "mosquitto") || strings.Contains(s.Description, "redis")) {
		t.Skip("it runs another program")
	}
	if s.Name == "dotnet-grpc" && os.Getenv("RestoreSources") == "" {
		t.Skip("name a source of its NuGet packages in RestoreSources")
	}
	err := s.Available()
	if err == nil && s.OtherRuntime() { // which needs a registry
		err = runtimes.Build(t.Context(), s, nil)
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
	return stack(name), startStack(t, stack(name))
}

func startStack(t *testing.T, s Stack, settings ...string) (address string) {
	return launch(t, s, Launch{Settings: pairs(settings...)})
}

// launch serves a stack until the test ends, and checks that it then stops cleanly.
func launch(t *testing.T, s Stack, l Launch) (address string) {
	l.Address = "127.0.0.1:0"
	need(t, s)
	ctx, stop := context.WithCancel(context.Background())
	done, ready := make(chan error), make(chan string)
	go func() {
		done <- Serve(ctx, s, l, func(address string) { ready <- address })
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
func awkward() *api.Record {
	return &api.Record{
		ID:    1<<53 + 1,
		Time:  time.Date(1969, time.July, 20, 20, 17, 40, 123456789, time.UTC),
		Buyer: api.Buyer{Name: `Zoë "<&>" 李`, Account: math.MinInt64},
		Tags:  map[string]string{"": "no key", "no value": ""},
		Items: []api.Item{{}, {SKU: "\\", Count: math.MinInt32, Title: "{{", Cents: math.MaxInt64}},
		Note:  "two\nlines",
	}
}

// expect checks the response to a record. A broker has no handler, and so no checksum.
func expect(t *testing.T, s Stack, heard answered, record *api.Record) {
	t.Helper()
	want := answered{Record: record, Checksum: api.Read(record)}
	if isBroker(s) {
		want.Checksum = 0
	}
	if !reflect.DeepEqual(heard, want) {
		t.Errorf("got  %.400s\nwant %.400s", jsonText(heard), jsonText(want))
	}
}

func TestEveryServerIsInTheCatalog(t *testing.T) {
	for name := range inGo {
		if stack(name).OtherRuntime() {
			t.Errorf("%s is served twice", name)
		}
	}
}

func TestStacksAgree(t *testing.T) {
	for _, s := range catalog.All() {
		t.Run(s.Name, func(t *testing.T) {
			_, address := start(t, s.Name)
			if heard := send(t, must(s.Request(address, "echo", 0, 0))); heard != (answered{Message: "hello"}) {
				t.Errorf("the echo is %+v", heard)
			}
			if s.LeavesOut(api.CallRecord) {
				return
			}
			sizes := []int{api.MinSize, 1000}
			if !testing.Short() {
				sizes = append(sizes, 100_000)
			}
			if s.OtherRuntime() { // past the limit that most libraries have by default
				sizes = append(sizes, 6<<20)
			}
			for _, size := range sizes {
				expect(t, s, send(t, must(s.Request(address, "record", size, 7))), must(api.Generate(size, 7)))
			}
			expect(t, s, send(t, s.RequestWith(address, "record", awkward())), awkward())
		})
	}
}

func TestAnAddressIsHeldOnlyWhileServed(t *testing.T) {
	for _, s := range catalog.All() {
		t.Run(s.Name, func(t *testing.T) {
			need(t, s)
			address := fmt.Sprint("127.0.0.1:", must(process.FreePort()))
			// serve stops the stack as soon as it is ready and while has returned.
			serve := func(while func()) error {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				return Serve(ctx, s, Launch{Address: address}, func(string) { while(); stop() })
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
