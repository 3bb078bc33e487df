package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/scenario"
)

// pipeLink leads to a shard in this process.
type pipeLink struct{ net.Conn }

func (pipeLink) Name() string                { return "a pipe" }
func (pipeLink) Cause(context.Context) error { return errors.New("it was evicted") }

// linkTo runs a shard on the far end of a link, which breaks when that returns.
func linkTo(t *testing.T, shard func(net.Conn)) Link {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	go func() {
		defer far.Close()
		shard(far)
	}()
	return pipeLink{near}
}

// patientShard works for an hour, or until it is stopped, and answers with how long that was.
func patientShard(t *testing.T, version string) Link {
	job := filepath.Join(t.TempDir(), "job.json")
	if err := os.WriteFile(job, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	work := func(ctx context.Context, _ json.RawMessage, _ func(any)) (any, error) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		<-ctx.Done()
		return time.Since(began), nil
	}
	server := &Server{Build: Build{Version: version}, Open: func(scenario.Input, pace.Share) (Handler, error) { return work, nil }}
	return linkTo(t, func(conn net.Conn) { _ = server.Serve(context.Background(), job, conn, conn) })
}

// scriptedShard answers its hello, and leaves each later order to obey, until that returns false.
func scriptedShard(t *testing.T, obey func(net.Conn) bool) Link {
	return linkTo(t, func(conn net.Conn) {
		for input := bufio.NewReader(conn); ; {
			if m, err := readMessage(input); m.Kind == kindHello {
				_ = message{Kind: kindAnswer}.write(conn)
			} else if err != nil || !obey(conn) {
				return
			}
		}
	})
}

func greet(t *testing.T, links ...Link) *Fleet {
	f, err := Open(t.Context(), links, Build{Version: "v1.0.0"})
	t.Cleanup(f.Close)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func work(t *testing.T, f *Fleet) ([]*time.Duration, error) {
	return Ask[time.Duration](t.Context(), f, func(int) any { return nil }, func(int, any) {})
}

func TestAShardThatOnlyWorksIsNotGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if answers, err := work(t, greet(t, patientShard(t, "v1.0.0"))); err != nil || *answers[0] != time.Hour {
			t.Errorf("got %v and %v", answers, err)
		}
	})
}

func TestALostShardStopsTheOthers(t *testing.T) {
	for want, c := range map[string]struct {
		obey  func(net.Conn) bool
		after time.Duration
	}{
		"it was evicted":            {func(net.Conn) bool { time.Sleep(3 * time.Second); return false }, 3 * time.Second},
		"it did not answer for 15s": {func(net.Conn) bool { return true }, 16 * time.Second},
		"a line of 6 bytes":         {func(conn net.Conn) bool { _, _ = io.WriteString(conn, "hello\n"); return true }, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := greet(t, patientShard(t, "v1.0.0"), scriptedShard(t, c.obey))
			answers, err := work(t, f)
			if err == nil || !strings.Contains(err.Error(), "shard 1 (a pipe): "+want) || *answers[0] != c.after || answers[1] != nil {
				t.Errorf("%s: got %v, and the other worked for %v", want, err, *answers[0])
			}
			if _, again := f.ReadClocks(t.Context()); again == nil || again.Error() != err.Error() {
				t.Errorf("%s: the next order got %v", want, again)
			}
		})
	}
}

func TestClocksAreReadByTheQuickestTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ahead, oneWay = 7 * time.Minute, 10 * time.Millisecond
		trips := 0
		clocks, err := greet(t, patientShard(t, ""), scriptedShard(t, func(conn net.Conn) bool {
			trips++
			if trips != 3 { // held up on the way out alone
				time.Sleep(time.Second)
			}
			time.Sleep(oneWay)
			answer, _ := newMessage(kindAnswer, time.Now().Add(ahead))
			time.Sleep(oneWay)
			return answer.write(conn) == nil
		})).ReadClocks(t.Context())
		leadFits := clocks.Lead >= minLead+2*oneWay && clocks.Lead <= time.Second
		if err != nil || !reflect.DeepEqual(clocks.Offsets, []time.Duration{0, ahead}) || !leadFits {
			t.Errorf("got %+v and %v", clocks, err)
		}
	})
}

func TestAShardOfAnotherVersionIsRefused(t *testing.T) {
	f, err := Open(t.Context(), []Link{patientShard(t, "v2.0.0")}, Build{Version: "v1.0.0"})
	f.Close()
	if err == nil || !strings.Contains(err.Error(), "v2.0.0") {
		t.Errorf("got %v", err)
	}
}

func TestAShardWritesNothingBeforeItsFirstOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		in, orders := io.Pipe()
		time.AfterFunc(time.Minute, func() { orders.Close() })
		if err := new(Server).Serve(t.Context(), "no-such-job.json", in, &out); !errors.Is(err, os.ErrNotExist) || out.Len() > 0 {
			t.Errorf("got %v, and it wrote %q", err, out.String())
		}
	})
}

func TestAJobKeepsEveryByte(t *testing.T) {
	want := scenario.Input{
		Mode: scenario.Capacity, Targets: []string{"s.yaml"}, Files: map[string][]byte{"-": {0, 255}},
		Flags: []keys.Entry{keys.Flag("data", "\xff\n"), keys.Flag("header", "a: é", "b: \xfe")},
	}
	text, _ := EncodeJob(want)
	if got, err := readJob(StandardInput, bufio.NewReader(strings.NewReader(string(text)))); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
}
