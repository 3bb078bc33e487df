package servers

import (
	"bytes"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
)

// serverTiming makes an echo call, and returns its Server-Timing.
func serverTiming(t *testing.T, s Stack, address string) string {
	r := must(s.Request(address, api.CallEcho, 0, 0))
	target := must(url.Parse(r.URL))
	if target.Scheme == "grpc" {
		var trailer metadata.MD
		if r.Binary {
			check(dial(t, address, grpc.ForceCodec(rawFlatBuffers{})).Invoke(t.Context(), target.Path, r.Data, new(fb.EchoMessage),
				grpc.Trailer(&trailer)))
		} else {
			check(dial(t, address).Invoke(t.Context(), target.Path, new(pb.EchoMessage), new(pb.EchoMessage), grpc.Trailer(&trailer)))
		}
		return strings.Join(trailer.Get(handler.TimingHeader), ", ")
	}
	contentType, body := "application/json", r.Data
	switch {
	case r.Keys["codec"] == "msgpack":
		contentType, body = "application/msgpack", must(new(api.EchoMessage).MarshalMsg(nil))
	case target.Scheme == "grpc-web+http":
		contentType, body = "application/grpc-web+proto", make([]byte, 5)
	}
	target.Scheme = target.Scheme[strings.Index(target.Scheme, "+")+1:]
	response := must(httpClient(t, r).Post(target.String(), contentType, bytes.NewReader(body)))
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatal(response.Status)
	}
	return response.Header.Get(handler.TimingHeader)
}

func TestServerTiming(t *testing.T) {
	const delay = 20 * time.Millisecond
	for _, s := range catalog.All() {
		if !s.HasTiming() {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			if header := serverTiming(t, s, startStack(t, s)); header != "" {
				t.Errorf("unasked, it sends %s", header)
			}
			expect(t, s, send(t, s.RequestWith(launch(t, s, Launch{Timed: true}), api.CallRecord, awkward())), awkward())

			address := launch(t, s, Launch{Timed: true, Settings: pairs("delay=" + delay.String())})
			began := time.Now()
			header := serverTiming(t, s, address)
			left := time.Since(began)
			var names []string
			for part := range strings.SplitSeq(header, ", ") {
				name, ms, _ := strings.Cut(part, ";dur=")
				spent := time.Duration(must(strconv.ParseFloat(ms, 64)) * float64(time.Millisecond))
				names, left = append(names, name), left-spent
				if left < 0 || name == "handler" && spent < delay {
					t.Errorf("%s does not fit a delay of %v and the call's own time", header, delay)
				}
			}
			want := "decode handler encode"
			if s.Name == "grpc-flatbuffers" {
				want = "handler"
			}
			if got := strings.Join(names, " "); got != want {
				t.Errorf("the parts are %s, want %s", got, want)
			}
		})
	}
}

// Importing pprof and expvar adds their pages to net/http's default mux, which no stack may serve.
func TestNoDebugPagesOnAStacksPort(t *testing.T) {
	http.HandleFunc("/debug/planted", func(http.ResponseWriter, *http.Request) { t.Error("a stack serves the default mux") })
	t.Cleanup(func() { http.DefaultServeMux = http.NewServeMux() })
	for _, s := range catalog.InGo() {
		if u := must(s.Request("localhost", api.CallEcho, 0, 0)).URL; s.Name != "http-redis" &&
			(strings.Contains(u, "http:") || strings.HasPrefix(u, "ws:")) {
			must(http.Get("http://" + startStack(t, s) + "/debug/planted")).Body.Close()
		}
	}
}
