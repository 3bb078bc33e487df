package catalog

import (
	"context"
	"fmt"
	"net"

	"rpclab/internal/deploy/process"
)

var mosquitto = &program{Tool: daemon("mosquitto", "mosquitto", "mosquitto"), flags: []string{"-c"}, readySign: " running"}

// mqtt is a bare broker: the client subscribes to its own messages, and no handler reads them.
func mqtt() Stack {
	return Stack{
		Name:        "mqtt",
		Description: "MQTT 5 at QoS 1, through a broker that does not decode (mosquitto)",
		bare:        true,
		needs:       mosquitto,
		serve: overMosquitto(func(ctx context.Context, o options) error {
			o.ready(o.address)
			<-ctx.Done()
			return ctx.Err()
		}),
		request: jsonRequest("mqtt"),
		keys:    map[string]string{"qos": "1"},
	}
}

// overMosquitto runs a broker with some more lines of configuration, and beside it a server that is
// given the broker's address.
func overMosquitto(beside server, more ...string) server {
	return func(ctx context.Context, o options) error {
		bound, err := net.ResolveTCPAddr("tcp", o.address)
		if err == nil && bound.Port == 0 { // which to mosquitto means a Unix socket
			bound.Port, err = process.FreePort()
		}
		if err != nil {
			return err
		}
		o.address = bound.String()
		return mosquitto.run(ctx, append([]string{
			fmt.Sprint("listener ", bound.Port, " ", bound.IP),
			fmt.Sprint("max_packet_size ", maxRequestBytes),
			"allow_anonymous true",
			"persistence false",
			// As the Go servers do: no line in the log for each connection, and no Nagle delay.
			"connection_messages false",
			"set_tcp_nodelay true",
		}, more...), func(ctx context.Context) error { return beside(ctx, o) })
	}
}
