// Package mqtt serves the stacks on mosquitto.
package mqtt

import (
	"context"
	"fmt"
	"net"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/deploy/process"
	"rpclab/internal/servers/transport"
)

// Broker has no handler: a client subscribes to its own messages.
func Broker(ctx context.Context, o *transport.Options) error {
	address, err := startBroker(ctx, o)
	if err != nil {
		return err
	}
	o.Ready(address)
	<-ctx.Done()
	return ctx.Err()
}

// startBroker takes any further lines of configuration.
func startBroker(ctx context.Context, o *transport.Options, more ...string) (address string, err error) {
	bound, err := net.ResolveTCPAddr("tcp", o.Address)
	if err == nil && bound.Port == 0 { // which to mosquitto means a Unix socket
		bound.Port, err = process.FreePort()
	}
	if err != nil {
		return "", err
	}
	configuration := append([]string{
		fmt.Sprint("listener ", bound.Port, " ", bound.IP),
		fmt.Sprint("max_packet_size ", api.MaxRequestBytes),
		"allow_anonymous true",
		"persistence false",
		// As the Go servers do: no line in the log for each connection, and no Nagle delay.
		"connection_messages false",
		"set_tcp_nodelay true",
	}, more...)
	return bound.String(), o.Daemons.StartWith(ctx, catalog.Mosquitto, " running", configuration, "-c")
}
