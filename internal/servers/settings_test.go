package servers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/transport"
)

// oneSlot starts a stack whose first call holds its only slot until it is cancelled.
func oneSlot(t *testing.T, s Stack) (address string, work *handler.Work) {
	serve := inGo[s.Name]
	defer func() { inGo[s.Name] = serve }()
	inGo[s.Name] = func(ctx context.Context, o *transport.Options) error {
		work = o.Work
		return serve(ctx, o)
	}
	address = startStack(t, s, "slots=1", "queue=0", "delay=1h")
	return address, work
}

// await returns once the slot is taken, or once it is free. To look, it may take the slot briefly.
func await(t *testing.T, work *handler.Work, taken bool) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for start := time.Now(); errors.Is(work.Do(ended), handler.ErrOverloaded) != taken; time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("the slot is taken: %v", !taken)
		}
	}
}

func TestEveryCallIsRejectedInItsProtocolsTerms(t *testing.T) {
	statuses := map[string]string{
		"http": "503", "https": "503", "grpc": "ResourceExhausted", "grpc-web+http": "resource_exhausted",
		"connect+http": "resource_exhausted",
		"ws":           "StatusTryAgainLater", "webtransport": "503",
	}
	for _, s := range catalog.All() {
		if !has(s, "cpu=0") {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			address, work := oneSlot(t, s)
			go func() {
				for errors.Is(work.Do(t.Context()), handler.ErrOverloaded) {
					time.Sleep(time.Millisecond)
				}
			}()
			await(t, work, true)
			for _, call := range s.Calls() {
				r := must(s.Request(address, call, 1000, 1))
				target := must(url.Parse(r.URL))
				want, ok := statuses[target.Scheme]
				if !ok {
					want = handler.ErrOverloaded.Error()
				}
				if got := failure(t, r, target, call); !strings.Contains(got, want) {
					t.Errorf("%s: got %q, want %q", call, got, want)
				}
			}
		})
	}
}

// failure returns how the stock client says that a call failed.
func failure(t *testing.T, r Request, target *url.URL, call string) (text string) {
	defer func() {
		if err := recover(); err != nil {
			text = fmt.Sprint(err)
		}
	}()
	switch {
	case strings.HasSuffix(call, "-stream") && target.Scheme == "grpc":
		s := openStream(t, r)
		s.send(r)
		_ = s.CloseSend()
		must(s.receive())
	case r.Keys["codec"] == "msgpack":
		response, _ := exchange(t, r, []byte("\x80")) // an empty map
		return response.Status
	case r.Method == http.MethodPost || r.Method == http.MethodGet:
		response, _ := exchange(t, r, r.Data)
		return response.Status
	case target.Scheme == "graphql+http":
		return string(postGraphQL(t, target.Host, map[string]any{"query": r.Keys["query"], "variables": fromJSON[any](r.Data)}))
	case target.Scheme == "mqtt":
		return publish(t, r, target).Properties.User.Get("error")
	default:
		send(t, r)
	}
	return ""
}

func TestAClientThatLeavesFreesItsSlot(t *testing.T) {
	for _, s := range []Stack{stack("http-json"), stack("http2-json"), stack("http3-json"), stack("gin-json"), stack("echo-json"),
		stack("grpc-protobuf")} {
		t.Run(s.Name, func(t *testing.T) {
			address, work := oneSlot(t, s)
			r := must(s.Request(address, "record", 1000, 1))
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			client, conn := httpClient(t, r), dial(t, address)
			rejected := make(chan bool, 2)
			for range 2 { // once one is rejected, the other has the slot
				go func() {
					if streams(s) {
						err := conn.Invoke(ctx, pb.Stack_Record_FullMethodName, protoFrom[pb.Record](r.Data), new(pb.RecordReply))
						rejected <- status.Code(err) == codes.ResourceExhausted
						return
					}
					request := must(http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Data)))
					request.Header.Set("Content-Type", "application/json")
					response, err := client.Do(request)
					if err == nil {
						response.Body.Close()
					}
					rejected <- err == nil && response.StatusCode == http.StatusServiceUnavailable
				}()
			}
			if !<-rejected {
				t.Fatal("the first call to end was not rejected")
			}
			await(t, work, true)
			leave()
			await(t, work, false)
		})
	}
}
