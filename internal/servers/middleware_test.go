package servers

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/middleware"
	"rpclab/internal/servers/pb"
)

// eachWith runs a test for each Go stack that has the setting.
func eachWith(t *testing.T, setting string, test func(*testing.T, Stack)) {
	all := slices.DeleteFunc(catalog.InGo(), func(s Stack) bool { return s.CheckSettings(pairs(setting)) != nil })
	if len(all) == 0 {
		t.Fatalf("no stack takes %s", setting)
	}
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) { test(t, s) })
	}
}

// caller returns what makes an echo call with any further headers, and gives its status in the protocol's terms.
func caller(t *testing.T, s Stack, address string) func(ctx context.Context, headers ...string) string {
	r := must(s.Request(address, api.CallEcho, 0, 1))
	if onGRPCGo(s) {
		conn, method := dial(t, address), must(url.Parse(r.URL)).Path
		return func(ctx context.Context, headers ...string) string {
			for _, line := range headers {
				key, value, _ := strings.Cut(line, ": ")
				ctx = metadata.AppendToOutgoingContext(ctx, key, value)
			}
			if r.Binary {
				return status.Code(conn.Invoke(ctx, method, r.Data, new(fb.EchoMessage), grpc.ForceCodec(rawFlatBuffers{}))).String()
			}
			return status.Code(conn.Invoke(ctx, method, new(pb.EchoMessage), new(pb.EchoMessage))).String()
		}
	}
	client := httpClient(t, r)
	if r.Keys["codec"] == "msgpack" {
		r.Data = []byte("\x80") // an empty map
	}
	return func(ctx context.Context, headers ...string) string {
		request := must(http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Data)))
		for _, line := range slices.Concat(r.Header, headers) {
			key, value, _ := strings.Cut(line, ": ")
			request.Header.Add(key, value)
		}
		response, err := client.Do(request)
		if err != nil {
			return err.Error()
		}
		response.Body.Close()
		return fmt.Sprint(response.StatusCode)
	}
}

func inTermsOf(s Stack, forHTTP, forGRPC string) string {
	if onGRPCGo(s) {
		return forGRPC
	}
	return forHTTP
}

// goroutinesIn returns the call stack of each goroutine that is in the function.
func goroutinesIn(function string) []string {
	var dump strings.Builder
	check(pprof.Lookup("goroutine").WriteTo(&dump, 2))
	return slices.DeleteFunc(strings.Split(dump.String(), "\n\n"), func(stack string) bool { return !strings.Contains(stack, function) })
}

func awaitGoroutines(t *testing.T, function string, n int) []string {
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if found := goroutinesIn(function); len(found) == n {
			return found
		} else if time.Since(start) > 30*time.Second {
			t.Fatalf("%d goroutines are in %s, want %d", len(found), function, n)
		}
	}
}

// holding is in the call stack of a call that waits out its service time.
const holding = "handler.(*Work).wait("

// holdCalls starts calls that stay in the handler until the test ends. It returns those that were there before.
func holdCalls(t *testing.T, s Stack, calls int, settings ...string) (before []string) {
	before = goroutinesIn(holding)
	call := caller(t, s, startStack(t, s, append(settings, "delay=1h")...))
	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		awaitGoroutines(t, holding, len(before))
	})
	for range calls {
		running.Go(func() { call(t.Context()) })
	}
	return before
}

// framesOf counts the frames of a function in the goroutines that hold a call, once there are that many new ones.
func framesOf(t *testing.T, function string, before []string, held int) int {
	count := func(stacks []string) int { return strings.Count(strings.Join(stacks, ""), function) }
	return count(awaitGoroutines(t, holding, len(before)+held)) - count(before)
}

func TestACallPassesThroughEachEmptyLayer(t *testing.T) {
	eachWith(t, "middleware=5", func(t *testing.T, s Stack) {
		if n := framesOf(t, "emptyLayer", holdCalls(t, s, 1, "middleware=5"), 1); n != 5 {
			t.Errorf("the call is in %d layers", n)
		}
	})
}

func TestOnlyThePoolsWorkersRunCalls(t *testing.T) {
	eachWith(t, "workers=2", func(t *testing.T, s Stack) {
		before := holdCalls(t, s, 5, "workers=2")
		awaitGoroutines(t, "middleware.(*pool).do(", 5)
		if n := framesOf(t, "middleware.(*pool).work(", before, 2); n != 2 {
			t.Errorf("%d calls are on a worker", n)
		}
	})
}

func TestStreamWorkersTakeCallsButAreNoBound(t *testing.T) {
	eachWith(t, "stream-workers=2", func(t *testing.T, s Stack) {
		if n := framesOf(t, "(*Server).serverWorker(", holdCalls(t, s, 5, "stream-workers=2"), 5); n < 1 || n > 2 {
			t.Errorf("%d calls are on a stream worker", n)
		}
	})
}

