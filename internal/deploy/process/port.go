package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

const (
	// Most services that people run by hand listen below firstPort.
	firstPort, lastPort = 10000, 65535
	// recentPorts is how many more ports are handed out before one can come again.
	recentPorts = 1024
	portTries   = 100
	// claimedPorts is how many of the latest are kept from other rpclab processes too. Each takes a file.
	claimedPorts = 16
)

// handedOut holds the ports whose servers may not be listening yet.
var handedOut struct {
	sync.Mutex
	ring   [recentPorts]uint16
	next   int
	claims [claimedPorts]net.Listener
}

// FreePort returns a TCP port that is free on loopback. It lies outside the ephemeral range, where
// an outgoing connection could take it before the server does, unless that range leaves too few.
// Ports are drawn at random, so that two rpclab processes seldom pick the same.
func FreePort() (int, error) {
	low, high := ephemeralRange()
	handedOut.Lock()
	defer handedOut.Unlock()
	var err error
	for range portTries {
		port := drawPort(low, high)
		for slices.Contains(handedOut.ring[:], uint16(port)) {
			port = drawPort(low, high)
		}
		err = claim(port)
		if err == nil {
			err = checkFree(port)
		}
		if err == nil {
			handedOut.ring[handedOut.next] = uint16(port)
			handedOut.next = (handedOut.next + 1) % recentPorts
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free port on loopback: %w", err)
}

// claim fails if another rpclab has just handed the port out. It holds a name among Linux's abstract
// sockets, which like ports belong to a network namespace, and go with their process.
func claim(port int) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	slot := &handedOut.claims[handedOut.next%claimedPorts]
	if *slot != nil {
		(*slot).Close()
	}
	var err error
	*slot, err = net.Listen("unix", "@rpclab-port-"+strconv.Itoa(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return err
	}
	return nil
}

// drawPort returns a random port that is not from low to high. Machines tuned for load often make
// nearly every port ephemeral, and there it returns any.
func drawPort(low, high int) int {
	below, above := max(low-firstPort, 0), lastPort-max(high, firstPort-1)
	if below+above < 2*recentPorts {
		return firstPort + rand.IntN(lastPort-firstPort+1)
	}
	n := rand.IntN(below + above)
	if n < below {
		return firstPort + n
	}
	return lastPort - (n - below)
}

// ephemeralRange returns Linux's setting, or else IANA's range, which macOS and Windows use.
func ephemeralRange() (low, high int) {
	setting, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(setting), &low, &high); err != nil {
		return 49152, lastPort
	}
	return low, high
}

// checkFree tries both families, as "localhost" may mean either. A machine need not have IPv6.
func checkFree(port int) error {
	if err := tryListen("::1", port); errors.Is(err, syscall.EADDRINUSE) {
		return err
	}
	return tryListen("127.0.0.1", port)
}

func tryListen(host string, port int) error {
	l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return err
	}
	return l.Close()
}
