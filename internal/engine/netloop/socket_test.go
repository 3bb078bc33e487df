package netloop

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"rpclab/internal/testserver"
)

// client is a Handler that keeps what it hears, and sends as fast as its socket allows.
type client struct {
	*Socket
	unsent, got []byte
	cause       error
	maxHeld     int
}

func (c *client) Received(p []byte)  { c.got = append(c.got, p...) }
func (c *client) Closed(cause error) { c.cause = cause }

func (c *client) Drained() {
	for len(c.unsent) > 0 && !c.Congested() {
		n, _ := c.Write(c.unsent[:min(len(c.unsent), 32<<10)])
		c.unsent = c.unsent[n:]
		c.maxHeld = max(c.maxHeld, len(c.out)+len(c.backlog))
	}
}

func (c *client) upload(p []byte) {
	c.unsent = p
	c.Drained()
}

func (c *client) ended() bool { return c.cause != nil }

func noise(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}

// pair returns both ends of a connection, whose buffers are small so that writes soon block.
func pair(t *testing.T) (ours, theirs net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if ours, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if theirs, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { theirs.Close() })
	if err := errors.Join(ours.(*net.TCPConn).SetWriteBuffer(128<<10), theirs.(*net.TCPConn).SetReadBuffer(128<<10)); err != nil {
		t.Fatal(err)
	}
	return ours, theirs
}

