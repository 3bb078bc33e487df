package catalog

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"
)

const (
	settingProcesses = "processes"
	maxProcesses     = 64
	// Linux would silently raise a much smaller buffer.
	minSocketBuffer, maxSocketBuffer = 4 << 10, 512 << 20
)

// sockets is what the settings say of a TCP listener and its connections. Its zero value leaves Go's defaults.
type sockets struct {
	sendBuffer, receiveBuffer int           // in bytes
	keepalive                 time.Duration // negative for none
	nagle                     bool
	processes                 int // that share the port
}

func socketSettings() []Setting {
	return []Setting{
		{"send-buffer", "SIZE", "each connection's SO_SNDBUF, on Linux (the kernel adjusts it)", listensOnTCP,
			func(c *choices, v string) error { return parseSocketBuffer(&c.sockets.sendBuffer, v) }},
		{"receive-buffer", "SIZE", "each connection's SO_RCVBUF, on Linux (the kernel adjusts it)", listensOnTCP,
			func(c *choices, v string) error { return parseSocketBuffer(&c.sockets.receiveBuffer, v) }},
		{"tcp-keepalive", "TIME", "how long a connection is idle before each TCP keepalive probe, or off (15s)", listensOnTCP,
			func(c *choices, v string) error { return parseTCPKeepalive(&c.sockets.keepalive, v) }},
		{"nagle", "BOOL", "hold a small write back until the last is acknowledged: true or false (false)", listensOnTCP,
			func(c *choices, v string) error { c.sockets.nagle = v == "true"; return oneOf("true", "false")(v) }},
		{settingProcesses, "N", "how many processes share the port, by SO_REUSEPORT, on Linux (1)", listensOnTCP,
			func(c *choices, v string) error { return parseBetween(&c.sockets.processes, v, 1, maxProcesses) }},
	}
}

// listensOnTCP is false where the socket is another program's, or QUIC's.
func listensOnTCP(s Stack) bool { return !s.OtherRuntime() && s.needs != mosquitto && !s.quic }

func parseSocketBuffer(into *int, text string) error {
	return parseSize(into, text, minSocketBuffer, maxSocketBuffer, "from 4KiB to 512MiB, such as 64KiB")
}

func parseTCPKeepalive(into *time.Duration, text string) error {
	if text == "off" {
		*into = -1
	} else if parseTime(into, text, time.Second) != nil || *into%time.Second != 0 {
		return errors.New("it takes off, or whole seconds from 1s to 1h")
	}
	return nil
}

// Processes returns how many processes a stack with these valid settings has. [Stack.Serve] is one of
// them, and lets the others bind its address.
func Processes(settings map[string]string) int {
	count, _ := strconv.Atoi(settings[settingProcesses])
	return max(count, 1)
}

// socketsAvailable says what this machine lacks for those of the settings that are about sockets.
func socketsAvailable(settings map[string]string) error {
	var chosen choices
	for _, setting := range socketSettings() {
		if value, given := settings[setting.Name]; given {
			_ = setting.set(&chosen, value) // CheckSettings reports a bad one
		}
	}
	return chosen.sockets.available()
}

func (s sockets) listen(ctx context.Context, address string) (net.Listener, error) {
	if s == (sockets{}) {
		return net.Listen("tcp", address)
	}
	if err := s.available(); err != nil {
		return nil, err
	}
	config := net.ListenConfig{Control: s.beforeBinding, KeepAlive: s.keepalive}
	if s.keepalive > 0 {
		config.KeepAliveConfig = net.KeepAliveConfig{Enable: true, Idle: s.keepalive, Interval: s.keepalive}
	}
	l, err := config.Listen(ctx, "tcp", address)
	if err == nil && s.nagle {
		l = nagleListener{l}
	}
	return l, err
}

// nagleListener undoes the TCP_NODELAY that Go sets on each connection that it accepts.
type nagleListener struct{ net.Listener }

func (l nagleListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetNoDelay(false) // fails only if the client has gone, which must not end the server
	}
	return conn, err
}
