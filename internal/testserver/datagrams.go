package testserver

import (
	"net"
	"sync"
	"testing"
)

// SpoilDatagrams stands before a server over UDP, and returns its own address. What the server sends
// goes to spoil, one at a time, which returns the datagrams that the client is to get in its place.
func SpoilDatagrams(t testing.TB, server string, spoil func(datagram []byte) [][]byte) string {
	t.Helper()
	front, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	var turn sync.Mutex
	t.Cleanup(func() {
		front.Close()
		running.Wait()
	})
	passBack := func(back net.Conn, client net.Addr) {
		for buffer := make([]byte, 64<<10); ; {
			n, err := back.Read(buffer)
			if err != nil {
				return
			}
			turn.Lock()
			for _, datagram := range spoil(buffer[:n]) {
				_, _ = front.WriteTo(datagram, client)
			}
			turn.Unlock()
		}
	}
	running.Go(func() {
		backs, buffer := map[string]net.Conn{}, make([]byte, 64<<10)
		for n, client, err := front.ReadFrom(buffer); err == nil; n, client, err = front.ReadFrom(buffer) {
			if backs[client.String()] == nil {
				back, err := net.Dial("udp", server)
				if err != nil {
					t.Error(err)
					break
				}
				from := client
				backs[from.String()] = back
				running.Go(func() { passBack(back, from) })
			}
			_, _ = backs[client.String()].Write(buffer[:n])
		}
		for _, back := range backs {
			back.Close()
		}
	})
	return front.LocalAddr().String()
}