func TestOnlyAGoodTokenIsAccepted(t *testing.T) {
	bearer := func(method jwt.SigningMethod, key any, audience string, life time.Duration) []string {
		claims := jwt.RegisteredClaims{Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(life))}
		return []string{"Authorization: Bearer " + must(jwt.NewWithClaims(method, claims).SignedString(key))}
	}
	bad := map[string][]string{
		"none":      nil,
		"malformed": {"Authorization: Bearer x"},
		"another key": bearer(jwt.SigningMethodES256, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), api.TokenAudience,
			time.Hour),
		"unsigned":         bearer(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, api.TokenAudience, time.Hour),
		"expired":          bearer(jwt.SigningMethodES256, api.TokenKey(), api.TokenAudience, -time.Hour),
		"another audience": bearer(jwt.SigningMethodES256, api.TokenKey(), "other", time.Hour),
	}
	good := must(Request{}.Authorized(pairs("jwt=true"))).Header
	eachWith(t, "jwt=true", func(t *testing.T, s Stack) {
		address := startStack(t, s, "jwt=true")
		call := caller(t, s, address)
		if got := call(t.Context(), good...); got != inTermsOf(s, "200", "OK") {
			t.Errorf("rpclab's own token: got %s", got)
		}
		for name, header := range bad {
			if got := call(t.Context(), header...); got != inTermsOf(s, "401", "Unauthenticated") {
				t.Errorf("%s: got %s", name, got)
			}
		}
		if streams(s) {
			if _, err := openStream(t, must(s.Request(address, api.CallBidiStream, 1000,
				1))).receive(); status.Code(err).String() != "Unauthenticated" {
				t.Errorf("a stream with no token: got %v", err)
			}
		}
	})
}

func TestEachCallIsLoggedWithItsStatus(t *testing.T) {
	eachWith(t, "log=stderr", func(t *testing.T, s Stack) {
		log := must(os.Create(filepath.Join(t.TempDir(), "log")))
		stderr := os.Stderr
		os.Stderr = log
		t.Cleanup(func() { os.Stderr = stderr; log.Close() })
		call := caller(t, s, startStack(t, s, "log=stderr", "dependency=50%"))
		call(t.Context())
		call(t.Context())
		text := string(must(os.ReadFile(log.Name())))
		for _, want := range []string{inTermsOf(s, "200", "OK"), inTermsOf(s, "503", "Unavailable")} {
			if strings.Count(text, `cho","status":"`+want+`"`) != 1 {
				t.Errorf("want one echo with %s in %q", want, text)
			}
		}
	})
}

func TestCallsPastTheRateLimitAreRejected(t *testing.T) {
	need(t, stack("http-redis"))
	for _, s := range []Stack{stack("http-json"), stack("grpc-protobuf")} {
		call := caller(t, s, startStack(t, s, "rate-limit=1"))
		for _, want := range []string{inTermsOf(s, "200", "OK"), inTermsOf(s, "429", "ResourceExhausted"), inTermsOf(s, "200", "OK")} {
			for start := time.Now(); call(t.Context()) != want; time.Sleep(10 * time.Millisecond) {
				if time.Since(start) > 30*time.Second {
					t.Fatalf("%s never answered %s", s.Name, want)
				}
			}
		}
	}
}

// BenchmarkEmptyLayers times a call from the server's chain to a handler that does nothing.
func BenchmarkEmptyLayers(b *testing.B) {
	for _, n := range []int{0, 5} {
		c := must(middleware.New(b.Context(), &catalog.Config{EmptyLayers: n}, nil))
		b.Run(fmt.Sprintf("server=http/layers=%d", n), func(b *testing.B) {
			h := c.Around(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			r := new(http.Request)
			b.ReportAllocs()
			for b.Loop() {
				h.ServeHTTP(nil, r)
			}
		})
		b.Run(fmt.Sprintf("server=grpc/layers=%d", n), func(b *testing.B) {
			intercept := interceptorOf(b, c)
			ctx := b.Context()
			info := new(grpc.UnaryServerInfo)
			call := grpc.UnaryHandler(func(context.Context, any) (any, error) { return nil, nil })
			b.ReportAllocs()
			for b.Loop() {
				if intercept == nil { // as in generated code
					_, _ = call(ctx, nil)
				} else {
					_, _ = intercept(ctx, nil, info, call)
				}
			}
		})
	}
}

// interceptorOf returns what grpc-go makes of a chain, which it shows only to a method that is called.
func interceptorOf(b *testing.B, c middleware.Chain) grpc.UnaryServerInterceptor {
	given := make(chan grpc.UnaryServerInterceptor, 1)
	s := grpc.NewServer(c.GRPCOptions()...)
	s.RegisterService(&grpc.ServiceDesc{ServiceName: "Chain", Methods: []grpc.MethodDesc{{MethodName: "Show",
		Handler: func(_ any, _ context.Context, _ func(any) error, chained grpc.UnaryServerInterceptor) (any, error) {
			given <- chained
			return new(pb.EchoMessage), nil
		}}}}, nil)
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = s.Serve(l) }()
	defer s.Stop()
	conn := must(grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	check(conn.Invoke(b.Context(), "/Chain/Show", new(pb.EchoMessage), new(pb.EchoMessage)))
	return <-given
}
