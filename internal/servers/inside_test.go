package servers

import (
	"cmp"
	"net/url"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
)

func TestTheRuntimeIsTunedWhileAStackIsServed(t *testing.T) {
	read := func() (values [3]int64) {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}, {Name: "/sched/gomaxprocs:threads"}}
		metrics.Read(samples)
		for i, sample := range samples {
			values[i] = int64(sample.Value.Uint64())
		}
		return values
	}
	usual := read()
	for given, want := range map[string][3]int64{
		"gogc=30 gomaxprocs=3":     {30, usual[1], 3},
		"gogc=off gomemlimit=1GiB": {-1, 1 << 30, usual[2]},
	} {
		t.Run(given, func(t *testing.T) {
			startStack(t, stack("http-json"), strings.Fields(given)...)
			if read() != want {
				t.Errorf("got %v, want %v", read(), want)
			}
		})
	}
	if read() != usual {
		t.Errorf("afterwards: got %v, want %v", read(), usual)
	}
}

func TestEveryKindOfBufferGivesTheSameResponse(t *testing.T) {
	eachWith(t, "buffers=fresh", func(t *testing.T, s Stack) {
		usual := startStack(t, s)
		fresh := startStack(t, s, "buffers=fresh")
		pooled := startStack(t, s, "buffers=pooled")
		for _, size := range []int{50_000, 2000} { // the second meets what the first left
			want := send(t, must(s.Request(usual, api.CallRecord, size, 1)))
			for _, address := range []string{fresh, pooled} {
				if got := send(t, must(s.Request(address, api.CallRecord, size, 1))); !reflect.DeepEqual(got, want) {
					t.Errorf("at %d bytes the responses differ", size)
				}
			}
		}
	})
}

func TestPooledBuffersAllocateLess(t *testing.T) {
	const size, calls = 100_000, 40
	message := &api.EchoMessage{Message: strings.Repeat("x", size)}
	for _, s := range []Stack{stack("grpc-protobuf"), stack("http-json"), stack("http-msgpack")} {
		allocated := func(kind string) int64 { // by the client too, which is the same for both kinds
			r := s.RequestWith(startStack(t, s, "buffers="+kind), api.CallEcho, message)
			call := func() { send(t, r) }
			if streams(s) { // a new connection for each call would drown the difference
				conn := dial(t, must(url.Parse(r.URL)).Host)
				request := &pb.EchoMessage{Message: message.Message}
				call = func() { check(conn.Invoke(t.Context(), pb.Stack_Echo_FullMethodName, request, new(pb.EchoMessage))) }
			}
			defer debug.SetGCPercent(debug.SetGCPercent(-1)) // which would empty the pools
			defer runtime.GC()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for range calls {
				call()
			}
			runtime.ReadMemStats(&after)
			return int64(after.TotalAlloc-before.TotalAlloc) / calls
		}
		if fresh, pooled := allocated("fresh"), allocated("pooled"); fresh-pooled < size/2 {
			t.Errorf("%s allocates %d bytes a call with fresh buffers, and %d with pooled ones", s.Name, fresh, pooled)
		}
	}
}

func TestSheddingSettingsReachTheServer(t *testing.T) {
	for _, s := range []Stack{stack("http-json"), stack("grpc-protobuf")} {
		call := caller(t, s, startStack(t, s, "token-bucket=1", "bucket-size=3"))
		admitted := 0
		for ; admitted < 1000 && call(t.Context()) == inTermsOf(s, "200", "OK"); admitted++ {
		}
		if admitted < 3 || admitted == 1000 {
			t.Errorf("%s admitted %d calls in a row", s.Name, admitted)
		}

		r := must(s.Request(startStack(t, s, "dependency=100%", "dependency-timeout=1ms", "breaker=1h"), api.CallEcho, 0, 1))
		for i := range 7 {
			text := ""
			if streams(s) {
				text = failure(t, r, must(url.Parse(r.URL)), api.CallEcho)
			} else {
				_, body := exchange(t, r, r.Data)
				text = string(body)
			}
			if !strings.Contains(text, "dependency is unavailable") || strings.Contains(text, "breaker is open") != (i == 6) {
				t.Errorf("%s, call %d: got %q", s.Name, i+1, text)
			}
		}
	}
}

func TestAFailedDependencyIsToldInEachProtocolsTerms(t *testing.T) {
	statuses := map[string]string{
		"http": "503", "https": "503", "grpc": "code = Unavailable", "ws": "StatusTryAgainLater", "webtransport": "503",
		"grpc-web+http": "unavailable: the dependency", "connect+http": "unavailable: the dependency",
	}
	eachWith(t, "dependency=100%", func(t *testing.T, s Stack) {
		address := startStack(t, s, "dependency=100%")
		for _, call := range s.Calls() {
			r := must(s.Request(address, call, 1000, 1))
			target := must(url.Parse(r.URL))
			want := cmp.Or(statuses[target.Scheme], handler.ErrUnavailable.Error())
			if got := failure(t, r, target, call); !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", call, got, want)
			}
		}
	})
}
