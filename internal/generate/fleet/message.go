package fleet

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"rpclab/internal/engine/pace"
)

// revision is raised whenever an order or an answer changes its meaning, or a call is counted otherwise, while no type changes.
const revision = 3

// heartbeat is how often a shard shows that it lives, from its first order on.
const heartbeat = time.Second

// The kinds of message. Each order but a stop gets one answer, and the next order waits for that.
const (
	kindHello = "hello"
	kindClock = "clock" // answered with the shard's time
	kindWork  = "work"  // for the Handler
	kindStop  = "stop"  // cuts the present order short

	kindAlive    = "alive"
	kindProgress = "progress"
	kindAnswer   = "answer"
)

// message is one line, in either direction.
type message struct {
	Kind string          `json:"kind"`
	Body json.RawMessage `json:"body,omitempty"`
	// Error is why an order failed. Body may still hold what was done.
	Error    string `json:"error,omitempty"`
	BadInput bool   `json:"bad_input,omitempty"`
	// Last marks the answer of a shard that a signal is ending.
	Last bool `json:"last,omitempty"`
}

// hello is the body of the first order.
type hello struct {
	Build Build
	Share pace.Share
}

func newMessage(kind string, body any) (message, error) {
	text, err := json.Marshal(body)
	return message{Kind: kind, Body: text}, err
}

func (m message) write(to io.Writer) error { return json.NewEncoder(to).Encode(m) }

// readMessage returns io.EOF when the other side has gone, even in the middle of a line.
func readMessage(from *bufio.Reader) (m message, _ error) {
	line, err := from.ReadBytes('\n')
	if err != nil {
		return m, io.EOF
	}
	if json.Unmarshal(line, &m) != nil || m.Kind == "" {
		return m, fmt.Errorf("a line of %d bytes is no message of rpclab's", len(line))
	}
	return m, nil
}