func adopt(t *testing.T, l *Loop, conn net.Conn) *client {
	t.Helper()
	c := &client{}
	var err error
	if c.Socket, err = l.Adopt(conn, c); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func handshake(t *testing.T, raw net.Conn, version uint16) *Secure {
	t.Helper()
	secure, err := Handshake(t.Context(), raw, &tls.Config{InsecureSkipVerify: true, MaxVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	return secure
}

// against runs the test in clear text and over TLS, with serve on the other end.
func against(t *testing.T, serve func(net.Conn), test func(*testing.T, *Loop, *client)) {
	for name, version := range map[string]uint16{"clear": 0, "TLS 1.2": tls.VersionTLS12, "TLS 1.3": tls.VersionTLS13} {
		t.Run(name, func(t *testing.T) {
			onEachLoop(t, func(t *testing.T, l *Loop) {
				ours, theirs := pair(t)
				if version != 0 {
					theirs = tls.Server(theirs, testserver.NewCertificates(t).Server)
				}
				go func() {
					defer theirs.Close()
					serve(theirs)
				}()
				if version != 0 {
					ours = handshake(t, ours, version)
				}
				test(t, l, adopt(t, l, ours))
			})
		})
	}
}

func TestALargeWriteToASlowReader(t *testing.T) {
	data := noise(4 << 20)
	against(t, func(conn net.Conn) {
		var got bytes.Buffer
		for range 16 {
			time.Sleep(2 * time.Millisecond)
			_, _ = io.CopyN(&got, conn, int64(len(data)/16))
		}
		if bytes.Equal(got.Bytes(), data) {
			_, _ = io.WriteString(conn, "intact")
		}
	}, func(t *testing.T, l *Loop, c *client) {
		c.upload(data)
		turn(t, l, c.ended)
		if string(c.got) != "intact" || !errors.Is(c.cause, io.EOF) {
			t.Errorf("got %q, then %v", c.got, c.cause)
		}
		if c.maxHeld > 2*congestion {
			t.Errorf("%d bytes were held at once", c.maxHeld)
		}
		if extra := l.Sent - int64(len(data)); extra < 0 || c.secure == nil && (extra != 0 || l.Received != 6) || l.Sent != c.Sent {
			t.Errorf("counted %d bytes sent and %d received", l.Sent, l.Received)
		}
	})
}

func TestReadingGoesOnWhileAWriteIsBlocked(t *testing.T) {
	data := noise(8 << 20)
	against(t, func(conn net.Conn) {
		_, _ = conn.Write(data) // before it reads anything
		_, _ = io.CopyN(io.Discard, conn, int64(len(data)))
	}, func(t *testing.T, l *Loop, c *client) {
		c.upload(data)
		turn(t, l, c.ended)
		if !bytes.Equal(c.got, data) || len(c.unsent) > 0 {
			t.Errorf("got %d bytes, with %d unsent, then %v", len(c.got), len(c.unsent), c.cause)
		}
	})
}

func TestAResponseOutlivesTheFailureOfOurWrite(t *testing.T) {
	against(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_, _ = io.WriteString(conn, "too large")
	}, func(t *testing.T, l *Loop, c *client) {
		c.upload(noise(4 << 20))
		l.Flush()
		time.Sleep(20 * time.Millisecond) // so that the reset is there before the response is read
		turn(t, l, c.ended)
		if string(c.got) != "too large" {
			t.Errorf("got %q, then %v", c.got, c.cause)
		}
	})
}

func TestCloseSendsWhatWasWritten(t *testing.T) {
	heard := make(chan string)
	against(t, func(conn net.Conn) {
		got, _ := io.ReadAll(conn)
		heard <- string(got)
	}, func(t *testing.T, l *Loop, c *client) {
		_, _ = io.WriteString(c, "goodbye")
		c.Close()
		got := <-heard
		l.Wait(0)
		if got != "goodbye" || c.ended() {
			t.Errorf("the server got %q, and the handler heard %v", got, c.cause)
		}
	})
}

func TestAServerThatNeverReadsIsGivenUp(t *testing.T) {
	l := newLoop(t)
	ours, _ := pair(t)
	c, piece := adopt(t, l, ours), make([]byte, maxBacklog/8)
	for range 10 {
		_, _ = c.Write(piece)
		l.Flush()
	}
	turn(t, l, c.ended)
	if !errors.Is(c.cause, errNotReading) {
		t.Errorf("closed with %v", c.cause)
	}
}

// diverted is a connection whose writes go to a buffer, once it has one.
type diverted struct {
	net.Conn
	to *bytes.Buffer
}

func (d *diverted) Write(p []byte) (int, error) {
	if d.to != nil {
		return d.to.Write(p)
	}
	return d.Conn.Write(p)
}

func TestRecordsSplitAnywhere(t *testing.T) {
	config := testserver.NewCertificates(t).Server
	data := noise(2*readSize + 100)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		for _, step := range []int{1, 4, 5, 6, 1000, 16384, 2 * len(data)} {
			ours, theirs := pair(t)
			path, records := &diverted{Conn: theirs}, make(chan []byte)
			want := data[:min(len(data), step*5000)]
			go func() {
				server := tls.Server(path, config)
				_ = server.Handshake()
				path.to = &bytes.Buffer{}
				_, _ = server.Write(want)
				_ = server.CloseWrite()
				records <- path.to.Bytes()
			}()
			c := adopt(t, newLoop(t), handshake(t, ours, version))
			for wire := <-records; len(wire) > 0; wire = wire[min(step, len(wire)):] {
				c.received(wire[:min(step, len(wire))], nil)
			}
			if !bytes.Equal(c.got, want) || !errors.Is(c.cause, io.EOF) {
				t.Errorf("%s, %d bytes at a time: got %d of %d bytes, then %v", tls.VersionName(version), step, len(c.got), len(want), c.cause)
			}
		}
	}
}

func TestDataThatCameWithTheHandshakeIsDelivered(t *testing.T) {
	ours, theirs := pair(t)
	path := &diverted{Conn: theirs}
	config := testserver.NewCertificates(t).Server.Clone()
	// In TLS 1.2 the server has the last word, which is held back here to go with its first data.
	config.VerifyConnection = func(tls.ConnectionState) error {
		path.to = &bytes.Buffer{}
		return nil
	}
	go func() {
		_, _ = io.WriteString(tls.Server(path, config), "hello")
		_, _ = path.to.WriteTo(theirs)
	}()
	l := newLoop(t)
	c := adopt(t, l, handshake(t, ours, tls.VersionTLS12))
	turn(t, l, func() bool { return string(c.got) == "hello" })
}

// direct is a client that sends from where its data lies.
type direct struct{ client }

func (d *direct) Drained() {
	if d.unsent, _ = d.WriteDirect(d.unsent); len(d.unsent) == 0 {
		_, _ = io.WriteString(d, "tail")
	}
	d.maxHeld = max(d.maxHeld, len(d.out)+len(d.backlog))
}

func TestADirectWriteKeepsItsPlaceAndIsNotCopied(t *testing.T) {
	data := noise(4 << 20)
	ours, theirs := pair(t)
	want := slices.Concat([]byte("head"), data, []byte("tail"))
	go func() {
		defer theirs.Close()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(theirs, got); err == nil && bytes.Equal(got, want) {
			_, _ = io.WriteString(theirs, "intact")
		}
	}()
	l := newLoop(t)
	d := &direct{client{unsent: data}}
	var err error
	if d.Socket, err = l.Adopt(ours, d); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(d, "head")
	d.Drained()
	turn(t, l, d.ended)
	if string(d.got) != "intact" || d.maxHeld > len("headtail") || d.Sent != int64(len(want)) {
		t.Errorf("got %q after %d bytes, of which %d were held at once", d.got, d.Sent, d.maxHeld)
	}
}

func TestADirectWriteLeavesTheLoopItsTurn(t *testing.T) {
	data := noise(4*maxDirect + 1)
	l := newLoop(t)
	l.poller = bottomless{l.poller}
	d := &direct{client{unsent: data}}
	d.Socket = &Socket{loop: l, handler: d}
	d.Drained()
	if d.Sent != maxDirect {
		t.Errorf("%d bytes went in one turn", d.Sent)
	}
	turn(t, l, func() bool { return len(d.unsent) == 0 })
}

// bottomless is a poller whose server reads as fast as we write.
type bottomless struct{ poller }

func (bottomless) write(_ *Socket, first, second []byte) (int, error) {
	return len(first) + len(second), nil
}

// All has come before the loop first looks, so no later packet can remind it of the rest.
func TestWhatLiesBehindOneReadIsNotForgotten(t *testing.T) {
	ours, theirs := pair(t)
	if _, err := io.WriteString(theirs, "last words"); err != nil {
		t.Fatal(err)
	}
	theirs.Close()
	l := newLoop(t)
	c := adopt(t, l, ours)
	turn(t, l, c.ended)
	if string(c.got) != "last words" || !errors.Is(c.cause, io.EOF) {
		t.Errorf("got %q, then %v", c.got, c.cause)
	}
}
