package servers

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"rpclab/internal/deploy/process"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/observe/scrape"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/pb"
)

func TestJavaRunsTheCollectorThatIsSetEvenOnOneCore(t *testing.T) {
	for setting, bean := range map[string]string{"call=echo": "G1 Young", "gc=g1": "G1 Young", "gc=parallel": "PS Scavenge",
		"gc=zgc": "ZGC"} {
		t.Run(setting, func(t *testing.T) {
			metrics := must(daemon.WithPort("127.0.0.1:0"))
			startOnOneCore(t, stack("java-grpc"), metrics, setting)
			response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet,
				"http://"+metrics+"/metrics", nil))))
			defer response.Body.Close()
			if page := string(must(io.ReadAll(response.Body))); !strings.Contains(page, `{gc="`+bean) {
				t.Errorf("its page lacks %s:\n%s", bean, page)
			}
		})
	}
}

func TestJavasMetricsReachTheProbe(t *testing.T) {
	metrics := must(daemon.WithPort("127.0.0.1:0"))
	const heap = 48 << 20 // which the calls fill several times
	settings := pairs("gc=parallel", fmt.Sprint("heap=", heap))
	client := pb.NewStackClient(dial(t, launch(t, stack("java-grpc"), Launch{Metrics: metrics, Settings: settings})))
	// The first page can take longer than the probe waits.
	must(http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+metrics+"/metrics",
		nil)))).Body.Close()

	const calls, size = 50, 1 << 20
	watcher := scrape.New(scrape.Config{Metrics: "http://" + metrics + "/metrics"})
	began := time.Now()
	watcher.Begin(t.Context())
	for range calls {
		must(client.Echo(t.Context(), &pb.EchoMessage{Message: strings.Repeat("x", size)}))
	}
	got, _, errs := watcher.End(t.Context(), began)
	if len(errs) > 0 || got.GCCycles == nil || got.GCPauseS == nil || got.AllocatedBytes == nil {
		t.Fatalf("got %+v and %v", got, errs)
	}
	if *got.GCCycles == 0 || *got.GCPauseS == 0 || *got.AllocatedBytes < calls*size || got.HeapBytes == 0 || got.HeapBytes > heap {
		t.Errorf("%d cycles, %g s of pauses, %d bytes allocated and a heap of %d", *got.GCCycles, *got.GCPauseS,
			*got.AllocatedBytes, got.HeapBytes)
	}
	wantTimedPauses(t, got, began)
}

// A client that reads nothing can send more than the windows hold only if the server goes on buffering responses.
func TestJavaHoldsAStreamBackUnlessOnReadyIsOff(t *testing.T) {
	const records, window = 16, 1 << 16 // the server's own window grows to 8 records
	record := &pb.Record{Note: strings.Repeat("x", 1<<20)}
	for setting, heldBack := range map[string]bool{"call=bidi-stream": true, "on-ready=false": false} {
		t.Run(setting, func(t *testing.T) {
			conn := must(grpc.NewClient(launch(t, stack("java-grpc"), Launch{Settings: pairs(setting)}),
				grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(window)))
			defer conn.Close()
			client := pb.NewStackClient(conn)
			wantResponses(t, must(client.ServerStream(t.Context(), &pb.Record{Note: record.Note[:window]})).Recv, 10)

			stream := must(client.BidiStream(t.Context()))
			sent := make(chan error, 1)
			go func() {
				for range records {
					_ = stream.Send(record) // Recv gives the error
				}
				sent <- stream.CloseSend()
			}()
			patience := time.Minute
			if heldBack {
				patience = time.Second
			}
			select {
			case err := <-sent:
				if err != nil {
					t.Fatal(err)
				}
				if heldBack {
					t.Error("it took every record, though no response was read")
				}
			case <-time.After(patience):
				if !heldBack {
					t.Error("it stopped reading")
				}
			}
			wantResponses(t, stream.Recv, records)
		})
	}
}

func wantResponses(t *testing.T, receive func() (*pb.RecordReply, error), want int) {
	t.Helper()
	for got := 0; ; got++ {
		if _, err := receive(); err != nil {
			if got != want || !errors.Is(err, io.EOF) {
				t.Errorf("the stream ended after %d responses of %d, with %v", got, want, err)
			}
			return
		}
	}
}

// startOnOneCore starts a stack's program as the lab does, told of one core, and returns its process.
func startOnOneCore(t *testing.T, s Stack, metrics string, settings ...string) *process.Process {
	need(t, s)
	l := runtimes.Launch{Listen: must(daemon.WithPort("127.0.0.1:0")), Metrics: metrics, Settings: pairs(settings...), CPUs: []int{0}}
	program := must(runtimes.Command(t.Context(), s, l))
	program.CPUs = nil // being told is enough
	started := must(process.Start(program.Spec))
	t.Cleanup(func() { started.Stop() })
	check(started.Await(t.Context(), started.CheckLogged))
	return started
}
