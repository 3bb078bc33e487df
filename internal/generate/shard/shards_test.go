package shard

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
)

// running is shards that need no launch.
type running []fleet.Link

func (r running) Launch(context.Context, int, func(string)) ([]fleet.Link, error) { return r, nil }
func (running) Close() error                                                      { return nil }

// linkTo runs a shard on the far end of a link, which breaks when that returns.
func linkTo(t *testing.T, shard func(net.Conn)) fleet.Link {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	go func() {
		defer far.Close()
		shard(far)
	}()
	return &pipe{Conn: near}
}

// patientShard holds connections for an hour, or until it is stopped, and answers with how long that was.
func patientShard(t *testing.T) fleet.Link {
	obey := func(ctx context.Context, o *order, _ func(response)) (response, error) {
		began := time.Now()
		if o.Kind == kindHold {
			ctx, cancel := context.WithTimeout(ctx, time.Hour)
			defer cancel()
			<-ctx.Done()
		}
		return response{Now: began, Progress: generate.Progress{Elapsed: time.Since(began)}}, nil
	}
	return linkTo(t, func(conn net.Conn) { _ = serve(context.Background(), bufio.NewReader(conn), conn, obey) })
}

// scriptedShard answers its hello, and leaves each later order to obey, until that returns false.
func scriptedShard(t *testing.T, obey func(net.Conn) bool) fleet.Link {
	return linkTo(t, func(conn net.Conn) {
		for input := bufio.NewReader(conn); ; {
			var o order
			if err := readLine(input, &o, &o.Kind); o.Kind == kindHello {
				_ = json.NewEncoder(conn).Encode(response{Kind: kindAnswer})
			} else if err != nil || !obey(conn) {
				return
			}
		}
	})
}

func greet(t *testing.T, links ...fleet.Link) *Shards {
	s := &Shards{Launcher: running(links), Count: len(links)}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Start(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return s
}

func work(t *testing.T, s *Shards) ([]response, error) {
	return (&generator{shards: s}).ask(t.Context(), order{Kind: kindHold}, nil, nil)
}

func TestAShardThatOnlyWorksIsNotGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if answers, err := work(t, greet(t, patientShard(t))); err != nil || answers[0].Progress.Elapsed != time.Hour {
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
			f := greet(t, patientShard(t), scriptedShard(t, c.obey))
			answers, err := work(t, f)
			named := err != nil && strings.Contains(err.Error(), "shard 1 (a pipe): "+want)
			if !named || answers[0].Progress.Elapsed != c.after || answers[1].Kind != "" {
				t.Errorf("%s: got %v, and the other worked for %v", want, err, answers[0].Progress.Elapsed)
			}
			if _, again := f.readClocks(t.Context()); again == nil || again.Error() != err.Error() {
				t.Errorf("%s: the next order got %v", want, again)
			}
		})
	}
}

func TestClocksAreReadByTheQuickestTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ahead, oneWay = 7 * time.Minute, 10 * time.Millisecond
		trips := 0
		clocks, err := greet(t, patientShard(t), scriptedShard(t, func(conn net.Conn) bool {
			trips++
			if trips != 3 { // held up on the way out alone
				time.Sleep(time.Second)
			}
			time.Sleep(oneWay)
			answer := response{Kind: kindAnswer, Now: time.Now().Add(ahead)}
			time.Sleep(oneWay)
			return json.NewEncoder(conn).Encode(answer) == nil
		})).readClocks(t.Context())
		leadFits := clocks.lead >= minLead+2*oneWay && clocks.lead <= time.Second
		if err != nil || !reflect.DeepEqual(clocks.offsets, []time.Duration{0, ahead}) || !leadFits {
			t.Errorf("got %+v and %v", clocks, err)
		}
	})
}

func TestAShardRefusesAnotherBuildBeforeItReadsTheJob(t *testing.T) {
	other := Build()
	other.Digest = "other"
	link := linkTo(t, func(conn net.Conn) { _ = Serve(context.Background(), "no-such-job.json", conn, conn, read) })
	_, err := join(link, 0, t.Context().Done()).ask(t.Context(), order{Kind: kindHello, Build: other}, nil)
	if err == nil || !strings.Contains(err.Error(), "another build") {
		t.Errorf("got %v", err)
	}
}

func TestAShardWritesNothingBeforeItsFirstOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		in, orders := io.Pipe()
		time.AfterFunc(time.Minute, func() { orders.Close() })
		if err := Serve(t.Context(), "no-such-job.json", in, &out, read); !errors.Is(err, os.ErrNotExist) || out.Len() > 0 {
			t.Errorf("got %v, and it wrote %q", err, out.String())
		}
	})
}
