package relay

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/internal/base/alarm"
)

// arrivals notes when each byte is written.
type arrivals struct {
	bytes []byte
	at    []time.Time
}

func (a *arrivals) Write(p []byte) (int, error) {
	a.bytes, a.at = append(a.bytes, p...), append(a.at, slices.Repeat([]time.Time{time.Now()}, len(p))...)
	return len(p), nil
}

func chosen(t *testing.T, settings map[string]string) Options {
	t.Helper()
	o, err := Choose(settings)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// delays sends 250 bytes, a gap apart on a simulated clock, and returns how long each took.
func delays(t *testing.T, settings map[string]string, seed uint64, gap time.Duration) (took []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		l := newLine(chosen(t, settings), rand.New(rand.NewPCG(seed, 0)))
		from, sender := io.Pipe()
		var sent, got arrivals
		go l.fill(from)
		go func() {
			defer sender.Close()
			for i := range byte(250) {
				_, _ = io.MultiWriter(&sent, sender).Write([]byte{i})
				time.Sleep(gap)
			}
		}()
		if err := l.drain(t.Context(), &got, new(alarm.Pool)); err != nil || !bytes.Equal(got.bytes, sent.bytes) {
			t.Fatalf("got %v and %v, want all in order", got.bytes, err)
		}
		for i := range got.at {
			took = append(took, got.at[i].Sub(sent.at[i]))
		}
	})
	return took
}

func TestEachByteTakesTheDelayWhileOthersWait(t *testing.T) {
	took := delays(t, map[string]string{"relay-delay": "300us"}, 1, 7*time.Microsecond)
	if slices.Min(took) != 300*time.Microsecond || slices.Max(took) != 300*time.Microsecond {
		t.Errorf("delays are from %v to %v, want 300µs", slices.Min(took), slices.Max(took))
	}
}

func TestJitterIsSeededAndKeepsTheMeanAndTheOrder(t *testing.T) {
	const us = time.Microsecond
	settings := map[string]string{"relay-delay": "500us", "relay-jitter": "200us"}
	took := delays(t, settings, 1, time.Millisecond)
	var sum time.Duration
	for _, d := range took {
		sum += d
	}
	minimum := slices.Min(took)
	maximum := slices.Max(took)
	mean := sum / time.Duration(len(took))
	if minimum < 300*us || minimum > 320*us || maximum < 680*us || maximum > 700*us || (mean-500*us).Abs() > 25*us {
		t.Errorf("delays are from %v to %v with a mean of %v, want 300µs to 700µs about 500µs", minimum, maximum, mean)
	}
	if !slices.Equal(took, delays(t, settings, 1, time.Millisecond)) || slices.Equal(took, delays(t, settings, 2, time.Millisecond)) {
		t.Error("the delays do not follow from the seed")
	}
	if crowded := delays(t, settings, 1, us); slices.Min(crowded) < 300*us || slices.Max(crowded) > 700*us {
		t.Errorf("of bytes that would overtake, delays are from %v to %v", slices.Min(crowded), slices.Max(crowded))
	}
}

func TestTheQueueBoundsWhatIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total, queue, buffer = 1_000_000, 100_000, 2000
		l := newLine(chosen(t, map[string]string{"relay-delay": "1s", "relay-queue": "100KB", "relay-buffer": "2KB"}),
			rand.New(rand.NewPCG(1, 0)))
		from := bytes.NewReader(make([]byte, total))
		go l.fill(from)
		synctest.Wait()
		if read := total - from.Len(); read < queue-buffer || read > queue+buffer {
			t.Errorf("it read %d bytes that could not leave, want about %d", read, queue)
		}
		began := time.Now()
		var to bytes.Buffer
		if err := l.drain(t.Context(), &to, new(alarm.Pool)); err != nil || to.Len() != total {
			t.Errorf("got %d bytes and %v", to.Len(), err)
		}
		if took := time.Since(began); took < 10*time.Second || took > 11*time.Second {
			t.Errorf("ten queues took %v, want a delay for each", took)
		}
	})
}
