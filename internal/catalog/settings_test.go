package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
)

func TestSettingsMakeTheModel(t *testing.T) {
	const ms = time.Millisecond
	for given, want := range map[string]handler.Model{
		"call=echo cpu=0 delay=0": {},
		"cpu=2ms slots=4 queue=0": {CPU: 2 * ms, Slots: 4, Queue: new(0)},
		"delay=3ms":               {Service: handler.ServiceTime{P50: 3 * ms}},
		"token-bucket=9 bucket-size=2 dependency=10% dependency-timeout=3ms breaker=4ms": {
			Bucket: handler.Bucket{Rate: 9, Burst: 2}, Dependency: handler.Dependency{Share: 0.1, Timeout: 3 * ms, Breaker: 4 * ms},
		},
		"tail=60% tail-delay=500ms": {Service: handler.ServiceTime{Tail: 0.6, TailDelay: 500 * ms}},
		"p50=1ms p95=2ms p99=3ms tail=1% tail-delay=4ms": {
			Service: handler.ServiceTime{P50: ms, P95: 2 * ms, P99: 3 * ms, Tail: 0.01, TailDelay: 4 * ms},
		},
	} {
		if got := must(httpJSON().choose(pairs(strings.Fields(given)...))).model; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", given, got)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for given, want := range map[string]string{
		"cpus=1ms":                              `no setting "cpus"; it has call, cpu, slots`,
		"call=bidi-stream":                      "it has record, echo",
		"cpu=200":                               "such as 200us",
		"delay=-1s":                             "from 0s to 1h",
		"p50=0":                                 "from 1µs",
		"slots=0":                               "from 1 to",
		"slots=":                                "from 1 to",
		"queue=1":                               "needs the setting slots",
		"p99=1s":                                "needs the setting p50",
		"tail=1%":                               "needs the setting tail-delay",
		"tail=1 tail-delay=1s":                  "such as 1%",
		"tail=NaN% tail-delay=1s":               "such as 1%",
		"delay=1s p50=1s":                       "keep one",
		"p50=2s p99=1s":                         "p99=1s is below p50=2s",
		"delay=2s tail=1% tail-delay=1s":        "tail-delay=1s is below delay=2s",
		"p50=1s p99=2s tail=1.5% tail-delay=3s": "lower tail to 1% or leave out p99",
	} {
		if err := httpJSON().CheckSettings(pairs(strings.Fields(given)...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", given, err, want)
		}
	}
	if err := mqtt().CheckSettings(pairs("cpu=1ms")); err == nil || !strings.HasSuffix(err.Error(), "it has call") {
		t.Errorf("a bare broker: got %v", err)
	}
}

func TestTheManualNamesEverySetting(t *testing.T) {
	manual := string(must(os.ReadFile("../../docs/stacks.md"))) + string(must(os.ReadFile("../../docs/runtimes.md"))) + string(must(os.ReadFile("../../docs/tuning.md")))
	for _, s := range Settings() {
		if !strings.Contains(manual, s.Name+"="+s.Arg+"`") {
			t.Errorf("the manual lacks %s=%s", s.Name, s.Arg)
		}
	}
}

// oneSlot starts a stack whose first call holds its only slot until it is cancelled.
func oneSlot(t *testing.T, s Stack) (address string, work *handler.Work) {
	serve := s.serve
	s.serve = func(ctx context.Context, o options) error {
		work = o.work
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
		"http": "503", "https": "503", "grpc": "ResourceExhausted", "grpc-web+http": "resource_exhausted", "connect+http": "resource_exhausted",
		"ws": "StatusTryAgainLater", "webtransport": "503",
	}
	for _, s := range All() {
		if !hasHandler(s) {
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
	case strings.HasSuffix(call, "-stream"):
		s := openStream(t, r)
		s.send(r)
		_ = s.CloseSend()
		must(s.receive())
	case r.Keys["codec"] == "msgpack":
		response, _ := exchange(t, r, []byte("\x80")) // an empty map
		return response.Status
	case r.Method == http.MethodPost:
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
	for _, s := range []Stack{httpJSON(), http2JSON(), http3JSON(), ginJSON(), echoJSON(), grpcProtobuf()} {
		t.Run(s.Name, func(t *testing.T) {
			address, work := oneSlot(t, s)
			r := must(s.Request(address, "record", 1000, 1))
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			client, conn := httpClient(t, r), dial(t, address)
			rejected := make(chan bool, 2)
			for range 2 { // once one is rejected, the other has the slot
				go func() {
					if s.streams {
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
