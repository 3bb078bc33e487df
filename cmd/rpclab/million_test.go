//go:build !race

package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/net/http2"
)

// A stock server would take most of a minute over a million calls. This one only frames its answers.
func serveEmptyResponses(conn net.Conn, before func(call uint32)) {
	defer conn.Close()
	if _, err := io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))); err != nil {
		return
	}
	var in, out bytes.Buffer
	framer := http2.NewFramer(&out, nil)
	_ = framer.WriteSettings()
	for piece := make([]byte, 64<<10); ; {
		_, _ = out.WriteTo(conn)
		n, err := conn.Read(piece)
		if err != nil {
			return
		}
		for in.Write(piece[:n]); in.Len() >= 9; {
			size := 9 + int(binary.BigEndian.Uint32(in.Bytes())>>8)
			if size > in.Len() {
				break
			}
			if frame := in.Next(size); http2.FrameType(frame[3]) == http2.FrameHeaders {
				const status200 = 0x88 // its place in HPACK's static table
				id := binary.BigEndian.Uint32(frame[5:])
				before(id/2 + 1)
				_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: []byte{status200}, EndStream: true, EndHeaders: true})
			}
		}
	}
}

func TestSlowdownAfterTheMillionthCallShows(t *testing.T) {
	sh := newProcessShell(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			serveEmptyResponses(conn, func(call uint32) {
				if call > 1e6 && call%1000 == 1 { // each pause holds up all the calls in flight
					time.Sleep(50 * time.Millisecond)
				}
			})
		}
	}()
	trial := sh.run("http://"+listener.Addr().String(), "--http", "2", "--connections", "1", "-c", "5000", "-n", "1020000")
	wantSuccesses(t, trial.Requests, 1_020_000)
	wantAtLeast(t, "p99", trial.Latency.P99, 150)
}
