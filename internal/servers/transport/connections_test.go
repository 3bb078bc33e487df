package transport

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// readyListener accepts its one connection at once.
type readyListener struct {
	net.Listener
	conn net.Conn
}

func (l readyListener) Accept() (net.Conn, error) { return l.conn, nil }

func TestAByteEitherWayPutsOffTheCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, accepted := net.Pipe()
		server, err := silenceListener{readyListener{conn: accepted}, time.Minute}.Accept()
		if err != nil {
			t.Fatal(err)
		}
		for _, way := range [][2]net.Conn{{client, server}, {server, client}, {client, server}} {
			time.Sleep(59 * time.Second)
			go func() { _, _ = way[0].Write([]byte{0}) }() // the read fails if this does
			if _, err := way[1].Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
		}
		last := time.Now()
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || time.Since(last) != time.Minute {
			t.Errorf("after %v: %v", time.Since(last), err)
		}
	})
}
