package relay

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"rpclab/internal/base/alarm"
)

// headerSize is that of a piece's due time and length.
const headerSize = 8 + 4

// line delays one direction of a connection. One goroutine fills it and another drains it, so
// reading goes on while bytes wait.
type line struct {
	Options
	random *rand.Rand
	epoch  time.Time // of due times

	mu sync.Mutex
	// changed wakes whichever side waits. Both never do, as the line is not empty and full at once.
	changed sync.Cond
	// queued is a piece for each read, after its header. Reusing one buffer keeps the collector from
	// adding jitter of its own. An empty piece is the last, and end says why.
	queued  bytes.Buffer
	end     error
	stopped bool // nothing drains it any more
}

func newLine(o Options, random *rand.Rand) *line {
	l := &line{Options: o, random: random, epoch: time.Now()}
	l.changed.L = &l.mu
	return l
}

func (l *line) draw() time.Duration {
	return l.Delay - l.Jitter + time.Duration(l.random.Int64N(2*int64(l.Jitter)+1))
}

// fill reads until the end, which is delayed as bytes are.
func (l *line) fill(from io.Reader) {
	buffer := make([]byte, l.Buffer)
	for {
		n, err := from.Read(buffer)
		if n > 0 && !l.put(buffer[:n], nil) {
			return
		}
		if err != nil {
			l.put(nil, err)
			return
		}
	}
}

// put adds a piece, and waits until there is room for another. It reports false if none is wanted.
func (l *line) put(piece []byte, end error) bool {
	var header [headerSize]byte
	binary.NativeEndian.PutUint64(header[:], uint64(time.Since(l.epoch)+l.draw()))
	binary.NativeEndian.PutUint32(header[8:], uint32(len(piece)))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queued.Write(header[:])
	l.queued.Write(piece)
	l.end = end
	l.changed.Signal()
	for l.queued.Len() >= l.Queue && !l.stopped {
		l.changed.Wait()
	}
	return !l.stopped
}

// drain writes each piece once it and all before it are due. It returns nil after a clean end.
func (l *line) drain(ctx context.Context, to io.Writer, alarms *alarm.Pool) error {
	defer l.stop()
	timer := time.NewTimer(maxDelay)
	defer timer.Stop()
	var due []byte
	for ctx.Err() == nil {
		var wait time.Duration
		var end error
		due, wait, end = l.take(due[:0])
		switch {
		case len(due) > 0:
			if _, err := to.Write(due); err != nil {
				return err
			}
		case errors.Is(end, io.EOF):
			return nil
		case end != nil:
			return end
		default:
			timer.Reset(wait)
			ringing := alarms.Set(wait)
			select {
			case <-timer.C:
			case <-ctx.Done():
			}
			alarms.Release(ringing)
		}
	}
	return ctx.Err()
}

// take waits for a piece, and appends about a buffer of those that are due. If it appends none, it
// gives the time until the first is due, or else the end.
func (l *line) take(due []byte) (_ []byte, wait time.Duration, end error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.queued.Len() == 0 {
		l.changed.Wait()
	}
	for now := time.Since(l.epoch); l.queued.Len() > 0 && len(due) < l.Buffer; {
		header := l.queued.Bytes()
		at := time.Duration(binary.NativeEndian.Uint64(header))
		size := int(binary.NativeEndian.Uint32(header[8:]))
		if at > now {
			return due, at - now, nil
		}
		if size == 0 {
			return due, 0, l.end
		}
		due = append(due, l.queued.Next(headerSize + size)[headerSize:]...)
		l.changed.Signal()
	}
	return due, 0, nil
}

func (l *line) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.changed.Signal()
}
