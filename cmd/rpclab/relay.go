package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"rpclab/internal/deploy/relay"
	"rpclab/internal/spec"
)

func (a *app) relayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "relay LISTEN=SERVER...",
		Short: "Forward TCP connections, with a delay and jitter if asked",
		Long: "Forward TCP connections until interrupted. LISTEN is a port on loopback, or HOST:PORT. SERVER is the same, or unix:PATH.\n" +
			"To measure through the relay, give --via relay to run or compare, which start it themselves.",
		Example: "  rpclab relay 9000=localhost:8080 --set relay-delay=5ms --set relay-jitter=1ms",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a route, such as 9000=localhost:8080")
			}
			return nil
		},
	}
	given := command.Flags().StringArray("set", nil, "a setting as `KEY=VALUE`; repeatable: "+relay.Names())
	seed := command.Flags().Uint64("seed", 1, "the seed `N` from which jitter is drawn")
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := relayOptions(*given)
		if err != nil {
			return spec.Errorf("--set: %w", err)
		}
		if err := options.Available(); err != nil {
			return err
		}
		var routes []relay.Route
		for _, arg := range args {
			route, err := openRoute(arg)
			if err != nil {
				return err
			}
			defer route.Listener.Close()
			routes = append(routes, route)
		}
		for _, route := range routes {
			fmt.Fprintln(a.stdout, route.Listener.Addr(), "->", cleanLines(route.Server))
		}
		var first sync.Once // under load there would be one for each attempt
		r := &relay.Relay{Options: options, Seed: *seed, Unreachable: func(err error) {
			first.Do(func() { a.warn("a client was reset, as is any whose server cannot be reached: " + err.Error()) })
		}}
		return r.Serve(command.Context(), routes)
	}
	return command
}

func relayOptions(given []string) (relay.Options, error) {
	settings, err := readSettings(given)
	if err != nil {
		return relay.Options{}, err
	}
	return relay.Choose(settings)
}

// openRoute reads LISTEN=SERVER, and listens. A name is resolved once, so that no look-up adds to the delay.
func openRoute(text string) (route relay.Route, err error) {
	listen, server, _ := strings.Cut(text, "=")
	if listen == "" || strings.TrimPrefix(server, "unix:") == "" {
		return route, spec.Errorf("%.60q is not LISTEN=SERVER, such as 9000=localhost:8080", text)
	}
	listen, err = listenAddress("LISTEN", listen)
	if err != nil {
		return route, err
	}
	route.Server = server
	if !strings.HasPrefix(server, "unix:") {
		route.Server, err = listenAddress("SERVER", server)
		if err != nil {
			return route, err
		}
	}
	if leadsBack(listen, route.Server) {
		return route, spec.Errorf("%s would be relayed to itself", listen)
	}
	l, err := net.Listen("tcp", listen)
	route.Listener, _ = l.(*net.TCPListener)
	return route, err
}

// leadsBack reports whether a connection to the server would plainly reach the listener.
func leadsBack(listen, server string) bool {
	from, _ := netip.ParseAddrPort(listen)
	to, err := netip.ParseAddrPort(server)
	local := func(a netip.Addr) bool { return a.IsLoopback() || a.IsUnspecified() }
	anyHost := from.Addr().IsUnspecified() || to.Addr().IsUnspecified()
	return err == nil && (from == to || from.Port() == to.Port() && anyHost && local(from.Addr()) && local(to.Addr()))
}
