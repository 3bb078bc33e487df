package stack

import (
	"context"
	"fmt"
	"net"

	"rpclab/internal/process"
)

var mosquitto = &program{name: "mosquitto", debian: "mosquitto", brew: "mosquitto", flags: []string{"-c"}, readySign: " running"}

// mqtt is a bare broker: the client subscribes to its own messages, and no handler reads them.
func mqtt() Stack {
	return Stack{
		Name:        "mqtt",
		Description: "MQTT 5 at QoS 1, through a broker that does not decode (mosquitto)",
		bare:        true,
		needs:       mosquitto,
		serve:       serveMosquitto,
		request:     jsonRequest("mqtt"),
		keys:        map[string]string{"qos": "1"},
	}
}

func serveMosquitto(ctx context.Context, address string, ready func(string)) error {
	bound, err := net.ResolveTCPAddr("tcp", address)
	if err == nil && bound.Port == 0 { // which to mosquitto means a Unix socket
		bound.Port, err = process.FreePort()
	}
	if err != nil {
		return err
	}
	return mosquitto.run(ctx, []string{
		fmt.Sprint("listener ", bound.Port, " ", bound.IP),
		fmt.Sprint("max_packet_size ", maxRequestBytes),
		"allow_anonymous true",
		"persistence false",
		// As the Go servers do: no line in the log for each connection, and no Nagle delay.
		"connection_messages false",
		"set_tcp_nodelay true",
	}, func(ctx context.Context) error {
		ready(bound.String())
		<-ctx.Done()
		return ctx.Err()
	})
}
